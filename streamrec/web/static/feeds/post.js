// A post in the feed or in the hot list.

import { html, setText } from "../lib/dom.js";
import { compact, handicapText } from "../lib/format.js";
import { acts } from "../user/acting.js";
import { showLess, vote } from "../user/votes.js";
import { titleButton } from "./details.js";
import { sourceLine } from "./source.js";

/** The row shows `reason`, `vote` and `handicap` if the post has them. */
export function postRow(first) {
  const [title, source] = [titleButton(first), sourceLine()];
  const [up, down] = ["up", "down"].map((name) => acts(html("button", { class: name })));
  const less = acts(html("button", { class: "less quiet" }, "Show less"));
  const net = html("span", { class: "net", title: "Net votes" });
  const shift = html("span", { class: "shift" });
  const reason = html("p", { class: "reason" });
  const node = html(
    "li",
    { class: "post" },
    html("div", { class: "votes" }, up, net, down),
    html("div", {}, title.node, html("p", { class: "meta" }, ...source.nodes, shift), reason),
    less,
  );

  function update(post) {
    title.update(post);
    source.update(post);
    setText(net, compact(post.net_score));
    setText(shift, post.handicap ? `ranks ${handicapText(post.handicap)}` : "");
    setText(reason, post.reason);
    reason.hidden = !post.reason;
    less.setAttribute("aria-label", `Show less like ${post.title}`);
    less.onclick = () => showLess(post);
    for (const [button, verb, value] of [[up, "Upvote", 1], [down, "Downvote", -1]]) {
      button.setAttribute("aria-label", `${verb} ${post.title}`);
      button.setAttribute("aria-pressed", post.vote === value);
      button.onclick = () => vote(post, value);
    }
  }

  return { node, update };
}

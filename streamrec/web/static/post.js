// A post in the feed or in the hot list.

import { chosenUser } from "./choice.js";
import { titleButton } from "./details.js";
import { html, setText } from "./dom.js";
import { compact, handicapText } from "./format.js";
import { sourceLine } from "./source.js";
import { vote, voteOn } from "./votes.js";

/** The row shows `reason` and `handicap` if the post has them. */
export function postRow(first) {
  const [title, source] = [titleButton(first), sourceLine()];
  const [up, down] = ["up", "down"].map((name) => html("button", { class: name }));
  const net = html("span", { class: "net", title: "Net votes" });
  const shift = html("span", { class: "shift" });
  const reason = html("p", { class: "reason" });
  const node = html(
    "li",
    { class: "post" },
    html("div", { class: "votes" }, up, net, down),
    html("div", {}, title.node, html("p", { class: "meta" }, ...source.nodes, shift), reason),
  );

  function update(post) {
    title.update(post);
    source.update(post);
    setText(net, compact(post.net_score));
    setText(shift, post.handicap ? `ranks ${handicapText(post.handicap)}` : "");
    setText(reason, post.reason);
    reason.hidden = !post.reason;
    for (const [button, verb, value] of [[up, "Upvote", 1], [down, "Downvote", -1]]) {
      button.setAttribute("aria-label", `${verb} ${post.title}`);
      button.setAttribute("aria-pressed", voteOn(post) === value);
      button.disabled = !chosenUser();
      button.onclick = () => vote(post, value);
    }
  }

  return { node, update };
}

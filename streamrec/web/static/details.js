// One post: its score as time, what one more vote is worth, and similar posts.

import { get } from "./api.js";
import { now } from "./clock.js";
import { byId, html, say, setFigures, setText } from "./dom.js";
import { duration, number, relative } from "./format.js";
import { sourceLine } from "./source.js";

const dialog = byId("details");
const message = byId("details-message");
let shown = null;

export const isShowingDetails = () => dialog.open;

/** A post's title, as a button that opens its details. */
export function titleButton(post) {
  const node = html("button", { class: "title", dir: "auto", "aria-haspopup": "dialog" });

  function update(latest) {
    setText(node, latest.title);
    node.onclick = () => showDetails(latest);
  }

  update(post);
  return { node, update };
}

function similarRow(post) {
  const cosine = html("span", {}, `cosine ${post.score.toFixed(2)}`);
  return html("li", { class: "row" }, titleButton(post).node, cosine);
}

function showScore({ post, hours_ahead: hours, next_vote_seconds: seconds }) {
  setFigures(byId("details-figures"), {
    "Net votes": number(post.net_score),
    "Its votes are worth": `${number(hours)} h`,
    "Ranks as if posted": relative(post.created_at + hours * 3_600 - now()),
    "One more vote adds": duration(seconds),
  });
}

async function showDetails(post) {
  const source = sourceLine();
  shown = post;
  source.update(post);
  setText(byId("details-title"), post.title);
  byId("details-source").replaceChildren(...source.nodes);
  byId("details-figures").replaceChildren();
  byId("similar").replaceChildren();
  say(message, "Loading…");
  if (dialog.open) byId("details-title").focus();
  else dialog.showModal();
  try {
    const [score, { items }] = await Promise.all([
      get(["posts", post.post_id, "score"]),
      get(["posts", post.post_id, "similar"], { limit: 6 }),
    ]);
    if (shown !== post) return;
    showScore(score);
    byId("similar").replaceChildren(...items.map(similarRow));
    say(message, !items.length && "No live post has a similar title.");
  } catch (error) {
    if (shown === post) say(message, error);
  }
}

// One post: its score as time, what lifted it, and similar posts.

import { get } from "../lib/api.js";
import { barPlot } from "../lib/bars.js";
import { byId, html, say, setFigures, setText } from "../lib/dom.js";
import { duration, handicapText, number, relative } from "../lib/format.js";
import { handicapsIn, readPreferences } from "../user/preferences.js";
import { readVotes, showLess, vote } from "../user/votes.js";
import { chosenOptions, chosenUser } from "./choice.js";
import { sourceLine } from "./source.js";
import { ranksAs } from "./timeline.js";

const dialog = byId("details");
const message = byId("details-message");
const VOTES = { "details-up": 1, "details-down": -1 };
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

function showScore({ post, hours_ahead: hours, next_vote_seconds: seconds }, handicaps) {
  const [source, handicap] = [sourceLine(), handicaps.get(post.community) ?? 0];
  source.update(post);
  byId("details-source").replaceChildren(...source.nodes);
  setFigures(byId("details-figures"), {
    "Net votes": number(post.net_score),
    "Its votes are worth": `${number(hours)} h`,
    ...(handicap && { "Its handicap": handicapText(handicap) }),
    "Ranks as if posted": relative(ranksAs(post, handicap)),
    "One more vote adds": duration(seconds),
  });
}

function showWhy({ strategy, is_eligible: isEligible, lifts }) {
  const hours = (value) => `${value > 0 ? "+" : "−"}${duration(value * 3_600)}`;
  const lead = lifts.reduce((sum, lift) => sum + lift.hours, 0);
  const side = `${duration(lead * 3_600)} ${lead < 0 ? "behind" : "ahead of"}`;
  const words = lifts.length
    ? `Under ${strategy} it is ${side} the average of this feed's best posts. Rules on variety may still move it.`
    : "Nothing sets it apart from this feed's other posts.";
  setText(byId("why-lead"), isEligible ? words : "The user's filters or the scope keep it out of this feed.");
  byId("why").replaceChildren(barPlot(lifts.map((lift) => [lift.cause, lift.hours]), hours));
}

async function showDetails(post) {
  const [id, user] = [post.post_id, chosenUser()];
  shown = post;
  setText(byId("details-title"), post.title);
  for (const part of ["details-source", "details-figures", "why", "similar"]) byId(part).replaceChildren();
  byId("details-body").hidden = true;
  say(message, "Loading…");
  if (dialog.open) byId("details-title").focus();
  else dialog.showModal();
  try {
    const [score, { items }, why, preferences, votes] = await Promise.all([
      get(["posts", id, "score"], { user_id: user }),
      get(["posts", id, "similar"], { user_id: user, limit: 6 }),
      get(["posts", id, "why"], { user_id: user, ...chosenOptions() }),
      user ? readPreferences(user) : null,
      readVotes(user, [id]),
    ]);
    if (shown !== post) return;
    showScore(score, handicapsIn(preferences));
    showWhy(why);
    for (const [button, value] of Object.entries(VOTES)) {
      byId(button).setAttribute("aria-pressed", votes.get(id).value === value);
    }
    byId("similar").replaceChildren(...items.map(similarRow));
    byId("details-body").hidden = false;
    say(message, !items.length && "No live post has a similar title.");
  } catch (error) {
    if (shown === post) say(message, error);
  }
}

/** Its actions close it, so that the bar with Undo can be reached. So does a change of user. */
export function startDetails() {
  for (const [button, value] of Object.entries(VOTES)) byId(button).onclick = () => vote(shown, value);
  byId("details-less").onclick = () => showLess(shown);
  addEventListener("hashchange", () => dialog.close());
}

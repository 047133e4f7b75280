// One post: its score as time, what lifted it, and similar posts.

import { get } from "../lib/api.js";
import { barPlot } from "../lib/bars.js";
import { byId, html, say, setFigures, setText } from "../lib/dom.js";
import { duration, handicapText, number, relative } from "../lib/format.js";
import { handicapsIn, readPreferences } from "../user/preferences.js";
import { readVotes, showLess, vote } from "../user/votes.js";
import { chosenOptions, chosenUser } from "./choice.js";
import { sourceLine } from "./source.js";
import { strategiesAtWork } from "./strategies.js";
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

const leadOf = ({ lifts }) => lifts.reduce((sum, lift) => sum + lift.hours, 0);

/** Of two arms, the one that thinks more of the post comes first. */
async function readWhys(id, user) {
  const options = { user_id: user, ...chosenOptions() };
  const read = (strategy) => get(["posts", id, "why"], { ...options, strategy });
  const whys = await Promise.all((await strategiesAtWork(options.strategy)).map(read));
  return whys.sort((one, other) => leadOf(other) - leadOf(one));
}

function whyFigure(why) {
  const hours = (value) => `${value > 0 ? "+" : "−"}${duration(value * 3_600)}`;
  const side = `${duration(leadOf(why) * 3_600)} ${leadOf(why) < 0 ? "behind" : "ahead of"}`;
  const words = why.lifts.length
    ? `Under ${why.strategy} it is ${side} the average of the best posts. Rules on variety may still move it.`
    : `Under ${why.strategy} nothing sets it apart from the other posts.`;
  const bars = barPlot(why.lifts.map((lift) => [lift.cause, lift.hours]), hours);
  return html("figure", { class: "stack" }, html("figcaption", {}, words), bars);
}

function showWhys(whys) {
  const shutOut = html("p", {}, "The user's filters or the scope keep it out of this feed.");
  byId("why").replaceChildren(...(whys[0].is_eligible ? whys.map(whyFigure) : [shutOut]));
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
    const [score, { items }, whys, preferences, votes] = await Promise.all([
      get(["posts", id, "score"], { user_id: user }),
      get(["posts", id, "similar"], { user_id: user, limit: 6 }),
      readWhys(id, user),
      user ? readPreferences(user) : null,
      readVotes(user, [id]),
    ]);
    if (shown !== post) return;
    showScore(score, handicapsIn(preferences));
    showWhys(whys);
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

// What each strategy does, in words.

import { get } from "../lib/api.js";
import { byId, html, setText } from "../lib/dom.js";

const WORDS = {
  blend: "Learned from this site's own votes. It weighs a post's age and votes against the user's taste in communities, titles, domains and authors.",
  hot: "Reddit's formula: ten times the net votes are worth 12.5 hours of age. The user's filters, subscriptions and handicaps apply, and their taste does not.",
  lemmy_hot: "Lemmy's formula: the logarithm of the votes, divided by a power of the age. It takes no account of taste either.",
  keywords: "First the posts from title clusters that the user upvotes, then the rest. Each part is in hot's order.",
  voters: "First the posts upvoted by the group of users who vote like this one, then the rest by hot.",
  attributes: "First the posts upvoted by the group of users who like the same communities and domains, then the rest by hot.",
};
let isInterleaved = false;

export function listStrategies(names) {
  const entry = (name) => html("div", {}, html("dt", {}, name), html("dd", {}, WORDS[name] ?? ""));
  byId("strategies").replaceChildren(...names.map(entry));
}

/** Say what ranked a page: the chosen strategy, the user's arm, or the site's default. */
export function showRanking(chosen, siteDefault, { arm, model }) {
  const name = chosen || siteDefault;
  isInterleaved = arm === "interleaved";
  const how = isInterleaved ? "both arms take turns in this feed" : `their arm is ${arm}`;
  const words = arm ? `They are in the running experiment: ${how}.` : `${name}: ${WORDS[name] ?? ""}`;
  setText(byId("ranking"), model ? `${words} Model ${model}.` : words);
}

/** The strategies that made the feed on show: the chosen one, or each of two that take turns. */
export async function strategiesAtWork(chosen) {
  const running = isInterleaved && (await get(["experiments"])).find((each) => each.stopped_at === null);
  return running ? [...new Set(running.setup.map((arm) => arm.strategy))] : [chosen];
}

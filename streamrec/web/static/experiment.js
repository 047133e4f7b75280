// The latest experiment: its arms' figures, and who is ahead.

import { get } from "./api.js";
import { byId, html, say, setText } from "./dom.js";
import { number } from "./format.js";
import { poll } from "./poll.js";

const message = byId("experiment-message");

function figure(interval) {
  if (!interval) return "too few";
  return `${interval.value.toFixed(2)} ±${((interval.high - interval.low) / 2).toFixed(2)}`;
}

function row(name, cells) {
  return html("tr", {}, html("th", { scope: "row" }, name), ...cells.map((text) => html("td", {}, text)));
}

function show({ name, arms, share, interleaved, stopped_at: stoppedAt, verdict, basis }) {
  const state = stoppedAt === null ? "is running" : "has stopped";
  const design = interleaved ? "interleaved" : "A/B";
  const counted = basis === "shown" ? "Actions on posts that were shown" : "All actions";
  setText(byId("experiment-setup"), `${name} ${state}: ${design}, for ${number(100 * share)}% of users.`);
  setText(byId("verdict"), verdict);
  byId("arms").replaceChildren(
    html("caption", {}, `${counted}, for each user`),
    html("tr", {}, html("td"), ...arms.map((arm) => html("th", { scope: "col" }, arm.name))),
    row("users", arms.map(({ users }) => number(users))),
    ...Object.keys(arms[0].per_user).map((measure) =>
      row(measure.replaceAll("_", " "), arms.map((arm) => figure(arm.per_user[measure]))),
    ),
  );
}

async function refresh() {
  const [latest] = await get(["experiments"]);
  if (latest) show(await get(["experiments", latest.name]));
  byId("experiment").hidden = !latest;
  say(message, !latest && "None yet. Run: streamrec experiment start NAME --arms blend,hot");
}

export function startExperiment() {
  poll(refresh, 5, (error) => say(message, error));
}

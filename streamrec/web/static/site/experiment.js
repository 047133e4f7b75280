// An experiment, at first the latest: its arms' figures, and who is ahead.

import { get } from "../lib/api.js";
import { byId, say, setOptions, setTable, setText } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { poll } from "../lib/poll.js";

const [message, select] = ["experiment-message", "experiments"].map(byId);

function figure(interval) {
  if (!interval) return "too few";
  return `${interval.value.toFixed(2)} ±${((interval.high - interval.low) / 2).toFixed(2)}`;
}

function show({ name, arms, share, interleaved, stopped_at: stoppedAt, verdict, basis }) {
  const state = stoppedAt === null ? "is running" : "has stopped";
  const design = interleaved ? "interleaved" : "A/B";
  const counted = basis === "shown" ? "Actions on posts that were shown" : "All actions";
  setText(byId("experiment-setup"), `${name} ${state}: ${design}, for ${number(100 * share)}% of users.`);
  setText(byId("verdict"), verdict);
  setText(byId("arms").createCaption(), `${counted}, for each user`);
  setTable(byId("arms"), ["", ...arms.map((arm) => arm.name)], [
    ["users", ...arms.map(({ users }) => number(users))],
    ...Object.keys(arms[0].per_user).map((measure) => [
      measure.replaceAll("_", " "),
      ...arms.map((arm) => figure(arm.per_user[measure])),
    ]),
  ]);
}

async function refresh() {
  const names = (await get(["experiments"])).map(({ name }) => name);
  setOptions(select, names);
  select.hidden = names.length < 2;
  if (names.length) show(await get(["experiments", select.value]));
  byId("experiment").hidden = !names.length;
  say(message, !names.length && "None yet. Run: streamrec experiment start NAME --arms blend,hot");
}

export function startExperiment() {
  select.onchange = poll(refresh, 5, (error) => say(message, error));
}

// The history of the replay evaluation.

import { get } from "./api.js";
import { byId, say, setOptions } from "./dom.js";
import { linePlot } from "./plot.js";
import { poll } from "./poll.js";

const [measure, group, message] = ["measure", "group", "evaluation-message"].map(byId);
const plot = linePlot(byId("evaluation-plot"), {
  height: 220,
  leastTop: 0.01,
  describe: ({ value }) => value.toFixed(3),
});
let replays = [];

function draw() {
  const lines = new Map();
  for (const { evaluated_at: time, groups } of replays) {
    for (const [name, measures] of Object.entries(groups[group.value]?.feeds ?? {})) {
      if (!lines.has(name)) lines.set(name, { name, points: [] });
      lines.get(name).points.push({ time, ...measures[measure.value] });
    }
  }
  plot([...lines.values()]);
}

async function refresh() {
  const results = await get(["evaluations"], { limit: 100 });
  replays = results.filter(({ protocol }) => protocol === "replay").reverse();
  byId("evaluation").hidden = !replays.length;
  say(message, !replays.length && "No results yet. Run: streamrec evaluate --publish");
  setOptions(group, Object.keys(replays.at(-1)?.groups ?? {}));
  draw();
}

export function startEvaluations() {
  measure.onchange = draw;
  group.onchange = draw;
  poll(refresh, 10, (error) => say(message, error));
}

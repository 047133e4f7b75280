// The evaluations: each protocol's latest verdict with its age, and the replay's history.

import { get } from "../lib/api.js";
import { now } from "../lib/clock.js";
import { byId, say, setOptions, setTable, setText } from "../lib/dom.js";
import { relative } from "../lib/format.js";
import { linePlot } from "../lib/plot.js";
import { poll } from "../lib/poll.js";
import { latestStatus } from "./status.js";

const RESULTS = 100;
const [measure, group, message] = ["measure", "group", "evaluation-message"].map(byId);
const plot = linePlot(byId("evaluation-plot"), {
  height: 150,
  leastTop: 0.01,
  describe: ({ value, margin }) => `${value.toFixed(3)} ±${margin.toFixed(3)}`,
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

function showVerdict(name, result) {
  byId(name).hidden = !result;
  if (!result) return;
  const age = `Evaluated ${relative(Math.min(result.evaluated_at - now(), 0))}`;
  const stale = new Error(`${age}: stale, so it may no longer hold. Run the evaluation again.`);
  say(byId(`${name}-age`), result.is_stale ? stale : `${age}.`);
  setText(byId(`${name}-verdict`), result.verdict ?? "");
  const warnings = (result.warnings ?? []).map((warning) => `Warning: ${warning}.`);
  say(byId(`${name}-warnings`), warnings.join(" "));
}

/** Each approach at the k where it is furthest ahead of its own clusters, shuffled. */
function paperRow([name, { results }]) {
  if (!results) return [name, "not run", ""];
  const lead = (entry) => entry.q - entry.q_margin - entry.shuffled_clusters.q;
  const best = results.reduce((one, other) => (lead(other) > lead(one) ? other : one));
  const q = `${best.q.toFixed(2)} ±${best.q_margin.toFixed(2)}`;
  return [`${name}, k = ${best.k}`, q, best.shuffled_clusters.q.toFixed(2)];
}

async function refresh() {
  const queries = [{ limit: RESULTS }, { protocol: "paper", limit: 1 }];
  const [results, [paper]] = await Promise.all(queries.map((query) => get(["evaluations"], query)));
  const { strategy, beaten_by: rivals } = latestStatus();
  const beaten = `The served strategy, ${strategy}, ranks worse than ${rivals.join(", ")}.`;
  replays = results.filter(({ protocol }) => protocol === "replay").reverse();
  showVerdict("evaluation", replays.at(-1));
  showVerdict("paper", paper);
  say(byId("beaten"), rivals.length > 0 && new Error(beaten));
  setTable(byId("approaches"), ["Approach", "Q", "Shuffled"], Object.entries(paper?.approaches ?? {}).map(paperRow));
  say(message, !replays.length && "No replay yet. Run: streamrec evaluate --publish");
  setOptions(group, Object.keys(replays.at(-1)?.groups ?? {}));
  draw();
}

export function startEvaluations() {
  measure.onchange = draw;
  group.onchange = draw;
  poll(refresh, 10, (error) => say(message, error));
}

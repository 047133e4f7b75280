// The site's health, its totals, and plots of the last few minutes.

import { get } from "../lib/api.js";
import { setClock } from "../lib/clock.js";
import { byId, html, say, setFigures, setText } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { keyedList } from "../lib/list.js";
import { linePlot } from "../lib/plot.js";

const WINDOW_SECONDS = 180;
const COUNTERS = { votes: "votes_applied", posts: "posts_applied", feeds: "feeds_published" };
const look = { height: 110, leastTop: 2, describe: ({ value }) => number(value) };
const [plotThroughput, plotLag, plotDue] = ["throughput", "lag", "due"].map((name) =>
  linePlot(byId(`${name}-plot`), look),
);
const problemRow = (text) => ({ node: html("li", {}, text) });
const listProblems = keyedList(byId("problems"), (text) => text, problemRow);
let samples = [];

/** A counter that fell belongs to a new store, and gives no rate. */
function rates(counter) {
  const points = samples.slice(1).map((sample, i) => ({
    time: sample.now,
    value: (sample[counter] - samples[i][counter]) / (sample.now - samples[i].now),
  }));
  return points.filter(({ value }) => value >= 0);
}

const levels = (gauge, known = samples) => known.map((sample) => ({ time: sample.now, value: sample[gauge] }));

function showHealth(verdict, problems) {
  setText(byId("health"), verdict);
  byId("health").dataset.well = !problems.length;
  byId("problems").hidden = !problems.length;
  listProblems(problems);
}

function showTotals(status) {
  setFigures(byId("totals"), {
    "Live posts": number(status.live_posts),
    Votes: number(status.votes_applied),
    Interactions: number(status.interactions_applied),
    "Feeds published": number(status.feeds_published),
    Lag: status.is_lag_known ? number(status.lag) : "unknown",
    Workers: number(status.workers.length),
  });
}

export const latestStatus = () => samples.at(-1);

export async function refreshStatus() {
  const status = await get(["status"]);
  const isRecent = ({ now }) => now < status.now && now > status.now - WINDOW_SECONDS;
  setClock(status.now);
  samples = [...samples.filter(isRecent), status];
  say(byId("notice"), status.notice);
  showHealth(status.failing.length ? `Unhealthy: ${status.failing.join(", ")}` : "Healthy", status.problems);
  showTotals(status);
  plotThroughput(Object.entries(COUNTERS).map(([name, key]) => ({ name, points: rates(key) })));
  plotLag([{ name: "messages", points: levels("lag", samples.filter((sample) => sample.is_lag_known)) }]);
  plotDue([{ name: "feeds", points: levels("due_feeds") }]);
  return status;
}

export function statusFailed(error) {
  showHealth("Unavailable", [`${error.message} The page keeps trying.`]);
}

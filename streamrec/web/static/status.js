// The site's health, its totals, and plots of the last few minutes.

import { get } from "./api.js";
import { setClock } from "./clock.js";
import { byId, html, say, setFigures, setText } from "./dom.js";
import { duration, number } from "./format.js";
import { keyedList } from "./list.js";
import { linePlot } from "./plot.js";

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

const levels = (gauge) => samples.map((sample) => ({ time: sample.now, value: sample[gauge] }));

function showHealth(verdict, problems) {
  setText(byId("health"), verdict);
  byId("health").dataset.well = !problems.length;
  byId("problems").hidden = !problems.length;
  listProblems(problems);
}

function showTotals(status) {
  const ages = Object.entries(status.model_age_seconds);
  setFigures(byId("totals"), {
    "Live posts": number(status.live_posts),
    Votes: number(status.votes_applied),
    "Feeds published": number(status.feeds_published),
    Rejected: number(status.rejected),
    Workers: number(status.workers.length),
    ...Object.fromEntries(ages.map(([model, age]) => [`Age of ${model}`, duration(age)])),
  });
}

export async function refreshStatus() {
  const status = await get(["status"]);
  const isRecent = ({ now }) => now < status.now && now > status.now - WINDOW_SECONDS;
  setClock(status.now);
  samples = [...samples.filter(isRecent), status];
  say(byId("notice"), status.notice);
  showHealth(status.problems.length ? "Unhealthy" : "Healthy", status.problems);
  showTotals(status);
  plotThroughput(Object.entries(COUNTERS).map(([name, key]) => ({ name, points: rates(key) })));
  plotLag([{ name: "messages", points: levels("lag") }]);
  plotDue([{ name: "feeds", points: levels("due_feeds") }]);
  return status;
}

export function statusFailed(error) {
  showHealth("Unavailable", [`${error.message} The page keeps trying.`]);
}

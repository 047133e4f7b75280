// The versions of the blend's weights.

import { now } from "../lib/clock.js";
import { byId, say, setTable, setText } from "../lib/dom.js";
import { duration, relative } from "../lib/format.js";

export function showModels({ models, model_age_seconds: ages }) {
  const { served, is_pinned: isPinned, versions, refusal } = models;
  const row = ({ version, fitted_at: at, gain }) => [
    `${version}${version === served ? ", serving" : ""}`,
    at ? relative(at - now()) : "unknown",
    gain === null ? "not tested" : gain.toFixed(3),
  ];
  const state = served
    ? `Version ${served} ranks${isPinned ? ", and is pinned" : ""}.`
    : "The starting weights rank, until there are enough votes for a fit.";
  const clusters = ages.clusters === undefined ? "" : ` The clusters are ${duration(ages.clusters)} old.`;
  setText(byId("model"), state + clusters);
  say(byId("refusal"), refusal && new Error(`The last refit was refused: ${refusal.reason}`));
  setTable(byId("versions"), ["Version", "Fitted", "Gain"], versions.map(row));
}

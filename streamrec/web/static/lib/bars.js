// A small bar plot that reads as a list. Negative values point left.

import { html } from "./dom.js";

/** Takes pairs of a name and a value. */
export function barPlot(pairs, describe) {
  const values = pairs.map(([, value]) => value);
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const share = (value) => `${(100 * value) / (high - low || 1)}%`;

  function row([name, value]) {
    const bar = html("i", { class: value < 0 ? "against" : "for" });
    bar.style.left = share(Math.min(value, 0) - low);
    bar.style.width = share(Math.abs(value));
    const track = html("span", { "aria-hidden": true }, bar);
    return html("li", {}, html("bdi", {}, name), track, html("b", {}, describe(value)));
  }

  return html("ul", { class: "bars" }, ...pairs.map(row));
}

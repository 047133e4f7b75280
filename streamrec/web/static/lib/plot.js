// A line plot over time in SVG, with a legend that gives each line's latest value.

import { html, svg } from "./dom.js";
import { compact } from "./format.js";

const HUES = [280, 50, 160, 235, 350, 110, 195, 315, 20, 135];
const [LEFT, RIGHT, TOP, BOTTOM] = [36, 6, 8, 20];

/** The least round number that is at least `value`, and whose half is round too. */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 3, 4, 6, 8, 10].find((step) => step * power >= value * (1 - 1e-9));
}

function timeLabel(seconds, spanSeconds) {
  const parts = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  if (spanSeconds < 600) parts.second = "2-digit";
  if (spanSeconds > 43_200) Object.assign(parts, { month: "short", day: "numeric" });
  return new Date(seconds * 1_000).toLocaleString("en", parts);
}

function coloured(node, index) {
  node.style.setProperty("--hue", HUES[index % HUES.length]);
  return node;
}

function lineShapes(points, x, y) {
  const edge = (side) =>
    points.map(({ time, value, margin = 0 }) => `${x(time)},${y(value + side * margin)}`);
  const last = points.at(-1);
  return [
    svg("polygon", { class: "margin", points: [...edge(1), ...edge(-1).reverse()].join(" ") }),
    svg("polyline", { class: "line", points: edge(0).join(" ") }),
    svg("circle", { cx: x(last.time), cy: y(last.value), r: 3 }),
  ];
}

function shapes(lines, width, height, leastTop) {
  const points = lines.flatMap((line) => line.points);
  if (!points.length) {
    return [svg("text", { x: "50%", y: "50%", "text-anchor": "middle" }, "No figures yet")];
  }
  const times = points.map(({ time }) => time);
  const end = Math.max(...times);
  const span = end - Math.min(...times) || 60;
  const top = roundUp(Math.max(leastTop, ...points.map(({ value, margin = 0 }) => value + margin)));
  const x = (time) => width - RIGHT - ((end - time) / span) * (width - LEFT - RIGHT);
  const y = (value) => TOP + (1 - Math.max(value, 0) / top) * (height - TOP - BOTTOM);
  const level = (value) => [
    svg("line", { class: "grid", x1: LEFT, x2: width - RIGHT, y1: y(value), y2: y(value) }),
    svg("text", { x: LEFT - 7, y: y(value) + 4, "text-anchor": "end" }, compact(value)),
  ];
  const moment = (time, anchor) =>
    svg("text", { x: x(time), y: height - 4, "text-anchor": anchor }, timeLabel(time, span));
  const drawn = lines.map((line, i) => coloured(svg("g", {}, ...lineShapes(line.points, x, y)), i));
  const axes = [[0, top / 2, top].flatMap(level), moment(end - span, "start"), moment(end, "end")];
  return [...axes.flat(), ...drawn.reverse()];
}

/** Returns a function that draws lines, each `{ name, points: [{ time, value, margin? }] }`. */
export function linePlot(figure, { height, leastTop, describe }) {
  const canvas = svg("svg", { class: "plot", height, "aria-hidden": true });
  const legend = html("ul", { class: "legend" });
  let lines = [];

  function draw() {
    const entry = ({ name, points }, i) =>
      coloured(html("li", {}, name, " ", html("b", {}, describe(points.at(-1)))), i);
    canvas.replaceChildren(...shapes(lines, canvas.clientWidth, height, leastTop));
    legend.replaceChildren(...lines.map(entry));
  }

  figure.append(canvas, legend);
  addEventListener("resize", draw);
  return (latest) => {
    lines = latest.filter(({ points }) => points.length);
    draw();
  };
}

// Building elements. Strings only ever become text nodes, so users' text cannot become markup.

export const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Unchanged text is left alone, which keeps a selection and keeps live regions quiet. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Show a note or an Error in a message line, or hide the line if there is neither. */
export function say(node, message) {
  const isError = message instanceof Error;
  node.hidden = !message;
  node.classList.toggle("error", isError);
  setText(node, isError ? message.message : message || "");
}

/** Fill a description list from an object of terms and values. */
export function setFigures(list, figures) {
  const pair = ([term, value]) => html("div", {}, html("dt", {}, term), html("dd", {}, value));
  list.replaceChildren(...Object.entries(figures).map(pair));
}

/** Wrap a function that draws, so that it leaves the page alone while its input is the same. */
export function whenChanged(draw) {
  let drawn = "";
  return (input) => {
    if (drawn !== (drawn = JSON.stringify(input))) draw(input);
  };
}

/** Each row begins with its heading. A table with no rows is hidden. */
export function setTable(table, columns, rows) {
  const head = columns.map((text) => (text ? html("th", { scope: "col" }, text) : html("td")));
  const row = ([name, ...cells]) =>
    html("tr", {}, html("th", { scope: "row" }, name), ...cells.map((text) => html("td", {}, text)));
  const body = html("tbody", {}, html("tr", {}, ...head), ...rows.map(row));
  table.hidden = !rows.length;
  if (table.tBodies[0]?.isEqualNode(body)) return;
  table.tBodies[0]?.remove();
  table.append(body);
}

/** Replace a select's or a datalist's options, unless they are the same. */
export function setOptions(list, values, label = (value) => value) {
  const same = (value, i) => list.options[i].value === value;
  if (list.options.length === values.length && values.every(same)) return;
  const chosen = list.value;
  const option = (value) => new Option(label(value), value, false, value === chosen);
  list.replaceChildren(...values.map(option));
}

const GOLDEN_ANGLE = 137.5;
const hues = new Map();

/** Give an element a name's colour. Each new name gets a hue far from those before it. */
export function tint(node, name) {
  if (!hues.has(name)) hues.set(name, (160 + hues.size * GOLDEN_ANGLE) % 360);
  node.style.setProperty("--hue", hues.get(name));
}

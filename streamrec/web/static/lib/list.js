// A list whose rows outlive refreshes, so that they keep the focus and glide to new places.

const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");
const GLIDE = { duration: 550, easing: "cubic-bezier(0.2, 0.8, 0.2, 1)" };
const CONTROLS = "button, a[href]";

/** Returns a function that shows items. `makeRow(item)` gives `{ node, update(item) }`. */
export function keyedList(list, keyOf, makeRow) {
  let rows = new Map();
  return (items) => {
    const tops = new Map([...list.children].map((node) => [node, topIn(list, node)]));
    const restoreFocus = holdFocus(list);
    const rowOf = (item) => rows.get(keyOf(item)) ?? makeRow(item);
    rows = new Map(items.map((item) => [keyOf(item), rowOf(item)]));
    for (const item of items) rows.get(keyOf(item)).update?.(item);
    const hasMoved = arrange(list, [...rows.values()].map((row) => row.node));
    restoreFocus();
    if (hasMoved && tops.size && !reducedMotion.matches) glide(list, tops);
  };
}

function topIn(list, node) {
  return node.getBoundingClientRect().top - list.getBoundingClientRect().top;
}

/** The focused row would lose the focus if it were moved, so the others move around it. */
function arrange(list, nodes) {
  const old = [...list.children];
  if (old.length === nodes.length && old.every((node, i) => node === nodes[i])) return false;
  for (const node of old) if (!nodes.includes(node)) node.remove();
  let next = list.firstElementChild;
  for (const node of nodes) {
    if (node === next || node.contains(document.activeElement)) next = node.nextElementSibling;
    else list.insertBefore(node, next);
  }
  return true;
}

/** If the focused row leaves, the same control of the row that takes its place gets the focus. */
function holdFocus(list) {
  const focused = document.activeElement;
  const place = [...list.children].findIndex((node) => node.contains(focused));
  if (place < 0) return () => {};
  const control = [...list.children[place].querySelectorAll(CONTROLS)].indexOf(focused);
  return () => {
    if (list.contains(document.activeElement)) return;
    const controls = (list.children[place] ?? list.lastElementChild)?.querySelectorAll(CONTROLS);
    (controls?.[control] ?? controls?.[0] ?? list).focus({ preventScroll: true });
  };
}

function glide(list, tops) {
  for (const node of list.children) {
    for (const animation of node.getAnimations()) animation.cancel();
    const distance = tops.get(node) - topIn(list, node);
    if (!tops.has(node)) node.animate({ opacity: [0, 1], scale: [0.96, 1] }, GLIDE);
    else if (distance) node.animate({ translate: [`0 ${distance}px`, "0 0"] }, GLIDE);
  }
}

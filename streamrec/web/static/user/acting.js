// Acting as the chosen user. The page only looks until asked to act, and again after any switch.

import { chosenUser } from "../feeds/choice.js";
import { byId, setText } from "../lib/dom.js";

const [REPEAT_MS, REPEAT_PIXELS] = [500, 20];
const APPLIED_MS = 400; // behind Kafka, an event is usually in the store by then
const listeners = [];
let [actor, undoable, queue] = ["", [], Promise.resolve()];
let lastClick = {};

const isActing = () => Boolean(actor) && actor === chosenUser();

export const onActed = (listener) => listeners.push(listener);

/** Make a control one that changes the user's data, and so is off while the page only looks. */
export function acts(control) {
  control.dataset.acts = "";
  control.disabled = !isActing();
  return control;
}

/**
 * Actions run in turn, since each may depend on the last.
 * `work(user)` gives `{ text, undo? }`, in which `undo(user)` takes it back.
 */
export function act(what, work) {
  if (!isActing()) return;
  const [user, stack] = [actor, undoable];
  queue = queue.then(async () => {
    try {
      const done = await work(user);
      if (done?.undo) stack.push(done);
      if (stack === undoable) showReceipt(done?.text, { canUndo: Boolean(done?.undo) });
    } catch (error) {
      showReceipt(`${what} was not confirmed. ${error.message}`, { isError: true });
    }
    for (const listener of listeners) {
      listener();
      setTimeout(listener, APPLIED_MS);
    }
  });
}

function undoLast() {
  const stack = undoable;
  act("The undo", async (user) => {
    await stack.at(-1)?.undo(user);
    stack.pop();
    return stack.pop(); // which `act` puts back, and shows
  });
}

function showReceipt(text = "", { isError = false, canUndo = false } = {}) {
  const receipt = byId("receipt");
  const hadFocus = receipt.contains(document.activeElement);
  receipt.hidden = !text;
  receipt.classList.toggle("error", isError);
  byId("undo").hidden = !canUndo;
  setText(byId("receipt-text"), text);
  setText(byId("announcement"), text);
  if (hadFocus && !canUndo) byId("feed").focus({ preventScroll: true });
}

function setActor(user) {
  [actor, undoable] = [user, []];
  Object.assign(byId("acting"), { checked: isActing(), disabled: !chosenUser() });
  document.body.dataset.acting = isActing();
  const acting = `Acting as ${actor}. Votes and settings are real events on this site.`;
  setText(byId("mode"), isActing() ? acting : "Only looking. Nothing here changes the user's data.");
  for (const control of document.querySelectorAll("[data-acts]")) acts(control);
  showReceipt();
}

/** After a click, another row or a dialog's button may be under the pointer for the second. */
function dropRepeat(event) {
  if (!event.detail) return; // by keyboard
  const { clientX: x, clientY: y, timeStamp } = event;
  const isAct = Boolean(event.target.closest("button[data-acts]"));
  const isSoon = event.detail > 1 || (lastClick.isAct && timeStamp - lastClick.timeStamp < REPEAT_MS);
  const isNear = Math.hypot(x - lastClick.x, y - lastClick.y) < REPEAT_PIXELS;
  if (isSoon && isNear && (isAct || lastClick.isAct)) {
    event.stopPropagation();
    event.preventDefault();
  } else lastClick = { x, y, timeStamp, isAct };
}

function dropHeldKey(event) {
  if (event.repeat && event.key === "Enter") event.preventDefault();
}

export function startActing() {
  byId("acting").onchange = ({ target }) => setActor(target.checked ? chosenUser() : "");
  acts(byId("undo")).onclick = undoLast;
  byId("dismiss").onclick = () => showReceipt();
  addEventListener("click", dropRepeat, { capture: true });
  addEventListener("keydown", dropHeldKey, { capture: true });
  addEventListener("hashchange", () => isActing() || setActor(""));
  setActor("");
}

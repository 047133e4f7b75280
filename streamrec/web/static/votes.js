// Voting and undoing. A post leaves the feed once voted on, so the undo is in a bar of its own.

import { send } from "./api.js";
import { chosenUser } from "./choice.js";
import { stamp } from "./clock.js";
import { byId, setText } from "./dom.js";

const VERBS = { 1: "Upvoted", 0: "Took back the vote on", "-1": "Downvoted" };
const histories = new Map();
let onVoted = () => {};
let queue = Promise.resolve();

function historyOf(user) {
  if (!histories.has(user)) histories.set(user, []);
  return histories.get(user);
}

/** The vote that this page has sent for a post. The API does not tell of earlier ones. */
export function voteOn(post, user = chosenUser()) {
  return historyOf(user).findLast((vote) => vote.post.post_id === post.post_id)?.value ?? 0;
}

function sendVote(user, post, value) {
  return send({ type: "vote", user_id: user, post_id: post.post_id, value, timestamp: stamp() });
}

/** Actions run one after another, since each depends on the history that the last one left. */
function act(action) {
  const user = chosenUser();
  queue = queue.then(() => action(user, historyOf(user))).then(
    () => {
      showLastVote();
      onVoted();
    },
    (error) => showReceipt(`The vote was not confirmed. ${error.message}`, true),
  );
}

/** The same vote a second time takes it back. */
export function vote(post, pressed) {
  act(async (user, history) => {
    const previous = voteOn(post, user);
    const value = pressed === previous ? 0 : pressed;
    await sendVote(user, post, value);
    history.push({ post, value, previous });
  });
}

async function undo(user, history) {
  if (!history.length) return;
  await sendVote(user, history.at(-1).post, history.at(-1).previous);
  history.pop();
}

function showLastVote() {
  const last = historyOf(chosenUser()).at(-1);
  showReceipt(last ? `${VERBS[last.value]} “${last.post.title}”` : "");
}

function showReceipt(text, isError = false) {
  const receipt = byId("receipt");
  const hadFocus = receipt.contains(document.activeElement);
  receipt.hidden = !text;
  receipt.classList.toggle("error", isError);
  byId("undo").hidden = isError;
  setText(byId("receipt-text"), text);
  setText(byId("announcement"), text);
  if (hadFocus && (isError || !text)) byId("feed").focus({ preventScroll: true });
}

export function startVotes(onChange) {
  onVoted = onChange;
  byId("undo").onclick = () => act(undo);
  byId("dismiss").onclick = () => showReceipt("");
  addEventListener("hashchange", showLastVote);
}

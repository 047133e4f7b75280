// Votes and "show less", and taking them back.

import { get, send } from "../lib/api.js";
import { stamp } from "../lib/clock.js";
import { noteSent, orSent } from "../lib/sent.js";
import { act } from "./acting.js";

const VERBS = { 1: "Upvoted", 0: "Took back the vote on", "-1": "Downvoted" };
const NO_VOTE = { value: 0, timestamp: 0 };
const replacedBy = ({ timestamp }) => `streamrec-replaced-at-${timestamp}`; // it names no one
const named = (post) => `“${post.title ?? post.post_id}”`;

/** The value of a vote before this tab first changed it. */
const original = (vote) => Number(sessionStorage.getItem(replacedBy(vote)) ?? vote.value);

/** A user's votes by post. */
export async function readVotes(user, ids) {
  const stored = user && ids.length ? await get(["users", user, "votes"], { post_id: ids }) : [];
  const latest = (id) => orSent(["vote", user, id], stored.find((v) => v.post_id === id) ?? NO_VOTE);
  return new Map(ids.map((id) => [id, latest(id)]));
}

/** `choose` gets the present vote. The tab keeps the original, for an undo after a reload. */
async function cast(user, post, choose) {
  const id = post.post_id;
  const present = (await readVotes(user, [id])).get(id);
  const vote = { value: choose(present), timestamp: stamp(present.timestamp) };
  sessionStorage.setItem(replacedBy(vote), original(present)); // first, as the answer may get lost
  await send({ type: "vote", user_id: user, post_id: id, ...vote });
  noteSent(["vote", user, id], vote);
  sessionStorage.removeItem(replacedBy(present));
  return { value: vote.value, undo: () => cast(user, post, () => present.value) };
}

/** The same vote a second time takes it back. */
export function vote(post, pressed) {
  act("The vote", async (user) => {
    const { value, undo } = await cast(user, post, (old) => (old.value === pressed ? 0 : pressed));
    return { text: `${VERBS[value]} ${named(post)}`, undo };
  });
}

/** Back to the original vote, or from that to none. */
export function undoVote(post) {
  act("The undo", async (user) => {
    const earlier = (present) => (original(present) === present.value ? 0 : original(present));
    const { value, undo } = await cast(user, post, earlier);
    return { text: `${value ? "Restored the earlier vote on" : VERBS[0]} ${named(post)}`, undo };
  });
}

function interact(user, { post_id, timestamp }, kind, undone) {
  const event = { type: "interaction", user_id: user, post_id, kind, undone };
  return send({ ...event, timestamp: stamp(timestamp) });
}

export function showLess(post) {
  act("Show less", async (user) => {
    const { history } = await get(["users", user, "profile"], { limit: 1_000 });
    if (history.some(({ kind, post_id: id }) => kind === "less" && id === post.post_id)) {
      return { text: `They have already asked for less like ${named(post)}` };
    }
    await interact(user, post, "less", false);
    return { text: `Showing less like ${named(post)}`, undo: () => interact(user, post, "less", true) };
  });
}

export function undoInteraction(deed) {
  act("The undo", async (user) => {
    await interact(user, deed, deed.kind, true);
    const undo = () => interact(user, deed, deed.kind, false);
    return { text: `Took back “${deed.kind}” on ${named(deed)}`, undo };
  });
}

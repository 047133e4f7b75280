// A user's preferences. An event replaces all of them, so a change sends the rest back.

import { get, send } from "../lib/api.js";
import { stamp } from "../lib/clock.js";
import { noteSent, orSent } from "../lib/sent.js";

export async function readPreferences(user) {
  return orSent(["preferences", user], await get(["users", user, "preferences"]));
}

export const handicapsIn = (preferences) => new Map(Object.entries(preferences?.handicaps ?? {}));

/** `change` gets the present preferences, and gives the fields to replace. */
export async function changePreferences(user, change) {
  const current = await readPreferences(user);
  const changed = { ...current, ...change(current), timestamp: stamp(current.timestamp) };
  await send({ type: "preferences", user_id: user, ...changed });
  noteSent(["preferences", user], changed);
}

// A user's preferences. An event replaces all of them, so a change sends the rest back.

import { get, send } from "../lib/api.js";
import { stamp } from "../lib/clock.js";

const lastSent = new Map();

/** Behind Kafka the store may not have this page's last event yet, so the newer one counts. */
export async function readPreferences(user) {
  const stored = await get(["users", user, "preferences"]);
  const sent = lastSent.get(user);
  return sent?.timestamp > stored.timestamp ? sent : stored;
}

export const handicapsIn = (preferences) => new Map(Object.entries(preferences?.handicaps ?? {}));

/** `change` gets the present preferences, and gives the fields to replace. */
export async function changePreferences(user, change) {
  const current = await readPreferences(user);
  const changed = { ...current, ...change(current), timestamp: stamp(current.timestamp) };
  await send({ type: "preferences", user_id: user, ...changed });
  lastSent.set(user, changed);
}

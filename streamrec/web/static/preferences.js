// A user's preferences. An event replaces all of them, so a change sends the rest back.

import { get, send } from "./api.js";
import { stamp } from "./clock.js";

const lastSent = new Map();
let queue = Promise.resolve();

/** Behind Kafka the store may not have this page's last event yet, so the newer one counts. */
export async function readPreferences(user) {
  const stored = await get(["users", user, "preferences"]);
  const sent = lastSent.get(user);
  return sent?.timestamp > stored.timestamp ? sent : stored;
}

export const handicapsIn = (preferences) => new Map(Object.entries(preferences.handicaps));

export function saveHandicap(user, community, hours) {
  const saving = queue.then(async () => {
    const current = await readPreferences(user);
    const handicaps = handicapsIn(current);
    if (hours) handicaps.set(community, hours);
    else handicaps.delete(community);
    const timestamp = stamp(current.timestamp);
    const changed = { ...current, handicaps: Object.fromEntries(handicaps), timestamp };
    await send({ type: "preferences", user_id: user, ...changed });
    lastSent.set(user, changed);
  });
  queue = saving.catch(() => {});
  return saving;
}

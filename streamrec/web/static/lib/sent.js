// What this page has sent and the store may still lack, as it does for a moment behind Kafka.

const waiting = new Map();

/** A key is a list of names, and a record has a `timestamp`. */
export const noteSent = (key, record) => waiting.set(JSON.stringify(key), record);

/** The newer of the two. Once the store has caught up it alone counts, so that an erasure shows. */
export function orSent(key, stored) {
  const name = JSON.stringify(key);
  if (waiting.get(name)?.timestamp > stored.timestamp) return waiting.get(name);
  waiting.delete(name);
  return stored;
}

// The server's clock. Events are stamped by it, because the browser's may be wrong.

let offsetSeconds = 0;
let lastStamp = 0;

export function setClock(serverNow) {
  offsetSeconds = serverNow - Date.now() / 1_000;
}

export const now = () => Date.now() / 1_000 + offsetSeconds;

/** A timestamp later than `after` and than every earlier one, since the latest event wins. */
export function stamp(after = 0) {
  lastStamp = Math.max(now(), lastStamp + 0.002, after + 0.002);
  return lastStamp;
}

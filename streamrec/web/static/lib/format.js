// Numbers and times in words.

const plain = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const number = (value) => plain.format(value);
export const compact = (value) => short.format(value);
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export function duration(seconds) {
  const size = Math.abs(seconds);
  if (size < 60) return `${Math.round(size)} s`;
  if (size < 3_600) return `${Math.round(size / 60)} min`;
  if (size < 172_800) return `${number(size / 3_600)} h`;
  return `${number(size / 86_400)} days`;
}

/** A wait, which may be well under a second. */
export const delay = (seconds) => (seconds < 1 ? `${Math.round(1_000 * seconds)} ms` : duration(seconds));

/** A moment, given in seconds from now. */
export function relative(seconds) {
  if (Math.abs(seconds) < 60) return "just now";
  return `${duration(seconds)} ${seconds < 0 ? "ago" : "ahead"}`;
}

export function handicapText(hours) {
  if (!hours) return "No handicap";
  return `${number(Math.abs(hours))} h ${hours > 0 ? "older" : "newer"}`;
}

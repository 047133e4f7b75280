// Calls to the HTTP API. A failure is an Error whose message can be shown.

import { askForToken, storedToken } from "./token.js";

const TIMEOUT_MS = 20_000;

/** A header holds bytes, and the server compares them with its token in UTF-8. */
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

async function request(url, options = {}) {
  const token = storedToken();
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${asBytes(token)}` }) };
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const response = await fetch(url, { ...options, headers, signal }).catch(() => {
    throw new Error("The server is not answering.");
  });
  const body = await response.json().catch(() => null);
  if (response.status === 401) {
    if (!storedToken() || storedToken() === token) await askForToken();
    return request(url, options);
  }
  if (response.ok && body) return body;
  throw new Error(body?.detail ?? `The server's answer (${response.status}) could not be read.`);
}

/** The path comes in segments, because an id may hold any character. A list repeats its name. */
export function get(segments, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, all]) => [all].flat().map((one) => [name, one]));
  return request(`/${segments.map(encodeURIComponent).join("/")}?${new URLSearchParams(pairs)}`);
}

export function send(event) {
  const headers = { "Content-Type": "application/json" };
  return request("/events", { method: "POST", headers, body: JSON.stringify(event) });
}

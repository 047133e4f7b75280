// Calls to the HTTP API. A failure is an Error whose message can be shown.

import { askForToken, storedToken } from "./token.js";

const TIMEOUT_MS = 20_000;

async function request(url, options = {}) {
  const token = storedToken();
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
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

/** The path comes in segments, because an id may hold any character. */
export function get(segments, query = {}) {
  return request(`/${segments.map(encodeURIComponent).join("/")}?${new URLSearchParams(query)}`);
}

export function send(event) {
  const headers = { "Content-Type": "application/json" };
  return request("/events", { method: "POST", headers, body: JSON.stringify(event) });
}

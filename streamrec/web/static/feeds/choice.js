// Whose feed is shown, by which strategy and in which scope. All live in the URL's fragment.

import { get } from "../lib/api.js";
import { byId, html, setOptions } from "../lib/dom.js";
import { keyedList } from "../lib/list.js";
import { listStrategies } from "./strategies.js";

const SUGGESTIONS = 4;
const SCOPES = { "": "All communities", subscribed: "Subscribed" };
const COMMUNITY = "c/";
const fragment = () => new URLSearchParams(location.hash.slice(1));
const chosenScope = () => fragment().get("scope") ?? "";
let [suggested, strategies, communities] = [[], [], []];

export const chosenUser = () => fragment().get("user") || "";
export const chosenStrategy = () => strategies.find((s) => s === fragment().get("strategy")) ?? "";
export const includesSeen = () => fragment().get("seen") === "true";

/** The strategy and the scope, as a read's parameters. */
export function chosenOptions() {
  const scope = chosenScope();
  const community = scope.startsWith(COMMUNITY) ? scope.slice(COMMUNITY.length) : "";
  return { strategy: chosenStrategy(), community, subscribed: scope === "subscribed" };
}

function fragmentWith(name, value) {
  const fields = fragment();
  fields.set(name, value);
  return `#${fields}`;
}

export function choose(name, value) {
  location.hash = fragmentWith(name, value);
}

function suggestion(user) {
  const button = html("button", {}, user);
  button.onclick = () => choose("user", user);
  const update = () => button.setAttribute("aria-pressed", user === chosenUser());
  return { node: html("li", {}, button), update };
}

const showSuggestions = keyedList(byId("suggestions"), (user) => user, suggestion);

/** Suggestions are only ever added, because the order of active users changes all the time. */
export async function refreshUsers() {
  const users = await get(["users"], { limit: 50 });
  if (document.activeElement !== byId("user")) setOptions(byId("users"), users);
  suggested = [...new Set([...suggested, ...users])].slice(0, SUGGESTIONS);
  if (!fragment().has("user") && users.length) location.replace(fragmentWith("user", users[0]));
  showSuggestions(suggested);
}

export function showScopes(names = communities) {
  communities = names;
  const { community } = chosenOptions();
  const all = [...new Set([...names, community])].filter(Boolean).map((name) => COMMUNITY + name);
  const label = (scope) => SCOPES[scope] ?? scope.slice(COMMUNITY.length);
  setOptions(byId("scope"), [...Object.keys(SCOPES), ...all], label);
  byId("scope").value = community || Object.hasOwn(SCOPES, chosenScope()) ? chosenScope() : "";
}

function show() {
  byId("strategy").value = chosenStrategy();
  byId("user").value = chosenUser();
  byId("seen").checked = includesSeen();
  showScopes();
  showSuggestions(suggested);
}

export async function startChoice() {
  const { paths } = await get(["openapi.json"]);
  const { parameters } = paths["/users/{user_id}/feed"].get;
  strategies = parameters.find(({ name }) => name === "strategy").schema.enum;
  setOptions(byId("strategy"), ["", ...strategies], (name) => name || "As served");
  listStrategies(strategies);
  for (const name of ["strategy", "scope"]) byId(name).onchange = () => choose(name, byId(name).value);
  byId("seen").onchange = () => choose("seen", byId("seen").checked);
  byId("user-form").onsubmit = (event) => {
    event.preventDefault();
    choose("user", byId("user").value);
  };
  addEventListener("hashchange", show);
  show();
}

// Whose feed is shown, and by which strategy. Both live in the URL's fragment.

import { get } from "./api.js";
import { byId, html, setOptions } from "./dom.js";
import { keyedList } from "./list.js";

const SUGGESTIONS = 5;
const fragment = () => new URLSearchParams(location.hash.slice(1));

export const chosenUser = () => fragment().get("user") || "";
export const chosenStrategy = () => byId("strategy").value;

function fragmentWith(name, value) {
  const fields = fragment();
  fields.set(name, value);
  return `#${fields}`;
}

function choose(name, value) {
  location.hash = fragmentWith(name, value);
}

function suggestion(user) {
  const button = html("button", {}, user);
  button.onclick = () => choose("user", user);
  const update = () => button.setAttribute("aria-pressed", user === chosenUser());
  return { node: html("li", {}, button), update };
}

const showSuggestions = keyedList(byId("suggestions"), (user) => user, suggestion);
let suggested = [];

/** Suggestions are only ever added, because the order of active users changes all the time. */
export async function refreshUsers() {
  const users = await get(["users"], { limit: 50 });
  if (document.activeElement !== byId("user")) setOptions(byId("users"), users);
  suggested = [...new Set([...suggested, ...users])].slice(0, SUGGESTIONS);
  if (!chosenUser() && users.length) location.replace(fragmentWith("user", users[0]));
  showSuggestions(suggested);
}

export async function startChoice(defaultStrategy) {
  const { paths } = await get(["openapi.json"]);
  const { parameters } = paths["/users/{user_id}/feed"].get;
  const strategies = parameters.find(({ name }) => name === "strategy").schema.enum;
  setOptions(byId("strategy"), strategies);

  function show() {
    const strategy = fragment().get("strategy");
    byId("strategy").value = strategies.includes(strategy) ? strategy : defaultStrategy;
    byId("user").value = chosenUser();
    showSuggestions(suggested);
  }

  byId("strategy").onchange = () => choose("strategy", chosenStrategy());
  byId("user-form").onsubmit = (event) => {
    event.preventDefault();
    choose("user", byId("user").value);
  };
  addEventListener("hashchange", show);
  show();
}

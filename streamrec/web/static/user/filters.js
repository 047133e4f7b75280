// A user's subscriptions and filters.

import { byId, html, say, setOptions } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { keyedList } from "../lib/list.js";
import { act, acts } from "./acting.js";
import { changePreferences } from "./preferences.js";

const MOST_SHOWN = 200;
const FIELDS = {
  muted_words: "Muted word",
  muted_communities: "Muted community",
  muted_domains: "Muted domain",
  muted_authors: "Muted author",
  muted_labels: "Muted label",
  languages: "Language",
  subscribed_communities: "Subscription",
};

function change(field, value, isWanted) {
  act("The filter", async (user) => {
    let was;
    await changePreferences(user, (current) => {
      was = current[field].includes(value);
      return withValue(current, field, value, isWanted);
    });
    const text = `${isWanted ? "Added" : "Removed"} ${FIELDS[field].toLowerCase()} “${value}”`;
    const undo = () => changePreferences(user, (current) => withValue(current, field, value, was));
    return { text, undo };
  });
}

function withValue(preferences, field, value, isWanted) {
  const others = preferences[field].filter((each) => each !== value);
  return { [field]: isWanted ? [...others, value] : others };
}

function chip([field, value]) {
  const text = `${FIELDS[field]}: ${value}`;
  const button = acts(html("button", { class: "removable", "aria-label": `Remove ${text}` }, text));
  button.onclick = () => change(field, value, false);
  return { node: html("li", {}, button) };
}

const showChips = keyedList(byId("filters"), JSON.stringify, chip);

export function showFilters(preferences) {
  const all = Object.keys(FIELDS).flatMap((field) =>
    (preferences?.[field] ?? []).map((value) => [field, value]),
  );
  const more = all.length > MOST_SHOWN && `The export has ${number(all.length - MOST_SHOWN)} more.`;
  showChips(all.slice(0, MOST_SHOWN));
  say(byId("filters-message"), all.length ? more : "No filters or subscriptions.");
  byId("nsfw").checked = Boolean(preferences?.show_nsfw);
}

export function startFilters() {
  const [kind, value] = [byId("filter-kind"), byId("filter-value")];
  setOptions(kind, Object.keys(FIELDS), (field) => FIELDS[field]);
  byId("filter-form").onsubmit = (event) => {
    event.preventDefault();
    change(kind.value, value.value.trim(), true);
    value.value = "";
  };
  byId("nsfw").onchange = ({ target: { checked } }) =>
    act("The filter", async (user) => {
      await changePreferences(user, () => ({ show_nsfw: checked }));
      return { text: `Adult posts are ${checked ? "shown" : "hidden"}` };
    });
}

// The slider for a community's handicap.

import { get } from "../lib/api.js";
import { byId, html, say, setOptions, setText, tint } from "../lib/dom.js";
import { handicapText } from "../lib/format.js";
import { keyedList } from "../lib/list.js";
import { act, acts } from "../user/acting.js";
import { changePreferences, handicapsIn } from "../user/preferences.js";
import { chosenUser } from "./choice.js";
import { showTimeline } from "./timeline.js";

const REACH_HOURS = 24;
const TIMELINE_POSTS = 5;
const [select, slider, message] = ["community", "handicap", "travel-message"].map(byId);
let shown = { user: "", handicaps: new Map(), posts: [] };

// The slider's unsent moves, and the saves so far. An older read must not undo either.
const unsent = new Map();
const saves = { begun: 0, ended: 0 };

function chip([community]) {
  const button = acts(html("button", { class: "removable", title: "Remove this handicap" }));
  button.onclick = () => move(community, 0);
  const update = ([, hours]) => setText(button, `${community}: ${handicapText(hours)}`);
  return { node: html("li", {}, button), update };
}

const showChips = keyedList(byId("handicaps"), ([community]) => community, chip);

function draw() {
  const hours = shown.handicaps.get(select.value) ?? 0;
  const reach = Math.max(REACH_HOURS, Math.ceil(Math.abs(hours)), Number(slider.max));
  Object.assign(slider, { min: -reach, max: reach, value: hours });
  slider.setAttribute("aria-valuetext", handicapText(hours));
  setText(byId("hours"), handicapText(hours));
  tint(byId("travel"), select.value);
  showTimeline(shown.posts.filter((post) => post.community === select.value), hours, reach);
  showChips([...shown.handicaps].filter(([, each]) => each));
}

/** Of the moves that are made while a save waits its turn, only the last is sent. */
function move(community, hours) {
  const key = JSON.stringify([shown.user, community]);
  const isWaiting = unsent.has(key);
  unsent.set(key, hours);
  shown.handicaps.set(community, hours);
  draw();
  if (isWaiting) return;
  saves.begun += 1;
  act("The handicap", async (user) => {
    const latest = unsent.get(key);
    unsent.delete(key);
    await save(user, community, latest).finally(() => (saves.ended += 1));
    return { text: `${community}: ${handicapText(latest)}` };
  });
}

function save(user, community, hours) {
  return changePreferences(user, (current) => {
    const handicaps = [...handicapsIn(current).set(community, hours)];
    return { handicaps: Object.fromEntries(handicaps.filter(([, each]) => each)) };
  });
}

export function hideHandicaps(why) {
  byId("travel-controls").hidden = true;
  say(message, why);
}

/** Call this before reading preferences. The function that it returns shows what was read. */
export function prepareHandicaps(user) {
  const endedBefore = saves.ended;
  return async (handicaps, communities, first) => {
    const names = [...new Set([...communities, ...handicaps.keys()])].sort();
    if (!user || !names.length) return hideHandicaps("This needs a user, and posts that have a community.");
    const community = [select.value, first].find((name) => names.includes(name)) ?? names[0];
    setOptions(select, names);
    select.value = community;
    const options = { community, strategy: "hot", include_seen: true, peek: true };
    const { items } = await get(["users", user, "feed"], { ...options, limit: TIMELINE_POSTS });
    if (user !== chosenUser()) return;
    const isOutdated = user === shown.user && saves.begun !== endedBefore;
    shown = { user, handicaps: isOutdated ? shown.handicaps : handicaps, posts: items };
    byId("travel-controls").hidden = false;
    say(message);
    draw();
  };
}

export function startHandicap(onChoice) {
  slider.oninput = () => move(select.value, slider.valueAsNumber);
  select.onchange = () => {
    slider.max = REACH_HOURS;
    draw();
    onChoice();
  };
}

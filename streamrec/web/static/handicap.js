// The slider for a community's handicap.

import { get } from "./api.js";
import { byId, html, say, setOptions, setText, tint } from "./dom.js";
import { handicapText } from "./format.js";
import { keyedList } from "./list.js";
import { saveHandicap } from "./preferences.js";
import { showTimeline } from "./timeline.js";

const REACH_HOURS = 24;
const TIMELINE_POSTS = 5;
const [select, slider, message] = ["community", "handicap", "travel-message"].map(byId);
const communities = new Set();
let shown = { user: "", handicaps: new Map(), posts: [] };
let failure = null;
let onSaved = () => {};

// The slider's unsaved moves, and the number of saves so far. An older read must not undo either.
const unsaved = new Map();
let saves = 0;

function chip([community]) {
  const button = html("button", { title: "Remove this handicap" });
  button.onclick = () => move(community, 0);
  const update = ([, hours]) => setText(button, `${community}: ${handicapText(hours)} ×`);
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

/** One save runs at a time. Of the moves made meanwhile, only the last is sent. */
async function move(community, hours) {
  const { user } = shown;
  const key = JSON.stringify([user, community]);
  const isSaving = unsaved.has(key);
  unsaved.set(key, hours);
  shown.handicaps.set(community, hours);
  draw();
  if (isSaving) return;
  let saved;
  try {
    while (saved !== unsaved.get(key)) {
      saved = unsaved.get(key);
      await saveHandicap(user, community, saved);
      saves += 1;
    }
    failure = null;
  } catch (error) {
    failure = new Error(`The handicap was not saved. ${error.message}`);
  }
  unsaved.delete(key);
  say(message, failure);
  onSaved();
}

/** Call this before reading preferences. The function that it returns shows what was read. */
export function prepareHandicaps(user) {
  const savesBefore = saves;
  return async (handicaps, posts) => {
    const names = [...posts.map((post) => post.community), ...handicaps.keys()].filter(Boolean);
    const community = select.value || names[0];
    const isReady = Boolean(user && community);
    byId("travel-controls").hidden = !isReady;
    say(message, isReady ? failure : "This needs a user, and posts that have a community.");
    if (!isReady) return;
    for (const name of names) communities.add(name);
    setOptions(select, [...communities].sort());
    select.value = community;
    const { items } = await get(["hot"], { community, limit: TIMELINE_POSTS });
    const isOutdated = user === shown.user && (unsaved.size || saves !== savesBefore);
    shown = { user, handicaps: isOutdated ? shown.handicaps : handicaps, posts: items };
    draw();
  };
}

export function startHandicap(onChange) {
  onSaved = onChange;
  slider.oninput = () => move(select.value, slider.valueAsNumber);
  select.onchange = () => {
    slider.max = REACH_HOURS;
    draw();
    onChange();
  };
}

// The chosen user's feed beside plain hot, kept current.

import { get } from "./api.js";
import { chosenStrategy, chosenUser } from "./choice.js";
import { isShowingDetails } from "./details.js";
import { byId, say, setText } from "./dom.js";
import { prepareHandicaps, startHandicap } from "./handicap.js";
import { keyedList } from "./list.js";
import { poll } from "./poll.js";
import { postRow } from "./post.js";
import { handicapsIn, readPreferences } from "./preferences.js";
import { startVotes } from "./votes.js";

const ROWS = 10;
const HOT_POSTS_FOR_COMMUNITIES = 50;
const SETTLE_MS = 10_000;
const showFeed = keyedList(byId("feed"), (post) => post.post_id, postRow);
const showHot = keyedList(byId("hot"), (post) => post.post_id, postRow);
let [shownUser, isPaused, actedAt] = ["", false, -Infinity];

async function readFeed(user) {
  if (!user) return { feed: [], handicaps: new Map() };
  const [{ items }, preferences] = await Promise.all([
    get(["users", user, "feed"], { limit: ROWS, strategy: chosenStrategy() }),
    readPreferences(user),
  ]);
  return { feed: items, handicaps: handicapsIn(preferences) };
}

async function readHot() {
  const { items } = await get(["hot"], { limit: HOT_POSTS_FOR_COMMUNITIES });
  showHot(items.slice(0, ROWS).map((post) => ({ ...post, reason: "" })));
  say(byId("hot-message"), !items.length && "No live posts yet. Send some to POST /events.");
  return items;
}

function hotFailed(error) {
  say(byId("hot-message"), error);
  return [];
}

async function refresh() {
  const user = chosenUser();
  // Behind Kafka an accepted event is applied a moment later, so even a paused page reads on.
  const isHeld = isPaused && performance.now() > actedAt + SETTLE_MS;
  if (isHeld || isShowingDetails()) return;
  const showHandicaps = prepareHandicaps(user);
  const [{ feed, handicaps }, hot] = await Promise.all([readFeed(user), readHot().catch(hotFailed)]);
  if (user !== chosenUser() || isShowingDetails()) return;
  const emptiness = user ? "There is nothing left to show this user." : "Type a user's id above.";
  showHeading(user);
  showFeed(feed.map((post) => ({ ...post, handicap: handicaps.get(post.community) })));
  say(byId("feed-message"), !feed.length && emptiness);
  await showHandicaps(handicaps, [...feed, ...hot]);
}

function showHeading(user) {
  shownUser = user;
  setText(byId("feed-heading"), user ? `Feed of ${user}` : "Feed");
}

/** A stale feed is better than none, unless it is another user's. */
function feedFailed(error) {
  say(byId("feed-message"), error);
  if (shownUser === chosenUser()) return;
  showHeading(chosenUser());
  showFeed([]);
  byId("travel-controls").hidden = true;
  say(byId("travel-message"), "This needs the user's feed.");
}

export function startFeeds() {
  const hurry = poll(refresh, 2, feedFailed);

  function onChange() {
    actedAt = performance.now();
    hurry();
  }

  startVotes(onChange);
  startHandicap(onChange);
  addEventListener("hashchange", onChange);
  byId("pause").onclick = () => {
    [isPaused, actedAt] = [!isPaused, -Infinity];
    setText(byId("pause"), isPaused ? "Resume" : "Pause");
    hurry();
  };
}

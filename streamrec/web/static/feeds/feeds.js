// The chosen user's feed beside plain hot, kept current.

import { get } from "../lib/api.js";
import { byId, say, setText } from "../lib/dom.js";
import { keyedList } from "../lib/list.js";
import { poll } from "../lib/poll.js";
import { latestStatus } from "../site/status.js";
import { onActed } from "../user/acting.js";
import { showFilters } from "../user/filters.js";
import { handicapsIn, readPreferences } from "../user/preferences.js";
import { readVotes } from "../user/votes.js";
import { chosenOptions, chosenStrategy, chosenUser, includesSeen, showScopes } from "./choice.js";
import { isShowingDetails } from "./details.js";
import { hideHandicaps, prepareHandicaps, startHandicap } from "./handicap.js";
import { postRow } from "./post.js";
import { showRanking } from "./strategies.js";

const ROWS = 10;
const [SETTLE_MS, COMMUNITIES_MS] = [10_000, 15_000];
const showFeed = keyedList(byId("feed"), (post) => post.post_id, postRow);
const showHot = keyedList(byId("hot"), (post) => post.post_id, postRow);
let [shownUser, isPaused, actedAt] = ["", false, -Infinity];
let shownHot = [];
let communities = { names: [], at: -Infinity };

/** Looking does not count the user as active. */
function readFeed(user) {
  const options = { ...chosenOptions(), include_seen: includesSeen(), limit: ROWS, peek: true };
  return get(user ? ["users", user, "feed"] : ["feed"], options);
}

async function readHot() {
  try {
    const { community } = chosenOptions();
    const { items } = await get(["hot"], { community, limit: ROWS });
    const none = community ? "It has no public live posts." : "No live posts yet. Send some to POST /events.";
    say(byId("hot-message"), !items.length && none);
    return items.map((post) => ({ ...post, reason: "" }));
  } catch (error) {
    say(byId("hot-message"), error);
    return shownHot;
  }
}

/** They are a scan of all posts, so they are read less often than the lists. */
async function readCommunities(user) {
  if (performance.now() > communities.at + COMMUNITIES_MS || !communities.names.length) {
    const names = Object.keys(await get(["communities"], { user_id: user }));
    communities = { names, at: performance.now() };
  }
  return communities.names;
}

async function refresh() {
  const [user, choice] = [chosenUser(), location.hash];
  // Behind Kafka an accepted event is applied a moment later, so even a paused page reads on.
  const isHeld = isPaused && performance.now() > actedAt + SETTLE_MS;
  if (isHeld || isShowingDetails()) return;
  const showHandicaps = prepareHandicaps(user);
  const reads = [readFeed(user), user ? readPreferences(user) : null, readCommunities(user)];
  const [hot, [outcome]] = await Promise.all([readHot(), Promise.allSettled([Promise.all(reads)])]);
  if (outcome.reason) {
    showHot((shownHot = hot)); // it may be only this user's shard that is down
    throw outcome.reason;
  }
  const [page, preferences, names] = outcome.value;
  const votes = await readVotes(user, [...page.items, ...hot].map((post) => post.post_id));
  if (choice !== location.hash) communities.at = -Infinity;
  if (choice !== location.hash || isShowingDetails()) return;
  const handicaps = handicapsIn(preferences);
  const voted = (post) => ({ ...post, vote: votes.get(post.post_id).value });
  showHeading(user);
  showRanking(chosenStrategy(), latestStatus().strategy, page);
  showFeed(page.items.map((post) => ({ ...voted(post), handicap: handicaps.get(post.community) })));
  showHot((shownHot = hot.map(voted)));
  say(byId("feed-message"), !page.items.length && emptiness(page, preferences));
  showFilters(preferences);
  showScopes(names);
  await showHandicaps(handicaps, names, page.items[0]?.community);
}

function emptiness({ arm }, preferences) {
  if (arm === "site") return "Under this arm the site shows its own list. Choose a strategy.";
  const lacksScope = chosenOptions().subscribed && !preferences?.subscribed_communities.length;
  return lacksScope ? "They subscribe to no community." : "There is nothing left to show here.";
}

function showHeading(user) {
  shownUser = user;
  setText(byId("feed-heading"), user ? `Feed of ${user}` : "A visitor's feed");
}

/** A stale feed is better than none, unless it is another user's. */
function dropOthersFeed() {
  if (shownUser === chosenUser()) return;
  showHeading(chosenUser());
  showFeed([]);
  showFilters(null);
  hideHandicaps("This needs the user's feed.");
  say(byId("feed-message"), "Loading…");
}

export function startFeeds() {
  const hurry = poll(refresh, 2, (error) => say(byId("feed-message"), error));

  function onChange() {
    actedAt = performance.now();
    hurry();
  }

  onActed(onChange);
  startHandicap(onChange);
  addEventListener("hashchange", () => {
    communities.at = -Infinity;
    dropOthersFeed();
    onChange();
  });
  byId("pause").onclick = () => {
    [isPaused, actedAt] = [!isPaused, -Infinity];
    setText(byId("pause"), isPaused ? "Resume" : "Pause");
    hurry();
  };
}

// Posts on a time axis: when each was posted, and where its votes and the handicap have taken it.

import { now } from "./clock.js";
import { byId, html, setText } from "./dom.js";
import { relative } from "./format.js";
import { keyedList } from "./list.js";

// The hot formula's constants, as in ranking/hot.py. They turn a hot score into a time.
const EPOCH = 1_134_028_003;
const SECONDS_PER_POINT = 45_000;

function journeyRow() {
  const [title, moment] = [html("bdi"), html("span")];
  const marks = ["journey", "posted", "ranked"].map((name) => html("i", { class: name }));
  const track = html("div", { class: "track" }, ...marks);

  function update({ post, ranksAsHours, places }) {
    setText(title, post.title);
    setText(moment, relative(ranksAsHours * 3_600));
    for (const [name, place] of Object.entries(places)) track.style.setProperty(`--${name}`, place);
  }

  return { node: html("li", {}, html("div", { class: "row" }, title, moment), track), update };
}

const showJourneys = keyedList(byId("timeline"), ({ post }) => post.post_id, journeyRow);

/** The axis leaves room for `reachHours` each way, so that it stays still under the slider. */
export function showTimeline(hotPosts, handicapHours, reachHours) {
  const fromNow = (seconds) => (seconds - now()) / 3_600;
  const posted = hotPosts.map((post) => fromNow(post.created_at));
  const voted = hotPosts.map((post) => fromNow(EPOCH + post.score * SECONDS_PER_POINT));
  const first = Math.min(0, ...posted, ...voted.map((hours) => hours - reachHours));
  const last = Math.max(0, ...voted.map((hours) => hours + reachHours));
  const place = (hours) => `${(100 * (hours - first)) / (last - first)}%`;
  showJourneys(
    hotPosts.map((post, i) => {
      const ranksAsHours = voted[i] - handicapHours;
      const places = { now: place(0), posted: place(posted[i]), ranked: place(ranksAsHours) };
      return { post, ranksAsHours, places };
    }),
  );
}

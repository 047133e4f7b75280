// Posts on a time axis: when each was posted, and where its votes and the handicap have taken it.

import { now } from "../lib/clock.js";
import { byId, html, setText } from "../lib/dom.js";
import { relative } from "../lib/format.js";
import { keyedList } from "../lib/list.js";

const SECONDS_PER_POINT = 45_000; // of the hot formula, as in ranking/hot.py

/** When a post with no votes would have to be made to rank the same, in seconds from now. */
export function ranksAs({ created_at: created, net_score: net }, handicapHours) {
  const points = Math.sign(net) * Math.log10(Math.max(Math.abs(net), 1));
  return created + points * SECONDS_PER_POINT - handicapHours * 3_600 - now();
}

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
  const posted = hotPosts.map((post) => (post.created_at - now()) / 3_600);
  const voted = hotPosts.map((post) => ranksAs(post, 0) / 3_600);
  const first = Math.min(0, ...posted, ...voted.map((hours) => hours - reachHours));
  const last = Math.max(0, ...voted.map((hours) => hours + reachHours));
  const place = (hours) => `${(100 * (hours - first)) / (last - first)}%`;
  showJourneys(
    hotPosts.map((post, i) => {
      const ranksAsHours = ranksAs(post, handicapHours) / 3_600;
      const places = { now: place(0), posted: place(posted[i]), ranked: place(ranksAsHours) };
      return { post, ranksAsHours, places };
    }),
  );
}

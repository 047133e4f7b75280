// Whether the chosen user is known, their history and their tastes.

import { chosenUser } from "../feeds/choice.js";
import { titleButton } from "../feeds/details.js";
import { get } from "../lib/api.js";
import { barPlot } from "../lib/bars.js";
import { now } from "../lib/clock.js";
import { byId, html, say, setText, whenChanged } from "../lib/dom.js";
import { count, relative } from "../lib/format.js";
import { keyedList } from "../lib/list.js";
import { poll } from "../lib/poll.js";
import { acts, onActed } from "./acting.js";
import { undoInteraction, undoVote } from "./votes.js";

const [FIRST_ROWS, MOST_ROWS] = [25, 1_000];
const KINDS = {
  upvote: "Upvoted",
  downvote: "Downvoted",
  post: "Wrote",
  click: "Opened",
  comment: "Commented",
  save: "Saved",
  share: "Shared",
  less: "Asked for less",
};
const STANDINGS = {
  earned: "Their votes have earned a standing.",
  suspected: "They are in a suspected ring.",
};
let [rows, shownUser] = [FIRST_ROWS, ""];

function deedRow(first) {
  const title = first.title === null ? null : titleButton(first);
  const name = title?.node ?? html("span", { class: "title" }, `${first.post_id} (not available)`);
  const [when, undo] = [html("span"), acts(html("button", { class: "quiet" }, "Undo"))];
  const meta = html("p", { class: "meta" }, html("b", { class: `did-${first.kind}` }, KINDS[first.kind]), when);
  undo.hidden = first.kind === "post";

  function update(deed) {
    title?.update(deed);
    const age = deed.timestamp ? relative(deed.timestamp - now()) : "time unknown";
    setText(when, [age, deed.community].filter(Boolean).join(" · "));
    undo.setAttribute("aria-label", `Undo: ${KINDS[deed.kind]} ${deed.title ?? deed.post_id}`);
    undo.onclick = () => (deed.kind.endsWith("vote") ? undoVote(deed) : undoInteraction(deed));
  }

  return { node: html("li", { class: "row" }, html("div", {}, name, meta), undo), update };
}

const keyOf = ({ kind, post_id: id, title }) => JSON.stringify([kind, id, title === null]);
const showHistory = keyedList(byId("history"), keyOf, deedRow);

const showTastes = whenChanged((tastes) => {
  const bars = (counts) => barPlot(Object.entries(counts), String);
  const parts = [
    ["Communities", Object.keys(tastes?.communities ?? {}).length && bars(tastes.communities)],
    ["Domains", Object.keys(tastes?.domains ?? {}).length && bars(tastes.domains)],
    ["Words", tastes?.words.length && html("p", {}, tastes.words.join(" · "))],
  ].filter(([, content]) => content);
  byId("tastes").replaceChildren(...parts.flatMap(([name, node]) => [html("h4", {}, name), node]));
});

function noteOn(user, profile) {
  if (!profile) return "";
  if (profile.is_suspended) return "This user is suspended: their posts and votes count for nothing.";
  const unknown = `No user with the id “${user}” is known. This is what a new user would see.`;
  return !profile.is_known && unknown;
}

function show(user, profile) {
  const { history = [], actions = 0, tastes, taste_reset_at: resetAt, standing } = profile ?? {};
  const none = user ? "No votes or other actions yet." : "A visitor has no history.";
  const basis = tastes?.likes ? `From their latest ${count(tastes.likes, "like")}.` : "No likes yet.";
  const reset = resetAt && `Reset ${relative(resetAt - now())}.`;
  shownUser = user;
  say(byId("user-note"), noteOn(user, profile));
  showHistory(history);
  say(byId("history-message"), !history.length && none);
  setText(byId("history-count"), `${count(actions, "action")}, newest first.`);
  byId("more-history").hidden = history.length >= Math.min(actions, MOST_ROWS);
  setText(byId("tastes-basis"), [basis, reset, STANDINGS[standing]].filter(Boolean).join(" "));
  showTastes(tastes);
}

async function refresh() {
  const user = chosenUser();
  const profile = user ? await get(["users", user, "profile"], { limit: rows }) : null;
  if (user === chosenUser()) show(user, profile);
}

export function startProfile() {
  const hurry = poll(refresh, 2, (error) => say(byId("history-message"), error));
  onActed(hurry);
  addEventListener("hashchange", () => {
    if (shownUser === chosenUser()) return;
    rows = FIRST_ROWS;
    show(chosenUser(), null);
    say(byId("history-message"), "Loading…");
    hurry();
  });
  byId("more-history").onclick = () => {
    rows = Math.min(4 * rows, MOST_ROWS);
    byId("history").focus({ preventScroll: true });
    hurry();
  };
}

// Suspected rings of accounts. Each member leads to their history.

import { choose } from "../feeds/choice.js";
import { byId, html, say, setText } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { keyedList } from "../lib/list.js";

const MEMBERS_SHOWN = 50;

function member(user) {
  const button = html("button", {}, user);
  button.onclick = () => {
    choose("user", user);
    byId("history-heading").focus();
  };
  return { node: html("li", {}, button) };
}

function ringRow({ name }) {
  const [size, list] = [html("b"), html("ul", { class: "chips" })];
  const habit = name.startsWith("mutual") ? "They lift their own posts." : "They vote as a bloc.";
  const showMembers = keyedList(list, (user) => user, member);

  function update(ring) {
    setText(size, count(ring.size, "account"));
    showMembers(ring.user_ids.slice(0, MEMBERS_SHOWN));
  }

  const parts = [html("summary", {}, name, " ", size), html("p", {}, habit), list];
  return { node: html("li", {}, html("details", {}, ...parts)), update };
}

const listRings = keyedList(byId("rings"), ({ name }) => name, ringRow);

export function showRings({ suspected_rings: rings }) {
  listRings(rings);
  say(byId("rings-message"), !rings.length && "None is suspected.");
}

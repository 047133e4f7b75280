// Events that changed nothing: rejected ones by cause with examples, waiting votes and old events.

import { now } from "../lib/clock.js";
import { byId, html, say, setFigures, setText, whenChanged } from "../lib/dom.js";
import { number, relative } from "../lib/format.js";
import { keyedList } from "../lib/list.js";

function exampleRow({ at, source, reason, event }) {
  const meta = html("p", { class: "meta" });
  const node = html("li", {}, html("p", {}, reason), html("code", {}, event), meta);
  return { node, update: () => setText(meta, `${source} · ${relative(at - now())}`) };
}

function causeRow({ cause }) {
  const [total, list, none] = [html("b"), html("ul"), html("p", { class: "meta" })];
  const showExamples = keyedList(list, JSON.stringify, exampleRow);

  function update({ count, examples }) {
    setText(total, number(count));
    showExamples(examples);
    say(none, !examples.length && "No example is kept. They last a day, or until any erasure.");
  }

  const summary = html("summary", {}, cause, " ", total);
  return { node: html("li", {}, html("details", {}, summary, list, none)), update };
}

const showCauses = keyedList(byId("rejections"), ({ cause }) => cause, causeRow);
const showFigures = whenChanged((figures) => setFigures(byId("unapplied"), figures));

export function showRejections(status) {
  const ignored = Object.entries(status.ignored_fields).map(([name, kind]) => `${name} of ${kind}`);
  showFigures({
    Rejected: number(status.rejected),
    "Waiting for their post": number(status.pending_votes),
    "Too old": number(status.too_old),
    ...(status.pending_dropped && { "Gave up waiting": number(status.pending_dropped) }),
  });
  showCauses(status.rejections);
  say(byId("ignored"), ignored.length > 0 && `Unknown fields were ignored: ${ignored.join(", ")}.`);
}

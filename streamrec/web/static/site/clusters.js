// The title clusters, with their top words and best posts.

import { isShowingDetails, titleButton } from "../feeds/details.js";
import { get } from "../lib/api.js";
import { byId, html, say, setText, tint } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { keyedList } from "../lib/list.js";
import { poll } from "../lib/poll.js";

const FEW = 6;
const [filter, toggle, message] = ["cluster-filter", "all-clusters", "clusters-message"].map(byId);
let [clusters, word, showsAll] = [[], "", false];

function exampleRow(post) {
  const { node, update } = titleButton(post);
  return { node: html("li", {}, node), update };
}

function clusterCard() {
  const [heading, size, rest, examples] = ["h3", "span", "p", "ul"].map((tag) => html(tag));
  const top = html("div", { class: "row" }, heading, size);
  const node = html("li", { class: "card cluster" }, top, rest, examples);
  const showExamples = keyedList(examples, (post) => post.post_id, exampleRow);

  function update(cluster) {
    setText(heading, cluster.words.slice(0, 3).join(" · ") || `Cluster ${cluster.cluster}`);
    setText(rest, cluster.words.slice(3).join(" · "));
    setText(size, (word ? `${number(cluster.matches)} of ` : "") + count(cluster.size, "post"));
    tint(node, cluster.examples[0]?.community ?? "");
    showExamples(cluster.examples);
  }

  return { node, update };
}

const showClusters = keyedList(byId("clusters"), ({ cluster }) => cluster, clusterCard);

function draw() {
  const emptiness = word
    ? "No public live post in a cluster has that word in its title."
    : "No clusters yet. They appear once a worker has trained on enough titles.";
  showClusters(showsAll ? clusters : clusters.slice(0, FEW));
  say(message, !clusters.length && emptiness);
  toggle.hidden = clusters.length <= FEW;
  setText(toggle, showsAll ? "Show the largest only" : `Show all ${number(clusters.length)}`);
}

async function refresh() {
  const wanted = filter.value.trim();
  [clusters, word] = [await get(["clusters"], { word: wanted }), wanted];
  if (!isShowingDetails()) draw();
}

export function startClusters() {
  filter.oninput = poll(refresh, 15, (error) => say(message, error));
  toggle.onclick = () => {
    showsAll = !showsAll;
    draw();
  };
}

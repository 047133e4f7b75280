// The title clusters, with their top words and best posts.

import { get } from "./api.js";
import { isShowingDetails, titleButton } from "./details.js";
import { byId, html, say, setText, tint } from "./dom.js";
import { number } from "./format.js";
import { keyedList } from "./list.js";
import { poll } from "./poll.js";

const FEW = 6;
const [filter, toggle, message] = ["cluster-filter", "all-clusters", "clusters-message"].map(byId);
let [clusters, showsAll] = [[], false];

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
    setText(size, `${number(cluster.size)} ${cluster.size === 1 ? "post" : "posts"}`);
    tint(node, cluster.examples[0]?.community ?? "");
    showExamples(cluster.examples);
  }

  return { node, update };
}

const showClusters = keyedList(byId("clusters"), ({ cluster }) => cluster, clusterCard);

function draw() {
  const wanted = filter.value.trim().toLowerCase();
  const found = clusters.filter(({ words }) => words.join(" ").includes(wanted));
  const emptiness = clusters.length
    ? "No cluster has that among its top words."
    : "No clusters yet. They appear once a worker has trained on enough titles.";
  showClusters(showsAll ? found : found.slice(0, FEW));
  say(message, !found.length && emptiness);
  toggle.hidden = found.length <= FEW;
  setText(toggle, showsAll ? "Show the largest only" : `Show all ${number(found.length)}`);
}

async function refresh() {
  clusters = await get(["clusters"]);
  if (!isShowingDetails()) draw();
}

export function startClusters() {
  filter.oninput = draw;
  toggle.onclick = () => {
    showsAll = !showsAll;
    draw();
  };
  poll(refresh, 15, (error) => say(message, error));
}

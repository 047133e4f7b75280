// The line under a title: the community, the link and the age.

import { now } from "../lib/clock.js";
import { html, setText, tint } from "../lib/dom.js";
import { relative } from "../lib/format.js";

function webAddress(url) {
  const address = URL.canParse(url ?? "") ? new URL(url) : null;
  return ["http:", "https:"].includes(address?.protocol) ? address : null;
}

export function sourceLine() {
  const community = html("bdi", { class: "community" });
  const link = html("a", { target: "_blank", rel: "noopener noreferrer" });
  const age = html("span");

  function update(post) {
    const address = webAddress(post.url);
    setText(community, post.community ?? "");
    tint(community, post.community ?? "");
    setText(link, address?.hostname ?? post.domain ?? "");
    if (address) link.href = address.href;
    else link.removeAttribute("href");
    setText(age, relative(post.created_at - now()));
  }

  return { nodes: [community, link, age], update };
}

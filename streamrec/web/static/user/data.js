// Exporting a user's data, and resetting their tastes.

import { chosenUser } from "../feeds/choice.js";
import { get, send } from "../lib/api.js";
import { stamp } from "../lib/clock.js";
import { byId, html, say, setText } from "../lib/dom.js";
import { act } from "./acting.js";

async function download() {
  const user = chosenUser();
  if (!user) throw new Error("A visitor has no data. Choose a user.");
  const text = JSON.stringify(await get(["users", user, "export"]), null, 2);
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  html("a", { href, download: `streamrec-${user}.json` }).click();
  URL.revokeObjectURL(href);
}

function reset() {
  act("The reset", async (user) => {
    await send({ type: "taste_reset", user_id: user, timestamp: stamp() });
    return { text: "Their tastes were reset" };
  });
}

export function startData() {
  const [prompt, message] = [byId("reset-prompt"), byId("data-message")];
  byId("export").onclick = () => download().then(() => say(message), (error) => say(message, error));
  byId("reset").onclick = () => {
    setText(byId("reset-heading"), `Reset the tastes of ${chosenUser()}?`);
    prompt.showModal();
  };
  byId("confirm-reset").onclick = reset;
  addEventListener("hashchange", () => {
    prompt.close();
    say(message);
  });
}

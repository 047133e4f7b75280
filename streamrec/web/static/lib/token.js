// The bearer token, which is kept for this tab only.

import { byId, say } from "./dom.js";

const KEY = "streamrec-token";
let asking = null;

export const storedToken = () => sessionStorage.getItem(KEY);

/** Resolves once the user has given a token. Requests refused together share one prompt. */
export function askForToken() {
  asking ??= new Promise((resolve) => {
    const [dialog, form] = [byId("token-prompt"), byId("token-form")];
    say(byId("token-message"), storedToken() && new Error("The server refused that token."));
    sessionStorage.removeItem(KEY);
    dialog.onclose = () => asking && !dialog.open && dialog.showModal();
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem(KEY, byId("token").value.trim());
      form.reset();
      asking = null;
      dialog.close();
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}

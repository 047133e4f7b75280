// Starts the page. The panels wait for the first status, which brings the server's clock.

import { refreshUsers, startChoice } from "./choice.js";
import { startClusters } from "./clusters.js";
import { byId } from "./dom.js";
import { startEvaluations } from "./evaluations.js";
import { startExperiment } from "./experiment.js";
import { startFeeds } from "./feeds.js";
import { poll } from "./poll.js";
import { refreshStatus, statusFailed } from "./status.js";

let hasStarted = false;

async function refresh() {
  const { strategy } = await refreshStatus();
  if (hasStarted) return;
  await startChoice(strategy);
  hasStarted = true;
  poll(refreshUsers, 10, statusFailed);
  startFeeds();
  startExperiment();
  startEvaluations();
  startClusters();
}

// These are not links, because the fragment holds the chosen user.
for (const button of document.querySelectorAll("[data-jump]")) {
  button.onclick = () => {
    byId(button.dataset.jump).focus();
    byId(button.dataset.jump).scrollIntoView();
  };
}

poll(refresh, 2, statusFailed);

// Starts the page. The panels wait for the first status, which brings the server's clock.

import { refreshUsers, startChoice } from "./feeds/choice.js";
import { startDetails } from "./feeds/details.js";
import { startFeeds } from "./feeds/feeds.js";
import { byId } from "./lib/dom.js";
import { poll } from "./lib/poll.js";
import { startClusters } from "./site/clusters.js";
import { startEvaluations } from "./site/evaluations.js";
import { startExperiment } from "./site/experiment.js";
import { showModels } from "./site/models.js";
import { showProcesses } from "./site/processes.js";
import { showRejections } from "./site/rejections.js";
import { showRings } from "./site/rings.js";
import { refreshStatus, statusFailed } from "./site/status.js";
import { startActing } from "./user/acting.js";
import { startData } from "./user/data.js";
import { startFilters } from "./user/filters.js";
import { startProfile } from "./user/profile.js";

let hasStarted = false;

async function refresh() {
  const status = await refreshStatus();
  for (const show of [showRejections, showProcesses, showModels, showRings]) show(status);
  if (hasStarted) return;
  await startChoice();
  hasStarted = true;
  poll(refreshUsers, 10, statusFailed);
  startActing();
  startDetails();
  startFeeds();
  startProfile();
  startFilters();
  startData();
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

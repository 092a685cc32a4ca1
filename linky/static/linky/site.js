import { COPY_BUTTON_SELECTOR, copyToClipboard } from "./clipboard.js";
import { registerFormHandlers } from "./forms.js";
import { pollJobs } from "./job-polling.js";
import { showPendingNotice } from "./notices.js";
import { saveSvg } from "./svg.js";
import { registerTableHandlers } from "./tables.js";

registerFormHandlers();
registerTableHandlers();
showPendingNotice();
pollJobs();

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-save-svg]")) {
    const figure = target.closest("[data-chart]");
    saveSvg(figure.querySelector("svg"), figure.dataset.chart, figure.dataset.legend);
  }
  if (target.matches(COPY_BUTTON_SELECTOR)) copyToClipboard(target);
});
// A page restored from the back/forward cache would show stale busy forms and finished jobs.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

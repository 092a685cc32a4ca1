/** Polls running jobs and updates the page when one finishes, without resetting form input. */
import { ApiError, getJson } from "./api.js";
import { preserveFocus } from "./dom.js";

let latestRequestId = 0;

/** Replaces each [data-live] region with its current version from the server. */
export async function refreshLiveRegions() {
  const requestId = ++latestRequestId;
  const response = await fetch(location.href).catch(() => {
    throw new ApiError(0);
  });
  if (!response.ok || response.redirected) return location.reload();
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (requestId !== latestRequestId) return;
  const getSummaryKey = (summary) => summary.textContent.replace(/\d+/g, "");
  const openKeys = new Set([...document.querySelectorAll("[data-live] details[open] > summary")].map(getSummaryKey));
  for (const summary of page.querySelectorAll("details > summary")) summary.parentElement.open ||= openKeys.has(getSummaryKey(summary));
  preserveFocus(() => {
    for (const region of document.querySelectorAll("[data-live]")) region.replaceWith(page.getElementById(region.id) ?? "");
  });
  document.dispatchEvent(new Event("refreshed"));
}

/** Updates a job's progress `card`, and returns whether the job has finished or is no longer accessible. */
async function pollJob(card) {
  try {
    const job = await getJson(card.dataset.job);
    // The card of a series also counts the jobs that have finished.
    const { finishedCount = 0, totalCount = 1 } = card.dataset;
    if (job.progress) card.querySelector("progress").value = (Number(finishedCount) + job.progress) / totalCount;
    card.querySelector(".activity").textContent = job.activity || (job.started ? "Starting" : "Waiting for a worker");
    return Boolean(job.finished);
  } catch (error) {
    if (error.status >= 400 && error.status < 500) return true;
    card.querySelector(".activity").textContent = "Linky is not responding. This page keeps trying.";
    return false;
  }
}

export async function pollJobs() {
  try {
    const finishedFlags = await Promise.all([...document.querySelectorAll("[data-job]")].slice(0, 8).map(pollJob));
    if (finishedFlags.includes(true)) await refreshLiveRegions();
  } finally {
    setTimeout(pollJobs, 350);
  }
}

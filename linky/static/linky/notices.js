/** Displays the outcome of an action at the bottom of the window, until it is dismissed or replaced. */
import { createElement, setChildren } from "./dom.js";

const PENDING_NOTICE_KEY = "notice";

export function showNotice(content) {
  const container = document.getElementById("notice") ?? document.body.appendChild(createElement("div", { id: "notice", role: "status" }));
  const dismissButton = createElement("button", { type: "button", "aria-label": "Close the notice", onclick: () => container.remove() }, "×");
  setChildren(container, createElement("div", {}, content), dismissButton);
}

/** Stores `text`, which the next page of this browser tab displays. */
export const deferNotice = (text) => sessionStorage.setItem(PENDING_NOTICE_KEY, text);

export function showPendingNotice() {
  const text = sessionStorage.getItem(PENDING_NOTICE_KEY);
  sessionStorage.removeItem(PENDING_NOTICE_KEY);
  if (text) showNotice(text);
}

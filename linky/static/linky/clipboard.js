/** Handles copy buttons: data-copy-from (the text at a URL), data-copy-field (the adjacent input) and data-copy-url (the page's URL). */
import { ApiError } from "./api.js";
import { renderError } from "./dom.js";
import { showNotice } from "./notices.js";

export const COPY_BUTTON_SELECTOR = "[data-copy-from], [data-copy-field], [data-copy-url]";

async function getTextToCopy(button) {
  if ("copyUrl" in button.dataset) return location.href;
  if ("copyField" in button.dataset) return button.parentElement.querySelector("input").value;
  const response = await fetch(button.dataset.copyFrom);
  if (!response.ok) throw new ApiError(response.status, await response.json().catch(() => null));
  return response.text();
}

export async function copyToClipboard(button) {
  button.dataset.label ??= button.textContent;
  button.setAttribute("aria-busy", "true");
  // The content is a promise, since Safari allows a clipboard write only synchronously within the click handler.
  const content = getTextToCopy(button).then((text) => new Blob([text], { type: "text/plain" }));
  try {
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": content })]);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Not copied";
    showNotice(await content.then(() => "The browser did not allow access to the clipboard.", renderError));
  }
  button.removeAttribute("aria-busy");
  setTimeout(() => (button.textContent = button.dataset.label), 2000);
}

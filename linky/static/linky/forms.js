/**
 * Submits each form with data-api to the REST API. Optional attributes: data-method; data-confirm (a confirmation prompt, in which {NAME} is a field's value);
 * data-then (a redirect URL, in which {id} is the response's id); data-reveal (a response field to display once); data-keep (do not reset the form).
 * data-notice is displayed on success, unless the response has a `detail`. A field with data-header-of is one entry of `columns`,
 * and a textarea with data-assignments holds `parameters` as lines of NAME = VALUE. One with data-grid holds `grid` as lines of NAME = VALUE, VALUE.
 * A button's formaction overrides the URL. A <details> opens when the selected file's name matches its data-open-for pattern.
 */
import { sendRequest } from "./api.js";
import { createElement, renderError } from "./dom.js";
import { refreshLiveRegions } from "./job-polling.js";
import { deferNotice, showNotice } from "./notices.js";

function parseAssignment(line, convertValue) {
  const [, name, value] = line.match(/^\s*([^=:]*[^=:\s])\s*[=:]\s*(.*?)\s*$/) ?? [];
  if (!name) throw new Error(`Each line of the parameters must have the form name = value, got “${line}”.`);
  return [name, convertValue(value)];
}

function parseValue(value) {
  // A number is converted only if no digit is lost, so that 007 and long ids stay text.
  if (/^-?(0|[1-9]\d{0,14})(\.\d+)?(e[-+]?\d{1,2})?$/i.test(value)) return Number(value);
  return /^(true|false)$/i.test(value) ? value.toLowerCase() === "true" : value;
}

/** Sets the field `name` to the JSON object of the assignments in `textarea`, if it has any. */
function setAssignments(formData, name, textarea, convertValue) {
  const lines = textarea?.value.split("\n").filter((line) => line.trim());
  if (lines?.length) formData.set(name, JSON.stringify(Object.fromEntries(lines.map((line) => parseAssignment(line, convertValue)))));
}

function buildFormData(form) {
  const formData = new FormData(form);
  const inputs = [...form.querySelectorAll("[data-parameter]")];
  const getInputValue = (input) => ({ checkbox: input.checked, number: input.valueAsNumber })[input.type] ?? input.value;
  const parameters = Object.fromEntries(inputs.map((input) => [input.dataset.parameter, getInputValue(input)]));
  if (inputs.length) formData.set("parameters", JSON.stringify(parameters));
  setAssignments(formData, "parameters", form.querySelector("[data-assignments]"), parseValue);
  setAssignments(formData, "grid", form.querySelector("[data-grid]"), (text) => text.split(/\s*,\s*/).map(parseValue));
  if (formData.get("parameters")?.trim() === "") formData.delete("parameters");
  const columns = [...form.querySelectorAll("[data-header-of]")].filter(({ value }) => value).map(({ dataset, value }) => [dataset.headerOf, value]);
  if (columns.length) formData.set("columns", JSON.stringify(Object.fromEntries(columns)));
  return formData;
}

function fillPlaceholders(template, values) {
  return template.replace(/\{(\w+)\}/g, (placeholder, name) => (Object.hasOwn(values, name) ? values[name] : placeholder));
}

async function submitForm(form, url, button) {
  const { method = "POST", then: redirectUrl, reveal } = form.dataset;
  const abortController = new AbortController();
  const progressBar = createElement("progress", { value: 0, "aria-label": "Upload" });
  const cancelButton = createElement("button", { type: "button", onclick: () => abortController.abort() }, "Cancel");
  const uploadStatus = createElement("div", { class: "job" }, createElement("div", {}, "Uploading", progressBar), cancelButton);
  form.querySelector(".error")?.remove();
  if (form.elements.file) form.append(uploadStatus);
  form.setAttribute("aria-busy", "true");
  button?.setAttribute("aria-busy", "true");
  let isNavigating = false;
  try {
    const onProgress = (fraction) => (progressBar.value = fraction);
    const response = await sendRequest(method, url, buildFormData(form), { onProgress, signal: abortController.signal });
    isNavigating = redirectUrl !== undefined;
    const notice = response?.detail ?? form.dataset.notice;
    if (notice) (isNavigating ? deferNotice : showNotice)(notice);
    if (isNavigating) return redirectUrl ? location.assign(redirectUrl.replace("{id}", response?.id)) : location.reload();
    // A revealed secret stays beside the settings that it was created with.
    if (method === "POST" && !reveal && !("keep" in form.dataset)) form.reset();
    if (reveal) {
      const field = form.querySelector(".revealed input");
      field.value = response[reveal];
      const hint = form.querySelector("[data-hint]");
      hint.textContent = fillPlaceholders(hint.dataset.hint, response);
      for (const placeholder of document.querySelectorAll("[data-revealed]")) placeholder.textContent = field.value;
      field.closest(".revealed").hidden = false;
      field.select();
    }
    await refreshLiveRegions();
    document.querySelector("[data-job]")?.scrollIntoView({ block: "nearest" });
  } catch (error) {
    if (!abortController.signal.aborted) form.append(renderError(error));
  } finally {
    uploadStatus.remove();
    if (!isNavigating) for (const node of [form, button]) node?.removeAttribute("aria-busy");
  }
}

export function registerFormHandlers() {
  document.addEventListener("submit", (event) => {
    const form = event.target;
    const url = event.submitter?.getAttribute("formaction") ?? form.dataset.api;
    if (!url) return;
    event.preventDefault();
    // aria-busy prevents double submission. Disabling the button would remove the keyboard focus.
    if (form.hasAttribute("aria-busy")) return;
    const question = fillPlaceholders(form.dataset.confirm ?? "", Object.fromEntries(new FormData(form)));
    if (!question || confirm(question)) submitForm(form, url, event.submitter);
  });
  document.addEventListener("input", ({ target }) => {
    if (target.dataset.insteadOf) target.form.elements[target.dataset.insteadOf].value = "";
  });
  document.addEventListener("change", ({ target }) => {
    if (target.form?.matches("[data-submit-on-change]")) target.form.requestSubmit();
    for (const details of target.files?.length ? target.form.querySelectorAll("[data-open-for]") : []) {
      details.open ||= new RegExp(details.dataset.openFor, "i").test(target.files[0].name);
    }
    const nameInput = target.files?.length && target === target.form.querySelector("[type=file]") && target.form.elements.name;
    if (nameInput && (!nameInput.value || nameInput.value === nameInput.dataset.suggested)) {
      nameInput.value = nameInput.dataset.suggested = target.files[0].name.replace(/\.\w+(\.gz)?$/, "");
    }
  });
}

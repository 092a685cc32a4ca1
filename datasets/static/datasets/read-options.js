/** Serializes the preview page's column roles and file roles as the fields that the API expects. */
const getTextarea = () => document.querySelector("[data-columns]");

function parseAssignment(line) {
  const index = line.lastIndexOf("=");
  // A line without "=" is sent as both key and value, so that the server's error message quotes it.
  return index < 0 ? [line, line] : [line.slice(0, index).trim(), line.slice(index + 1).trim()];
}

/** Returns the column overrides. The text area holds them, so that they can also be typed. */
const readOverrides = () => new Map(getTextarea().value.split("\n").filter((line) => line.trim()).map(parseAssignment));

function writeOverrides(overrides) {
  getTextarea().value = [...overrides].map((assignment) => assignment.join("=")).join("\n");
}

/** Gives the column of `select` its selected role, and takes that role from the table's other columns. */
function assignColumnRole(select) {
  const table = select.closest("[data-file]");
  const { column, role: previousRole } = select.dataset;
  const overrides = readOverrides();
  if (previousRole) overrides.set(`${table.dataset.file}:${previousRole}`, "");
  if (select.value) overrides.set(`${table.dataset.file}:${select.value}`, column);
  for (const sibling of table.querySelectorAll("[data-column]")) {
    if (sibling !== select && sibling.value === select.value) sibling.value = "";
    sibling.dataset.role = sibling.value;
  }
  writeOverrides(overrides);
}

function setColumnAbsent(checkbox) {
  const overrides = readOverrides();
  const key = `${checkbox.closest("[data-file]").dataset.file}:${checkbox.dataset.absentColumn}`;
  if (checkbox.checked) overrides.set(key, "");
  else overrides.delete(key);
  writeOverrides(overrides);
}

function readFileRoles(form) {
  const roles = [...form.querySelectorAll("[data-file-role]")].map((fieldset) => {
    const role = fieldset.querySelector("select").value;
    const network = fieldset.querySelector("input").value.trim();
    return [fieldset.dataset.fileRole, role && network ? `${network}/${role}` : role];
  });
  return roles.filter(([, role]) => role);
}

document.addEventListener("formdata", ({ target: form, formData }) => {
  if (form.id !== "corrections") return;
  formData.set("roles", JSON.stringify(Object.fromEntries(readFileRoles(form))));
  formData.set("columns", JSON.stringify(Object.fromEntries(readOverrides())));
}, { capture: true });

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-column]")) assignColumnRole(target);
  if (target.matches("[data-absent-column]")) setColumnAbsent(target);
});

// A network name has no effect without a role.
document.addEventListener("input", ({ target }) => {
  const fieldset = target.closest("[data-file-role]");
  if (fieldset) fieldset.querySelector("select").required = Boolean(fieldset.querySelector("input").value.trim());
});

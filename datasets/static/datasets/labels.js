/** Adds ARIA labels to Select2's replacement controls, and to the search field, whose label is an image. */
addEventListener("DOMContentLoaded", () => django.jQuery(() => {
  for (const field of document.querySelectorAll("select.admin-autocomplete")) {
    for (const control of field.parentElement.querySelectorAll("[role=combobox], [role=textbox]")) {
      control.ariaLabel = field.labels[0].textContent;
    }
  }
  document.getElementById("searchbar")?.setAttribute("aria-label", "Search");
}));

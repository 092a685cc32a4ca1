/** Closes the account menu on Escape, and on a click or focus outside it. */
const menu = document.querySelector(".menu");

for (const type of ["click", "focusin"]) {
  document.addEventListener(type, ({ target }) => target.closest(".menu") || menu?.removeAttribute("open"));
}
menu?.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

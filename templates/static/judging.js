// A key presses the control that names it. One press a page, so that a grade goes to a result that was seen.
let leaving = false;
document.addEventListener("keydown", (event) => {
  if (leaving || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const control = document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`);
  if (!control || (event.key.startsWith("Arrow") && event.target.closest(".prose"))) return; // it scrolls code
  event.preventDefault();
  leaving = true;
  control.click();
});
addEventListener("pageshow", () => (leaving = false));

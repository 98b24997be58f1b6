import { h } from "../shared/dom.js";

/** Shows `draw(done)` over the page. Resolves to what `done` is given, or undefined on Escape. */
export function dialog(title, draw) {
  let result;
  const done = (value) => {
    result = value;
    element.close();
  };
  const element = h("dialog.card", { "aria-label": title }, h("h2", title), draw(done));
  // The dialog goes with the page, should the user leave it.
  document.querySelector("main").append(element);
  element.showModal();
  return new Promise((resolve) => {
    element.addEventListener("close", () => {
      element.remove();
      resolve(result);
    });
  });
}

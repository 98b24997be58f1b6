// The desk's buttons, and the keys that press them.

import { arrowStep, button, h } from "../shared/dom.js";

/** Each action has a `label`, a `key`, `run()` and `possible()`. */
export function actionBar(actions) {
  const buttons = actions.map(({ label, key, run }, index) =>
    button([label, h("kbd", { "aria-hidden": "true" }, key)], run, {
      class: index === 0 && "primary",
      "aria-keyshortcuts": key,
    }),
  );
  const update = () =>
    buttons.forEach((each, index) => (each.disabled = !actions[index].possible()));
  return { buttons, update };
}

/** Digits and arrows call `choose(index)` and `move(step)`. */
export function listenForKeys({ actions, choose, move }, signal) {
  function onkeydown(event) {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (target.closest("dialog, select") || (key === "Enter" && target.closest("a, button, input")))
      return;
    if (arrowStep(event) && target.matches(".neighbours")) return;
    const action = actions.find((each) => each.key.toLowerCase() === key.toLowerCase());
    if (action) {
      // A key that is held down would decide on nodes that nobody has seen.
      if (!event.repeat && action.possible()) action.run();
    } else if (/^[1-9]$/.test(key)) choose(key - 1);
    else if (arrowStep(event)) move(arrowStep(event));
    else return;
    event.preventDefault();
  }
  document.addEventListener("keydown", onkeydown, { signal });
}

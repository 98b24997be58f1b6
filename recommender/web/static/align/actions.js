// Buttons, and the keys that press them.

import { button, h } from "../shared/dom.js";

const KEY_NAMES = { Escape: "Esc", Delete: "Del" };

/** The second half of a double click would land on something that nobody has seen. */
export function onceButton(label, run, attributes) {
  return button(label, (event) => event.detail > 1 || run(), attributes);
}

/** Each action has a `label`, a `key`, `run()`, and perhaps `possible()` and a `hint`. */
export function actionBar(actions) {
  const buttons = actions.map(({ label, key, run, hint }) =>
    onceButton([label, h("kbd", { "aria-hidden": "true" }, KEY_NAMES[key] ?? key)], run, {
      class: key === "Enter" && "primary",
      title: hint,
      "aria-keyshortcuts": key,
    }),
  );
  const update = () => buttons.forEach((each, at) => (each.disabled = !isPossible(actions[at])));
  return { buttons, update };
}

/** Keys count while `view` is shown. `other(event)` gets the rest, and says if it took one. */
export function listenForKeys(view, actions, other, signal) {
  function onkeydown(event) {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || !view.checkVisibility()) return;
    if (document.querySelector("dialog[open]") || target.matches("input")) return;
    // A list to choose from keeps its arrows, but not the letters.
    if (target.matches("select") && key.length > 1) return;
    if (key === "Enter" && target.closest("a, button")) return;
    const action = actions.find((each) => each.key.toLowerCase() === key.toLowerCase());
    if (action || other(event)) event.preventDefault();
    // A key that is held down would decide on nodes that nobody has seen.
    if (action && !event.repeat && isPossible(action)) action.run();
  }
  document.addEventListener("keydown", onkeydown, { signal });
}

/** Wraps actions so that one runs at a time: a key pressed meanwhile was not meant for what comes. */
export function oneAtATime(element, error, after) {
  return async (action) => {
    if (element.ariaBusy === "true") return;
    element.ariaBusy = true;
    error.show();
    await action().catch(error.show);
    element.ariaBusy = false;
    after();
  };
}

function isPossible({ possible }) {
  return !possible || Boolean(possible());
}

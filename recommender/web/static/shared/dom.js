// Builds elements. A string always becomes text, never markup.

/** `h("a.quiet", { href, onclick }, "text", [children])`. False and nullish parts are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (isGiven(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  const fragment = new DocumentFragment();
  for (const child of children.flat(Infinity)) if (isGiven(child)) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

export function button(label, onclick, attributes = {}) {
  return h("button", { type: "button", onclick, ...attributes }, label);
}

/** Gives a function that redraws `element` if its data changed, keeping focus by `data-key`. */
export function redrawer(element, draw) {
  let drawn;
  return (...data) => {
    if (drawn === (drawn = JSON.stringify(data))) return;
    const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
    fill(element, draw(...data));
    if (key)
      element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
  };
}

/** The step that an arrow key asks for, or 0. */
export function arrowStep(event) {
  return { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key] ?? 0;
}

function isGiven(value) {
  return value !== false && value !== null && value !== undefined;
}

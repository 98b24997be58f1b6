// Small pieces that the pages share.

import { fill, h } from "./dom.js";
import { percent } from "./format.js";

export function heading(title, lead, ...aside) {
  return h("header.heading", h("div", h("h1", title), h("p.muted", lead)), aside);
}

export function loading(text) {
  return h("p.loading", { role: "status" }, text);
}

export function empty(text, ...actions) {
  return h("div.empty", h("p", text), actions);
}

export function notice(problem, advice) {
  return h("p.notice", problem, advice && [h("br"), advice]);
}

/** A place for one error, which screen readers announce. `show()` clears it. */
export function errorSlot() {
  const element = h("div.errors", { role: "alert" });
  const show = (error) => {
    if (element.textContent !== error?.message) fill(element, error && notice(error.message));
  };
  return { element, show };
}

/** `tone` is good, busy, warning or bad. */
export function badge(tone, text) {
  return h(`span.badge.${tone}`, text);
}

export function bar(share) {
  return h("span.bar", { "aria-hidden": "true" }, h("span", { style: { width: percent(share) } }));
}

export function score(chance) {
  return h("span.score", bar(chance), chance < 0.005 ? "<1%" : percent(chance));
}

export function facts(entries) {
  return h(
    "dl.facts",
    Object.entries(entries).map(([term, value]) => h("div", h("dt", term), h("dd", value))),
  );
}

export function field(label, control) {
  return h("label.field", h("span", label), control);
}

export function options(entries) {
  return entries.map(([value, label]) => h("option", { value }, label));
}

/** A link only if it is a web address, since a knowledge base may hold any scheme. */
export function identifier(iri) {
  if (!/^https?:\/\//i.test(iri)) return h("span.identifier", iri);
  return h("a.identifier", { href: iri, target: "_blank", rel: "noreferrer" }, iri);
}

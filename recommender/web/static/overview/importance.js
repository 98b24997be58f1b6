// The features that weigh most in a model's ranking.

import { h } from "../shared/dom.js";
import { percent } from "../shared/format.js";
import { bar, empty } from "../shared/parts.js";
import { featureMeaning } from "./features.js";

const SHOWN = 8;

export function importanceChart({ importance, last_fit: fitted }) {
  const title = h("h4", "Feature importance");
  const shares = Object.entries(importance).sort((a, b) => b[1] - a[1]);
  if (!shares[0]?.[1]) {
    const why = fitted
      ? "This model has no weighted features."
      : "This appears after the first fit.";
    return h("div", title, empty(why));
  }
  const row = ([name, share]) =>
    h(
      "li",
      h("span", { title: name }, featureMeaning(name)),
      bar(share / shares[0][1]),
      h("span", percent(share)),
    );
  return h(
    "div",
    title,
    h("p.muted", "What counts most when it ranks candidates."),
    h("ol.importance", shares.slice(0, SHOWN).map(row)),
  );
}

// How far a task has come.

import { h } from "../shared/dom.js";
import { number } from "../shared/format.js";
import { badge, bar, facts, notice } from "../shared/parts.js";

export function decided({ labels }) {
  return labels.matches + labels.exclusive.left + labels.exclusive.right;
}

export function progressFacts(task) {
  return facts({
    Matched: number(task.labels.matches),
    "No partner": number(decided(task) - task.labels.matches),
    Inferred: number(task.inferred),
  });
}

export function progress(task) {
  const { current, error } = task.fit;
  const state = error
    ? ["bad", "Fit failed"]
    : current
      ? ["good", "Up to date"]
      : ["busy", "Refitting"];
  return [
    progressFacts(task),
    [task.left, task.right].map(coverage),
    badge(...state),
    error && notice(error, "Your labels are safe, and the next one starts a new fit."),
  ];
}

function coverage({ source, nodes, unlabelled }) {
  const done = nodes - unlabelled;
  return h(
    "div.coverage",
    h("div.spread", h("span", source), h("span", `${number(done)} of ${number(nodes)} labelled`)),
    bar(done / nodes),
  );
}

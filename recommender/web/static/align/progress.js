// How good the export probably is, and whether more answers would help.

import { h } from "../shared/dom.js";
import { counted, number, percent } from "../shared/format.js";
import { badge, facts, notice } from "../shared/parts.js";
import { ALMOST_SURE } from "./wording.js";

const MEASURES = ["precision", "recall"];

export function labelCount({ answers, stated }) {
  return answers + stated;
}

export function progressFacts({ labels, inferred }) {
  return facts({
    Matched: number(labels.matches),
    "No partner": number(labels.exclusive.left + labels.exclusive.right),
    Inferred: number(inferred),
  });
}

export function progress(task, points) {
  const { current, error } = task.fit;
  const { estimate } = task;
  const state = error
    ? ["bad", "Fit failed"]
    : current
      ? ["good", "Up to date"]
      : ["busy", "Refitting"];
  return [
    progressFacts(task),
    estimate.precision !== null && [estimateFacts(estimate), curve(points)],
    badge(...state),
    error && notice(error, "Your labels are safe, and the next one starts a new fit."),
    estimate.settled && h("p.settled", { role: "status" }, stopAdvice(estimate)),
  ];
}

/** An estimate never claims to be certain. */
function about(share) {
  return percent(Math.min(share, ALMOST_SURE));
}

function estimateFacts({ precision, recall, in_doubt: inDoubt }) {
  const list = facts({
    "Estimated precision": h("span.precision", about(precision)),
    "Estimated recall": h("span.recall", about(recall)),
    "In doubt": number(inDoubt),
  });
  list.classList.add("estimate");
  return list;
}

function stopAdvice({ precision, recall }) {
  return [
    h("strong", "You can stop here: further answers add little."),
    ` About ${about(precision)} of the export’s links are right, and it holds about`,
    ` ${about(recall)} of the true ones.`,
  ];
}

function curve(all) {
  const points = all.filter(({ precision }) => precision !== null);
  if (points.length < 2) return h("p.curve.muted", "A curve grows here as you answer.");
  const [first, last] = [points[0], points.at(-1)];
  const values = points.flatMap((point) => MEASURES.map((measure) => point[measure]));
  const floor = Math.min(0.9, Math.floor(Math.min(...values) * 10) / 10);
  const x = ({ answers }) => (answers - first.answers) / (last.answers - first.answers);
  const lines = MEASURES.map((measure) =>
    svg("polyline", {
      class: measure,
      points: points.map((point) => [x(point), (1 - point[measure]) / (1 - floor)]).join(" "),
    }),
  );
  const course = MEASURES.map((m) => `${m} from ${about(first[m])} to ${about(last[m])}`);
  return h(
    "div.curve",
    { role: "img", "aria-label": `Over ${counted(last.answers, "answer")}: ${course.join(", ")}` },
    h("div.scale", h("span", "100%"), h("span", percent(floor))),
    svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, ...lines),
    h("span.end", counted(last.answers, "answer")),
  );
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

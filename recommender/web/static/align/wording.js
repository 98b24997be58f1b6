// Nodes and decisions in words.

import { counted, localName, moment } from "../shared/format.js";
import { score } from "../shared/parts.js";

/** What is inferred is not rounded up to 100%. */
export const ALMOST_SURE = 0.99;
export const likelihood = (chance) => score(Math.min(chance, ALMOST_SURE));

export const otherSide = (side) => (side === "left" ? "right" : "left");

export function nameOf({ name, node }) {
  return name || localName(node);
}

export function sentence({ left, right, relation }) {
  const [a, b] = [left ?? right, right].map((node) => node && `“${nameOf(node)}”`);
  return {
    match: `${a} is ${b}`,
    exclusive: `${a} has no partner`,
    different: `${a} is not ${b}`,
    broader: `${b} is broader than ${a}`,
    narrower: `${b} is narrower than ${a}`,
    none: `removing the decision on ${a}${left && b ? ` and ${b}` : ""}`,
  }[relation];
}

export function author({ status, annotator }) {
  return status === "stated" ? "Stated in a file" : annotator || "No name given";
}

export function signature(decision) {
  return `${author(decision)}, ${moment(decision.time)}`;
}

/** Of a batch in the task's history. */
export function batchSentence({ added, removed, changes }) {
  if (added > 1) return counted(added, "decision");
  if (!added && removed > 1) return `removing ${counted(removed, "decision")}`;
  return sentence(changes[0]);
}

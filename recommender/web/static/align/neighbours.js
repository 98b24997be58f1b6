// The neighbours of two nodes, with those that they share lettered alike.

import { h } from "../shared/dom.js";
import { counted, localName } from "../shared/format.js";
import { nameOf } from "./wording.js";

/** A list for each of the two, or false if neither has neighbours. */
export function neighbourLists(node, partner) {
  const [own, theirs] = [new Map(), new Map()];
  for (const { node: neighbour, shared } of partner?.neighbours ?? []) {
    if (!shared) continue;
    if (!own.has(shared.node)) own.set(shared.node, { place: own.size, status: shared.status });
    theirs.set(neighbour, { ...own.get(shared.node), status: shared.status });
  }
  return Boolean(node.triples || partner?.triples) && [list(node, own), list(partner, theirs)];
}

function list(node, marks) {
  if (!node?.triples) return null;
  const place = (neighbour) => marks.get(neighbour.node)?.place ?? marks.size;
  const neighbours = node.neighbours.toSorted((a, b) => place(a) - place(b));
  const listed = neighbours.reduce((sum, { relations }) => sum + relations.length, 0);
  return [
    h(
      "ul.neighbours",
      { tabindex: 0, "aria-label": "Neighbours" },
      neighbours.map((each) => row(each, marks.get(each.node))),
    ),
    node.triples > listed &&
      h("p.muted", `And ${counted(node.triples - listed, "more relation")}.`),
  ];
}

function row(neighbour, mark) {
  const relations = neighbour.relations.map(
    ({ relation, direction }) => `${direction === "in" ? "←" : "→"} ${localName(relation)}`,
  );
  return h(
    mark ? "li.shared" : "li",
    mark ? letter(mark) : h("span.twin"),
    h("bdi", { title: neighbour.node }, nameOf(neighbour)),
    h("span.relation", relations.join(" ")),
  );
}

function letter({ place, status }) {
  const text = String.fromCharCode(65 + (place % 26)).repeat(1 + place / 26);
  const meaning = `Shared ${text}: their match is ${status}`;
  return h(`span.twin.${status}`, { role: "img", "aria-label": meaning, title: meaning }, text);
}

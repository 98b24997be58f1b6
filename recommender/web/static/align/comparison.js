// A node beside the chosen partner, with the neighbours that they share numbered alike.

import { h } from "../shared/dom.js";
import { counted, localName } from "../shared/format.js";
import { badge, empty, identifier, score } from "../shared/parts.js";

const NEIGHBOURS_HINTED = 4;
const LABELLED = { matched: "Already matched", exclusive: "Marked as having no partner" };

export function nameOf({ name, node }) {
  return name || localName(node);
}

export function isScored(node) {
  return node.candidates.some((each) => each.score !== null);
}

export function labelledBadge({ status }) {
  return status in LABELLED && badge("warning", LABELLED[status]);
}

export function comparison(node, chosen, task, choose) {
  const partner = node.candidates[chosen];
  const otherGraph = task[node.side === "left" ? "right" : "left"].source;
  const [own, theirs] = sharedMarks(partner);
  return h(
    "div.comparison",
    h(
      "div.why",
      h("p", h("strong", "Why this node: "), node.reason),
      h(
        "ul.legend",
        h("li", "Shared neighbours:"),
        h("li", h("span.twin.confirmed", "A"), "confirmed"),
        h("li", h("span.twin.inferred", "B"), "inferred"),
      ),
    ),
    nodeCard(`In ${task[node.side].source}`, node, own),
    partner ? nodeCard(`In ${otherGraph}`, partner, theirs) : noPartner(otherGraph, node),
    h(
      "section.partners",
      h("h2.eyebrow", "Likeliest partners"),
      h(
        "ol",
        node.candidates.map((each, index) => partnerRow(each, index, index === chosen, choose)),
      ),
      !node.candidates.length && h("p.muted", "None so far."),
    ),
  );
}

function noPartner(graph, node) {
  return empty([
    h("strong", `Nothing in ${graph} ${isScored(node) ? "stands out" : "has been scored yet"}.`),
    h("br"),
    node.candidates.length > 0 && ["Pick a listed node to compare it.", h("br")],
    ["Press ", h("kbd", "/"), " to search, or ", h("kbd", "N"), " for no partner."],
  ]);
}

/** For either side, the mark of each shared neighbour, by its node. */
function sharedMarks(partner) {
  const [own, theirs] = [new Map(), new Map()];
  for (const { node, shared } of partner?.neighbours ?? []) {
    if (!shared) continue;
    if (!own.has(shared.node)) own.set(shared.node, { place: own.size, status: shared.status });
    theirs.set(node, { ...own.get(shared.node), status: shared.status });
  }
  return [own, theirs];
}

function nodeCard(origin, node, marks) {
  const place = (neighbour) => marks.get(neighbour.node)?.place ?? marks.size;
  const neighbours = node.neighbours.toSorted((a, b) => place(a) - place(b));
  const listed = neighbours.reduce((sum, { relations }) => sum + relations.length, 0);
  return h(
    "section.card.node",
    h("p.eyebrow", origin),
    h("h2", { dir: "auto" }, nameOf(node)),
    identifier(node.node),
    labelledBadge(node),
    h(
      "ul.neighbours",
      { tabindex: 0, "aria-label": "Neighbours" },
      neighbours.map((each) => neighbourRow(each, marks.get(each.node))),
    ),
    !listed && h("p.muted", "It has no neighbours."),
    node.triples > listed &&
      h("p.muted", `And ${counted(node.triples - listed, "more relation")}.`),
  );
}

function neighbourRow(neighbour, mark) {
  const relations = neighbour.relations.map(
    ({ relation, direction }) => `${direction === "in" ? "←" : "→"} ${localName(relation)}`,
  );
  const letter = mark && String.fromCharCode(65 + (mark.place % 26)).repeat(1 + mark.place / 26);
  return h(
    mark ? "li.shared" : "li",
    mark
      ? h(
          `span.twin.${mark.status}`,
          { role: "img", "aria-label": `Shared ${letter}, ${mark.status}` },
          letter,
        )
      : h("span.twin"),
    h("bdi", { title: neighbour.node }, nameOf(neighbour)),
    h("span.relation", relations.join(" ")),
  );
}

function partnerRow(partner, index, chosen, choose) {
  const around = partner.neighbours.slice(0, NEIGHBOURS_HINTED).map(nameOf).join(", ");
  return h(
    "li",
    h(
      "button.partner",
      { type: "button", "aria-pressed": String(chosen), onclick: () => choose(index) },
      h("kbd", index + 1),
      h("strong", { dir: "auto" }, nameOf(partner)),
      partner.score !== null && score(partner.score),
      h("span.around", partner.shared > 0 && h("b", `${partner.shared} shared · `), around),
    ),
  );
}

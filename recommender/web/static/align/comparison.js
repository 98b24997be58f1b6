// A node beside the chosen candidate, field by field, and the list of the other candidates.

import { h } from "../shared/dom.js";
import { badge, identifier } from "../shared/parts.js";
import { neighbourLists } from "./neighbours.js";
import { author, likelihood, nameOf, otherSide, sentence, signature } from "./wording.js";

const NEIGHBOURS_HINTED = 4;
const MARKS = {
  agrees: ["✓", "Agrees"],
  similar: ["≈", "Similar"],
  contradicts: ["✕", "Contradicts"],
  differs: ["≠", "Differs"],
};
const VERDICTS = {
  match: "Matched",
  different: "Ruled out",
  broader: "Related",
  narrower: "Related",
};

export function isScored(node) {
  return node.candidates.some((each) => each.score !== null);
}

/** What is stored for this pair or, without a partner, for the node having none. */
export function decisionOn(node, partner) {
  return node.decisions.find((each) => each[otherSide(node.side)]?.node === partner?.node);
}

/** Says if a node is taken, and by whom. */
export function takenBadge({ decisions }) {
  const taken = decisions.find(({ relation }) => ["match", "exclusive"].includes(relation));
  const what = taken?.relation === "match" ? "Taken" : "No partner";
  return taken && badge("warning", `${what} · ${author(taken)}`);
}

export function comparison(node, chosen, task, choose) {
  const partner = node.candidates[chosen];
  const otherSource = task[otherSide(node.side)].source;
  const neighbours = neighbourLists(node, partner);
  return h(
    "div.comparison",
    h(
      "section.card.pair",
      h(
        "table",
        h(
          "thead",
          h(
            "tr",
            h("td.term"),
            nodeHeading(task[node.side].source, node),
            h("td.mark"),
            partner ? nodeHeading(otherSource, partner, node) : noPartner(otherSource, node),
          ),
        ),
        h(
          "tbody",
          fieldRows(node, partner).map(fieldRow),
          neighbours && row("unpaired", "neighbours", ...neighbours),
        ),
      ),
      partner &&
        h(
          "p.verdict",
          partner.score !== null && likelihood(partner.score),
          partner.evidence.reason,
        ),
    ),
    h(
      "section.partners",
      h("h2.eyebrow", "Candidates"),
      h(
        "ol",
        node.candidates.map((each, at) => candidateRow(node, each, at, at === chosen, choose)),
      ),
      !node.candidates.length && h("p.muted", "None so far."),
      h("p.why", h("strong", "Why this node: "), node.reason),
    ),
  );
}

/** A decision on this very pair is shown once, under the node. */
function nodeHeading(source, node, opposite) {
  const decisions = node.decisions.filter(
    (each) =>
      ["match", "exclusive"].includes(each.relation) &&
      !(opposite && each[opposite.side]?.node === opposite.node),
  );
  return h(
    "th.node",
    { scope: "col" },
    h("p.eyebrow", `In ${source}`),
    h("h2", { dir: "auto" }, nameOf(node)),
    identifier(node.node),
    decisions.map((each) =>
      h(
        "div.decided",
        sentence(each),
        h("p.summary", each[otherSide(node.side)]?.summary),
        h("p.summary", signature(each)),
      ),
    ),
  );
}

function noPartner(source, node) {
  return h(
    "td.nobody",
    h("p.eyebrow", `In ${source}`),
    h("strong", `Nothing ${isScored(node) ? "stands out" : "has been scored"}.`),
    h("p", node.candidates.length > 0 ? "Pick a candidate to compare it, press " : "Press ", [
      h("kbd", "/"),
      " to search, or ",
      h("kbd", "N"),
      " for no partner.",
    ]),
  );
}

/** Rows of `outcome`, `terms` and `values`, the last two with the node's side first. */
function fieldRows(node, partner) {
  const types = { terms: ["type"], values: [node.types, partner?.types ?? []] };
  const sides = [node.side, otherSide(node.side)];
  const rows = partner
    ? partner.evidence.fields.map((field) => ({
        outcome: field.outcome,
        terms: sides.map((side) => field[`${side}_field`]),
        values: sides.map((side) => field[`${side}_values`]),
      }))
    : [
        { terms: ["name"], values: [node.names, []] },
        ...[...Map.groupBy(node.fields, ([term]) => term)].map(([term, fields]) => ({
          terms: [term],
          values: [fields.map(([, value]) => value), []],
        })),
      ];
  // The node's own order, so that its fields stay in place from one candidate to the next.
  const order = [rows[0].terms[0], ...node.fields.map(([term]) => term), null];
  rows.sort((a, b) => order.indexOf(a.terms[0]) - order.indexOf(b.terms[0]));
  return [...rows, types].filter(({ values }) => values.flat().length);
}

function fieldRow({ outcome = "unpaired", terms, values }) {
  const cells = values.map((each) => each.map((value) => h("p", { dir: "auto" }, value)));
  return row(outcome, [...new Set(terms.filter(Boolean))].join(" / "), ...cells);
}

function row(outcome, term, own, theirs) {
  const [sign, meaning] = MARKS[outcome] ?? [];
  return h(
    `tr.${outcome}`,
    h("th.term", { scope: "row" }, term),
    h("td", own),
    h("td.mark", sign && h("span", { role: "img", "aria-label": meaning, title: meaning }, sign)),
    h("td", theirs),
  );
}

function candidateRow(node, candidate, index, chosen, choose) {
  const around = candidate.neighbours.slice(0, NEIGHBOURS_HINTED).map(nameOf).join(", ");
  const decided = decisionOn(node, candidate);
  return h(
    "li",
    h(
      "button.partner",
      { type: "button", "aria-pressed": String(chosen), onclick: () => choose(index) },
      index < 9 ? h("kbd", index + 1) : h("span"),
      h("strong", { dir: "auto" }, nameOf(candidate)),
      candidate.score !== null && likelihood(candidate.score),
      h(
        "span.summary",
        candidate.shared > 0 && h("b", `${candidate.shared} shared · `),
        candidate.summary || around,
      ),
      decided
        ? badge("warning", `${VERDICTS[decided.relation]} · ${author(decided)}`)
        : takenBadge(candidate),
    ),
  );
}

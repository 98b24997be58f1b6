// Lists of entities: a mention's candidates, and what a search finds.

import { get } from "../shared/api.js";
import { fill, h } from "../shared/dom.js";
import { percent } from "../shared/format.js";
import { bar, identifier } from "../shared/parts.js";
import { searchField } from "../shared/search.js";

const SEARCH_LIMIT = 8;

export function candidateList({ text, candidates }) {
  return [
    h("h2", "Candidates for ", h("q", h("bdi", text))),
    candidates.length
      ? h("ol.entities", candidates.map(entity))
      : h("p.muted", "This looks like a mention, but no entity fits it. Search for another spelling."),
  ];
}

export function entitySearch(recommender) {
  const list = h("ol.entities");
  const title = "Search the knowledge base";
  const { input, status } = searchField(
    { "aria-label": title, placeholder: "A name, a part of one, or an IRI" },
    (q, signal) => get(`${encodeURIComponent(recommender)}/lookup`, { q, l: SEARCH_LIMIT }, signal),
    (found) => fill(list, found.map(({ id, l, d }) => entity({ id, label: l, description: d }))),
  );
  return h("section.card.entity-search", h("h2", title), input, status, list);
}

function entity({ id, label, description, score, explanation }) {
  return h(
    "li",
    h(
      "div.spread",
      h("h3", { dir: "auto" }, label || id),
      score !== undefined && h("span.score", bar(score), percent(score)),
    ),
    !!description && h("p", { dir: "auto" }, description),
    !!explanation && h("p.reason", explanation),
    id !== label && identifier(id),
  );
}

// Beside the text: the picked mention's candidates or, while there is a query, what it finds.

import { get } from "../shared/api.js";
import { fill, h } from "../shared/dom.js";
import { field, identifier, score } from "../shared/parts.js";
import { searchField } from "../shared/search.js";

const SEARCH_LIMIT = 10;

export function entityPanel() {
  const content = h("div", { "aria-live": "polite" });
  let [path, picked] = ["", null];
  const { input, status, clear } = searchField(
    { placeholder: "A name, a part of one, or an IRI" },
    (q, signal) => get(path, { q, l: SEARCH_LIMIT }, signal),
    (found) => fill(content, input.value.trim() ? searchResults(found) : candidates(picked)),
  );
  const search = h("div", field("Search the knowledge base", input), status);
  const element = h(
    "section.card.stack.beside",
    { "aria-label": "Entities", tabindex: 0 },
    search,
    content,
  );
  return {
    element,
    searchIn(recommender) {
      search.hidden = !recommender.lookup_url;
      path = `${encodeURIComponent(recommender.name)}/lookup`;
    },
    show(mention) {
      picked = mention;
      element.classList.toggle("picked", !!mention);
      element.scrollTop = 0;
      clear();
    },
  };
}

function candidates(mention) {
  if (!mention)
    return [h("h2", "Candidates"), h("p.muted", "Pick a highlighted mention to see them.")];
  return [
    h("h2", "Candidates for ", h("q", h("bdi", mention.text))),
    mention.candidates.length
      ? h("ol.entities", mention.candidates.map(entity))
      : h(
          "p.muted",
          "This looks like a mention, but no entity fits it. Search for another spelling.",
        ),
  ];
}

function searchResults(found) {
  const entities = found.map(({ id, l, d }) => entity({ id, label: l, description: d }));
  return found.length > 0 && [h("h2", "Search results"), h("ol.entities", entities)];
}

function entity({ id, label, description, type, dates, score: chance, explanation }) {
  const facts = [type, dates].filter(Boolean).join(", ");
  return h(
    "li",
    h("div.spread", h("h3", { dir: "auto" }, label || id), chance !== undefined && score(chance)),
    !!facts && h("p.muted", { dir: "auto" }, facts),
    !!description && h("p", { dir: "auto" }, description),
    !!explanation && h("p.reason", explanation),
    id !== label && identifier(id),
  );
}

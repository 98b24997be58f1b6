import { button, h } from "../shared/dom.js";
import { number } from "../shared/format.js";
import { notice } from "../shared/parts.js";
import { sleep } from "../shared/timing.js";

export function recommenders(all) {
  return h("div.card.rows", all.map(row));
}

function row(recommender) {
  const { name, inception, lookup_url: lookup } = recommender;
  const settings = { ...inception, ...(lookup && { "URL for a Lookup feature": lookup }) };
  return h(
    "article.recommender",
    h("div", h("h3", name), h("p.muted", purpose(recommender)), embeddings(recommender.embeddings)),
    h(
      "dl.settings",
      Object.entries(settings).map(([label, value]) => [
        h("dt", label),
        h("dd", label.includes("URL") ? copyable(value, `Copy the ${label} of ${name}`) : value),
      ]),
    ),
  );
}

function purpose({ knowledge_bases: bases, candidates }) {
  if (!bases.length)
    return "Learns any string feature, such as entity types. Needs no knowledge base.";
  const names = new Intl.ListFormat("en").format(bases.map((base) => `“${base}”`));
  if (candidates === 1)
    return `Offers one confident link to ${names} per mention, for bulk prediction.`;
  return `Finds mentions and offers up to ${candidates} ranked links to ${names}.`;
}

function embeddings({ state, model, encoded, total, error }) {
  if (state === "off") return null;
  if (state === "missing") return notice("It links without embeddings.", error);
  const progress =
    state === "encoding" ? `encoding, ${number(encoded)} of ${number(total)}` : state;
  return h("p.muted", { title: model }, `Embeddings: ${progress}.`);
}

function copyable(text, label) {
  const code = h("code", text);
  const control = button("Copy", copy, { "aria-label": label, "data-key": label, class: "small" });
  async function copy() {
    getSelection().selectAllChildren(code);
    // Unlike navigator.clipboard, this also works over plain HTTP on a lab's network.
    control.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    await sleep(2);
    control.textContent = "Copy";
  }
  return [code, control];
}

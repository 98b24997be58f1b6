// Links a pasted text.

import { get, post } from "../shared/api.js";
import { fill, h } from "../shared/dom.js";
import { counted, modelFeature, modelKey, modelOwner, newestFirst } from "../shared/format.js";
import { empty, errorSlot, field, heading, loading, options } from "../shared/parts.js";
import { latestOnly } from "../shared/timing.js";
import { candidateList, entitySearch } from "./entities.js";
import { markedText } from "./marked-text.js";

// Outlives a visit to another page.
const draft = {};

export async function tryPage(signal) {
  const status = await get("status", null, signal);
  const recommenders = h("select", options(status.recommenders.map(({ name }) => [name, name])));
  const models = h("select");
  const input = h("textarea", { rows: 4, dir: "auto", spellcheck: "false" });
  const [result, candidates, search] = [h("div"), h("div", { "aria-live": "polite" }), h("div")];
  const summary = h("span.muted", { role: "status" });
  const error = errorSlot();

  const recommender = () => status.recommenders[recommenders.selectedIndex];
  const model = () => status.models.find((each) => modelKey(each) === models.value);

  function useRecommender() {
    const own = status.models.filter((each) => each.recommenders.includes(recommender().name));
    const describe = (each) => [modelKey(each), `${modelOwner(each)} (${modelFeature(each)})`];
    fill(models, options([...newestFirst(own).map(describe), ["", "No annotations"]]));
    restore(models, draft.model);
    fill(search, recommender().lookup_url && entitySearch(recommender().name));
  }

  const link = latestOnly(async (latest) => {
    const text = input.value.toWellFormed();
    error.show();
    fill(summary);
    fill(candidates, h("h2", "Candidates"), h("p.muted", "Pick a highlighted mention to see them."));
    if (!text.trim()) return fill(result, empty("Paste a text above, then choose “Find mentions”."));
    fill(result, loading("Finding mentions…"));
    const { project, user, layer, feature } = model() ?? {};
    const path = `${encodeURIComponent(recommender().name)}/link`;
    try {
      show(text, (await post(path, { text, project, user, layer, feature }, latest)).mentions);
    } catch (failure) {
      if (latest.aborted) return;
      error.show(failure);
      fill(result);
    }
  });

  function show(text, mentions) {
    fill(summary, counted(mentions.length, "mention"));
    const pick = (mention) => fill(candidates, candidateList(mention));
    fill(result, mentions.length ? markedText(text, mentions, pick) : empty(whyNothing()));
  }

  function whyNothing() {
    if (recommender().lookup_url) {
      return "No mentions were found. Search the knowledge base to see which names it holds.";
    }
    return model()
      ? "Nothing here resembles what was annotated. Try a text with one of those phrases."
      : "This recommender only finds what it has been taught. Annotate with it in INCEpTION, then choose that model above.";
  }

  restore(recommenders, draft.recommender);
  useRecommender();
  input.value = draft.text ?? recommender().example ?? "";
  input.addEventListener("input", () => (draft.text = input.value));
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) link();
  });
  recommenders.addEventListener("change", () => {
    draft.recommender = recommenders.value;
    useRecommender();
    link();
  });
  models.addEventListener("change", () => {
    draft.model = models.value;
    link();
  });
  link();

  function onsubmit(event) {
    event.preventDefault();
    link();
  }
  return h(
    "div.page",
    heading("Try it", "See what an annotator would be offered. The text is not stored or learnt from."),
    h(
      "div.try",
      h(
        "div.stack",
        h(
          "form.card.stack",
          { onsubmit },
          field("Text", input),
          h(
            "div.controls",
            field("Recommender", recommenders),
            field("Learnt from", models),
            h("button.primary", { title: "Ctrl+Enter" }, "Find mentions"),
          ),
        ),
        error.element,
        h("section.card", h("div.spread", h("h2", "Mentions"), summary), result),
      ),
      h("div.stack.beside", h("section.card", { "aria-label": "Candidates" }, candidates), search),
    ),
  );
}

function restore(select, value) {
  if ([...select.options].some((option) => option.value === value)) select.value = value;
}

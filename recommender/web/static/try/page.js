// Links a pasted text.

import { get, post } from "../shared/api.js";
import { fill, h } from "../shared/dom.js";
import { counted, modelFeature, modelKey, modelOwner, newestFirst } from "../shared/format.js";
import { empty, field, heading, loading, notice, options } from "../shared/parts.js";
import { latestOnly } from "../shared/timing.js";
import { entityPanel } from "./entity-panel.js";
import { markedText } from "./marked-text.js";

// Outlives a visit to another page.
const draft = {};

export async function tryPage(signal) {
  const status = await get("status", null, signal);
  const recommenders = h("select", options(status.recommenders.map(({ name }) => [name, name])));
  const models = h("select");
  const input = h("textarea", { rows: 4, dir: "auto", spellcheck: "false" });
  const result = h("div");
  const panel = entityPanel();
  const summary = h("span.muted", { role: "status" });

  const recommender = () => status.recommenders[recommenders.selectedIndex];
  const model = () => status.models.find((each) => modelKey(each) === models.value);

  function useRecommender() {
    const own = status.models.filter((each) => each.recommenders.includes(recommender().name));
    const describe = (each) => [modelKey(each), `${modelOwner(each)} (${modelFeature(each)})`];
    fill(models, options([...newestFirst(own).map(describe), ["", "No annotations"]]));
    restore(models, draft.model);
    panel.searchIn(recommender());
  }

  const link = latestOnly(async (latest) => {
    const text = input.value.toWellFormed();
    fill(summary);
    panel.show(null);
    if (!text.trim())
      return fill(result, empty("Paste a text above, then choose “Find mentions”."));
    fill(result, loading("Finding mentions…"));
    const { project, project_name, user, layer, feature } = model() ?? {};
    const path = `${encodeURIComponent(recommender().name)}/link`;
    try {
      const whose = { project, project_name, user, layer, feature };
      show(text, (await post(path, { text, ...whose }, latest)).mentions);
    } catch (failure) {
      if (latest.aborted) return;
      fill(result, h("div", { role: "alert" }, notice(failure.message)));
    }
  });

  function show(text, mentions) {
    fill(summary, counted(mentions.length, "mention"));
    fill(result, mentions.length ? markedText(text, mentions, panel.show) : empty(whyNothing()));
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
    heading(
      "Try it",
      "See what an annotator would be offered. The text is not stored or learnt from.",
    ),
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
        h("section.card", h("div.spread", h("h2", "Mentions"), summary), result),
      ),
      panel.element,
    ),
  );
}

function restore(select, value) {
  if ([...select.options].some((option) => option.value === value)) select.value = value;
}

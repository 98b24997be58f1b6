import { fill, h } from "../shared/dom.js";
import {
  counted,
  modelFeature,
  modelKey,
  modelOwner,
  moment,
  newestFirst,
  number,
} from "../shared/format.js";
import { badge, empty, facts, notice } from "../shared/parts.js";
import { historyChart } from "./history.js";
import { importanceChart } from "./importance.js";

const STATES = {
  fitted: ["good", "Fitted"],
  waiting: ["busy", "Refit queued"],
  fitting: ["busy", "Fitting"],
  failed: ["bad", "Fit failed"],
};

// Outlive each redraw. Rows keep their first places, so none moves under the reader's eyes.
const opened = new Set();
const places = new Map();

export function models(all) {
  if (!all.length) {
    return empty([
      "Nothing has been learnt yet. Add a recommender to INCEpTION and annotate a mention, and its model appears here. Linking works before that: ",
      h("a", { href: "#/try" }, "try a text"),
      ".",
    ]);
  }
  for (const key of newestFirst(all).map(modelKey)) {
    if (!places.size) opened.add(key);
    if (!places.has(key)) places.set(key, places.size);
  }
  const place = (model) => places.get(modelKey(model));
  return h("div.card.rows", all.toSorted((a, b) => place(a) - place(b)).map(row));
}

function row(model) {
  const key = modelKey(model);
  const body = h("div.model", opened.has(key) && details(model));
  function ontoggle({ target }) {
    if (target.open === opened.has(key)) return;
    opened[target.open ? "add" : "delete"](key);
    fill(body, target.open && details(model));
  }
  return h(
    "details",
    { open: opened.has(key), ontoggle },
    h(
      "summary",
      { "data-key": key },
      h("h3", modelOwner(model)),
      h("span.muted", `${model.recommenders.join(", ")} · ${modelFeature(model)}`),
      h("span.muted", counted(model.annotations, "annotation")),
      badge(...STATES[model.state]),
    ),
    body,
  );
}

function details(model) {
  return [
    model.error &&
      notice(model.error, "The annotations are safe, and the next one starts a new fit."),
    model.dead_links > 0 &&
      notice(
        `Links to ids that are no longer in the knowledge base: ${number(model.dead_links)}.`,
        ["List them with ", h("code", "linkwright audit"), " on a project export."],
      ),
    facts({
      "Annotations learnt": number(model.annotations),
      Documents: number(model.documents),
      Rejections: number(model.rejections),
      "Last annotation": moment(model.last_train),
      "Last fit": moment(model.last_fit),
    }),
    h("div.charts", historyChart(model.history), importanceChart(model)),
  ];
}

import { post } from "../shared/api.js";
import { button, fill, h } from "../shared/dom.js";
import { moment, number } from "../shared/format.js";
import { badge, empty, facts, loading, notice } from "../shared/parts.js";

export function knowledgeBases(bases, fullAccess) {
  if (!bases.length) {
    return empty([
      "There is no knowledge base. To link to one, start the service with ",
      h("code", "--kb FILE"),
      " or ",
      h("code", "--kb URL"),
      ".",
    ]);
  }
  return h(
    "div.tiles",
    bases.map((base) => tile(base, fullAccess)),
  );
}

function tile(base, fullAccess) {
  const outcome = h("div.muted", { role: "status" });
  async function sync() {
    fill(outcome, loading("Waiting for the worker…"));
    try {
      await post(`knowledge-bases/${encodeURIComponent(base.name)}/refresh?wait=true`);
      fill(outcome, "Up to date.");
    } catch (error) {
      fill(outcome, notice(error.message));
    }
  }
  return h(
    "article.card.tile",
    h("div.spread", h("h3", base.name), state(base)),
    h("p.identifier", base.source),
    h(
      "div.spread",
      facts({
        Entities: base.live ? "Searched live" : number(base.entities),
        "Last sync": moment(base.last_sync),
      }),
      fullAccess && button("Sync now", sync, { "data-key": base.name }),
    ),
    base.progress && loading(base.progress),
    base.error && notice(base.error, base.ready && "The last good index still serves."),
    outcome,
  );
}

function state(base) {
  if (base.progress) return badge("busy", "Indexing");
  if (base.error) return badge("bad", "Sync failed");
  if (base.degraded) return badge("warning", "Slow endpoint");
  return base.ready ? badge("good", "Ready") : badge("busy", "Waiting");
}

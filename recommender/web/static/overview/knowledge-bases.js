import { post } from "../shared/api.js";
import { button, h } from "../shared/dom.js";
import { counted, moment, number } from "../shared/format.js";
import { badge, empty, facts, loading, notice } from "../shared/parts.js";

export function knowledgeBases(bases, fullAccess, refresh) {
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
    bases.map((base) => tile(base, fullAccess, refresh)),
  );
}

// By name. Outlives each redraw, and lasts until the knowledge base changes in another way.
const syncs = new Map();
const shownWarnings = new Set();

function tile(base, fullAccess, refresh) {
  async function sync() {
    if (syncs.get(base.name)?.waiting) return;
    syncs.set(base.name, { waiting: true });
    await refresh().catch(() => {});
    const path = `knowledge-bases/${encodeURIComponent(base.name)}/refresh?wait=true`;
    const failure = await post(path).then(
      () => null,
      (error) => error.message,
    );
    syncs.set(base.name, { failure, at: Date.now() / 1000 });
    await refresh().catch(() => {});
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
    base.error && notice(base.error, base.ready && "The last good index still serves."),
    warnings(base),
    h("div.muted", { role: "status" }, activity(base)),
  );
}

/** What "Sync now" has led to, for the page to tell when a redraw is due. */
export function syncStates() {
  return [...syncs];
}

function activity(base) {
  const { waiting, failure, at } = syncs.get(base.name) ?? {};
  if (base.progress || waiting) return loading(base.progress ?? "Waiting for the worker…");
  if (!at || base.last_sync > at + 1) return null;
  const time = new Date(at * 1000).toLocaleTimeString();
  if (base.error) return failure && `The sync at ${time} failed.`;
  return failure ? notice(failure) : `Up to date, as checked at ${time}.`;
}

function warnings({ name, warnings: texts }) {
  if (!texts.length) return null;
  const ontoggle = ({ target }) => shownWarnings[target.open ? "add" : "delete"](name);
  return h(
    "details.warnings",
    { open: shownWarnings.has(name), ontoggle },
    h("summary", { "data-key": `${name} warnings` }, "What the last sync noticed"),
    h(
      "ul",
      texts.map((text) => h("li", text)),
    ),
  );
}

function state(base) {
  if (base.progress) return badge("busy", "Indexing");
  if (base.error) return badge("bad", "Sync failed");
  if (base.degraded) return badge("warning", "Slow endpoint");
  if (!base.ready) return badge("busy", "Waiting");
  const count = base.warnings.length;
  return count ? badge("warning", `Ready, ${counted(count, "warning")}`) : badge("good", "Ready");
}

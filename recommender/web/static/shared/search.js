// A search field that asks as the user types.

import { fill, h } from "./dom.js";
import { notice } from "./parts.js";
import { latestOnly, sleep } from "./timing.js";

const PAUSE_SECONDS = 0.12;

/** `find(text, signal)` gives a list for `show`. `status` says why there is nothing to show. */
export function searchField(attributes, find, show) {
  const input = h("input", { type: "search", autocomplete: "off", maxlength: 500, ...attributes });
  const status = h("div.search-status.muted", { role: "status" });
  const search = latestOnly(async (signal) => {
    const text = input.value.trim();
    if (text) await sleep(PAUSE_SECONDS);
    let found = [];
    let message = null;
    try {
      if (text) found = await find(text, signal);
      if (text && !found.length)
        message = `Nothing is named like “${text}”. Try a part of the name.`;
    } catch (error) {
      message = notice(error.message);
    }
    if (signal.aborted) return;
    fill(status, message);
    show(found);
  });
  let latest;
  input.addEventListener("input", () => (latest = search()));
  function clear() {
    input.value = "";
    search();
  }
  return { input, status, clear, settled: () => latest };
}

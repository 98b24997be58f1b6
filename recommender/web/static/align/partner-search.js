// A dialog that finds a partner by any of its names.

import { button, fill, h } from "../shared/dom.js";
import { number } from "../shared/format.js";
import { notice } from "../shared/parts.js";
import { searchField } from "../shared/search.js";
import { takenBadge } from "./comparison.js";
import { dialog } from "./dialog.js";
import { nameOf } from "./wording.js";

const PAGE = 6;
const KEYS = ["ArrowDown", "ArrowUp", "PageDown", "PageUp", "Enter", "Escape"];

/** Resolves to the node that the user picks on that side, or to undefined. */
export function searchPartner(task, side, node, source) {
  const title = `Find ${nameOf(node)} in ${source}`;
  return dialog(title, (pick) => {
    const list = h("ul.found", {
      id: "found",
      role: "listbox",
      "aria-label": "Found",
      hidden: true,
    });
    const pager = h("div.controls");
    let [page, active, turning] = [[], 0, undefined];
    const { input, status, settled } = searchField(
      {
        role: "combobox",
        "aria-label": title,
        "aria-controls": "found",
        "aria-expanded": "false",
        onkeydown,
      },
      (q, signal) => find(q, 0, signal),
      (found) => draw(found, 0),
    );

    /** The nodes of a page, with its `q`, `offset` and `total`. */
    async function find(q, offset, signal) {
      const { nodes, total } = await task.get("search", { side, q, offset, limit: PAGE }, signal);
      return Object.assign(nodes, { q, offset, total });
    }

    const hasPage = (step) => (step < 0 ? page.offset > 0 : page.offset + PAGE < page.total);

    async function turn(step) {
      const from = page;
      if (!hasPage(step)) return;
      input.focus();
      try {
        const found = await find(from.q, from.offset + step * PAGE);
        if (page === from) draw(found, step < 0 ? PAGE - 1 : 0);
      } catch (error) {
        fill(status, notice(error.message));
      }
    }

    function draw(found, index) {
      [page, active] = [found, index];
      fill(list, page.map(option)).hidden = !page.length;
      input.ariaExpanded = String(!list.hidden);
      input.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
      list.children[active]?.scrollIntoView({ block: "nearest" });
      const to = (label, step) => button(label, () => turn(step), { disabled: !hasPage(step) });
      const range = `${page.offset + 1}–${page.offset + page.length} of ${number(page.total)}`;
      fill(pager, page.total > PAGE && [to("Previous", -1), to("Next", 1), h("p.muted", range)]);
    }

    function option(found, index) {
      const others = found.names.slice(1).join(" · ");
      return h(
        "li",
        {
          id: `found-${index}`,
          role: "option",
          "aria-selected": String(index === active),
          onclick: () => pick(found),
        },
        h("div.spread", h("bdi", nameOf(found)), takenBadge(found)),
        others && h("p.summary", `Also ${others}`),
        h("p.summary", found.summary || found.node),
      );
    }

    function onkeydown(event) {
      if (event.isComposing || !KEYS.includes(event.key)) return;
      event.preventDefault();
      if (event.key === "Escape") return pick();
      // A quick typist's keys are meant for the answer to all that they typed.
      turning = Promise.all([settled(), turning]).then(() => page.length && follow(event.key));
    }

    function follow(key) {
      if (key === "Enter") return pick(page[active]);
      const step = key.endsWith("Down") ? 1 : -1;
      return key.startsWith("Arrow") && page[active + step]
        ? draw(page, active + step)
        : turn(step);
    }

    return [
      node.summary && h("p.summary", node.summary),
      input,
      status,
      list,
      pager,
      h(
        "div.spread",
        h("p.muted", "Type a name, a year or an id. ", h("kbd", "Enter"), " compares it."),
        button("Cancel", () => pick()),
      ),
    ];
  });
}

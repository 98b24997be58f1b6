// A dialog that finds a partner by name.

import { button, fill, h } from "../shared/dom.js";
import { searchField } from "../shared/search.js";
import { labelledBadge, nameOf } from "./comparison.js";

/** Resolves to the node that the user picks on that side, or to undefined. */
export function searchPartner(task, side, title, parent) {
  const list = h("ul", { id: "found", role: "listbox", "aria-label": "Nodes found", hidden: true });
  let [found, active, picked] = [[], 0, undefined];
  const { input, status, settled } = searchField(
    {
      role: "combobox",
      "aria-label": title,
      "aria-controls": "found",
      "aria-expanded": "false",
      onkeydown,
    },
    async (q, signal) => (await task.get("search", { side, q, limit: 8 }, signal)).nodes,
    (nodes) => draw((found = nodes), 0),
  );

  function draw(nodes, index) {
    active = index;
    fill(list, nodes.map(option)).hidden = !nodes.length;
    input.ariaExpanded = String(!list.hidden);
    input.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
  }

  function option(node, index) {
    return h(
      "li",
      {
        id: `found-${index}`,
        role: "option",
        "aria-selected": String(index === active),
        onclick: () => pick(node),
      },
      h("div.spread", h("bdi", nameOf(node)), labelledBadge(node)),
      h("span.identifier", node.node),
    );
  }

  function pick(node) {
    picked = node;
    dialog.close();
  }

  async function onkeydown(event) {
    if (event.isComposing || !["ArrowDown", "ArrowUp", "Enter", "Escape"].includes(event.key))
      return;
    event.preventDefault();
    if (event.key === "Escape") return dialog.close();
    // A quick typist's keys are meant for the answer to all that they typed.
    await settled();
    if (!found.length) return;
    if (event.key === "Enter") pick(found[active]);
    else draw(found, (active + (event.key === "ArrowDown" ? 1 : found.length - 1)) % found.length);
  }

  const dialog = h(
    "dialog.card.partner-search",
    { "aria-label": title },
    h("h2", title),
    input,
    status,
    list,
    h(
      "div.spread",
      h("p.muted", "Type a name or an identifier. ", h("kbd", "Enter"), " puts it side by side."),
      button("Cancel", () => dialog.close()),
    ),
  );
  parent.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(picked);
    });
  });
}

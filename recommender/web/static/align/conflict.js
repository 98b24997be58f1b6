// Shows the decisions that are in the way of a new one, and lets the curator choose.

import { button, h } from "../shared/dom.js";
import { counted } from "../shared/format.js";
import { dialog } from "./dialog.js";
import { sentence, signature } from "./wording.js";

/** Resolves to the service's `rivals` option, or to undefined if nothing is to be stored. */
export function resolveConflict(own, { conflicts, total }) {
  const has = (kind) => conflicts.some(({ clash }) => clash === kind);
  const replaces = has("rival") || has("contradiction");
  const title = replaces ? "Another decision is in the way" : "Something was decided meanwhile";
  return dialog(title, (done) => [
    h(
      "ul.conflicts",
      conflicts.map((each) => item(signature(each), each)),
      total > conflicts.length && h("li", `And ${counted(total - conflicts.length, "other")}.`),
    ),
    h(
      "ul.conflicts.own",
      own.length > 1 ? h("li", `Your ${counted(own.length, "decision")}`) : item("Yours", own[0]),
    ),
    h(
      "div.controls",
      // The harmless choice has the focus, since Enter may be pressed out of habit.
      button("Drop mine", () => done(), { autofocus: true }),
      button(replaces ? "Replace with mine" : "Store mine", () => done("replace"), {
        class: "primary",
      }),
      has("rival") && button("Keep both matches", () => done("keep")),
    ),
  ]);
}

function item(by, decision) {
  const nodes = [decision.left, decision.right].filter(Boolean);
  return h(
    "li",
    h("p.eyebrow", by),
    h("strong", sentence(decision)),
    nodes.map(({ node, summary }) => h("p.summary", summary || node)),
  );
}

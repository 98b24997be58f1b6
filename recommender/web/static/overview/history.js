// How the first suggestion fared against what the annotator then chose.

import { h } from "../shared/dom.js";
import { counted, number, percent } from "../shared/format.js";
import { empty } from "../shared/parts.js";

export function historyChart(steps) {
  const title = h("h4", "Was the first suggestion right?");
  if (!steps.length) {
    return h(
      "div",
      title,
      empty("This fills as the annotator makes links in documents that have suggestions."),
    );
  }
  const links = steps.at(-1).until;
  const matched = steps.reduce((sum, step) => sum + step.matched, 0);
  const shares = steps.map((step) => percent(step.matched / step.links)).join(", ");
  return h(
    "div",
    title,
    h(
      "p.muted",
      h("strong", percent(matched / links)),
      ` of ${counted(links, "link")} as they stand now, each against what came first before it was made.`,
    ),
    h(
      "div.history",
      { role: "img", "aria-label": `Share of right first suggestions, oldest first: ${shares}` },
      h("div.axis.y", h("span", "100%"), h("span", "50%"), h("span", "0")),
      h("div.columns", steps.map(column)),
      h("div.axis.x", h("span", "First link"), h("span", `Link ${number(links)}`)),
    ),
    h(
      "ul.legend",
      h("li", h("i.right"), "Right"),
      h("li", h("i.wrong"), "Another was chosen"),
      h("li", h("i.none"), "Nothing was suggested"),
    ),
  );
}

function column({ until, links, suggested, matched }) {
  const part = (kind, count) => h(`i.${kind}`, { style: { height: percent(count / links) } });
  return h(
    "div",
    {
      title: `Links ${number(until - links + 1)} to ${number(until)}: ${matched} of ${links} right`,
    },
    part("wrong", suggested - matched),
    part("right", matched),
  );
}

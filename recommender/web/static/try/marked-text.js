// A text with its mentions highlighted. They are one tab stop, and the arrow keys move among them.

import { arrowStep, h } from "../shared/dom.js";
import { percent } from "../shared/format.js";

const SURE_FROM = 0.5;
const LONGEST_TAG = 32;

export function markedText(text, found, onpick) {
  // The service counts code points, while a string's own indices count UTF-16 units.
  const characters = Array.from(text);
  const slice = (begin, end) => characters.slice(begin, end).join("");
  const mentions = found.toSorted((a, b) => a.begin - b.begin || b.end - a.end);
  const [pieces, marks] = [[], []];
  let position = 0;
  let picked = 0;

  function pick(index) {
    Object.assign(marks[picked], { tabIndex: -1, ariaPressed: "false" });
    Object.assign(marks[index], { tabIndex: 0, ariaPressed: "true" });
    onpick(mentions[(picked = index)]);
  }

  function onkeydown(event) {
    if (!arrowStep(event) || event.altKey || event.metaKey) return;
    event.preventDefault();
    marks[picked + arrowStep(event)]?.focus();
  }

  for (const [index, mention] of mentions.entries()) {
    // A mention that overlaps the one before gets the text that is left, and always its tag.
    const own = slice(Math.max(position, mention.begin), mention.end);
    marks.push(mark(own, mention, () => pick(index)));
    pieces.push(slice(position, mention.begin), marks[index]);
    position = Math.max(position, mention.end);
  }
  pick(0);
  return [
    h("p.marked", { dir: "auto", onkeydown }, pieces, slice(position)),
    h(
      "ul.legend",
      h("li", h("i.sure"), "Likely"),
      h("li", h("i.unsure"), `Under ${percent(SURE_FROM)}`),
    ),
  ];
}

function mark(text, mention, onfocus) {
  const [best] = mention.candidates;
  const label = best ? best.label || best.id : "no link";
  const letters = Array.from(label);
  const tag = letters.length > LONGEST_TAG ? `${letters.slice(0, LONGEST_TAG).join("")}…` : label;
  return h(
    best?.score >= SURE_FROM ? "span.mention.sure" : "span.mention.unsure",
    {
      role: "button",
      tabindex: -1,
      "aria-pressed": "false",
      "data-tag": label.toLowerCase() !== text.toLowerCase() && tag,
      onfocus,
      onclick: onfocus,
    },
    text,
  );
}

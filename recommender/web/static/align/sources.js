// What was read from each side, and the choice of its nodes and their names.

import { fill, h } from "../shared/dom.js";
import { number } from "../shared/format.js";
import { errorSlot, facts, field, identifier, loading, options } from "../shared/parts.js";
import { nameOf } from "./wording.js";

const SIDES = ["left", "right"];

export function sources({ task, described, signal, refresh }) {
  const [cards, working, error] = [h("div.sides"), h("div"), errorSlot()];
  const apply = h("button", { disabled: true }, "Apply the changes");
  const start = h("a.button.primary", { href: task.page, "data-start": true }, "Start labelling");
  const draw = (now) =>
    fill(
      cards,
      SIDES.map((side) => card(side, now[side])),
    );
  const report = (text) => fill(working, loading(text));

  async function replace(settings) {
    try {
      return await (await task.create(settings, report)).json();
    } catch (failure) {
      const question = "Some labelled nodes would be left out. Delete their labels for good?";
      if (!failure.message.includes("drop_stale_labels")) throw failure;
      if (!confirm(question)) throw new Error("Nothing was changed.");
      return replace({ ...settings, drop_stale_labels: true });
    }
  }

  async function onsubmit(event) {
    event.preventDefault();
    const form = new FormData(event.target);
    const chosen = (name) => form.getAll(name).filter(Boolean);
    const { aligner, remove_exclusives, seed_labels } = described;
    const settings = { aligner, remove_exclusives, seed_labels };
    for (const side of SIDES) {
      const [scope, names] = [chosen(`${side}_scope`), chosen(`${side}_name_fields`)];
      settings[side] = { stored: true, scope, name_fields: names };
    }
    error.show();
    apply.disabled = true;
    report("Reading…");
    try {
      draw(await replace(settings));
      if (!signal.aborted) start.focus();
      refresh();
    } catch (failure) {
      error.show(failure);
      apply.disabled = false;
    }
    fill(working);
  }

  draw(described);
  return h(
    "form.desk",
    { onsubmit, onchange: () => (apply.disabled = false) },
    cards,
    h(
      "div.dock",
      error.element,
      h(
        "div.card.actions",
        start,
        apply,
        working,
        h("p.muted", "Check that both were read as you meant."),
      ),
    ),
  );
}

/** A task from before types and fields were read has only its sizes. */
function card(side, { source, nodes, named, triples, available, ...read }) {
  return h(
    "section.card.stack.side",
    h("div", h("p.eyebrow", side === "left" ? "Left" : "Right"), h("h2", source)),
    facts({ Nodes: number(nodes), "With a name": number(named), Triples: number(triples) }),
    available && [
      read.left_out.length > 0 &&
        h(
          "div.left-out",
          h("h3", "Left out, or guessed"),
          read.left_out.map((text) => h("p", text)),
        ),
      terms("Types", read.types),
      terms("Fields", read.fields),
      h(
        "div.choices",
        scopeChoices(side, available.types, read.scope),
        nameChoices(side, available.fields, read.name_fields),
      ),
      h("div", h("h3.eyebrow", "Examples"), h("ul.examples", read.examples.map(example))),
    ],
  );
}

function terms(title, counts) {
  const items = counts.map(({ id, name, count }) =>
    h("li", { title: id }, name, h("span", number(count))),
  );
  return h("div", h("h3.eyebrow", title), items.length ? h("ul.terms", items) : h("p", "None"));
}

/** One list for each term that is chosen already, and at least one. */
function scopeChoices(side, types, scope) {
  if (types.length < 2 && !scope.length) return null;
  return (scope.length ? scope : [""]).map((term) =>
    choice(`${side}_scope`, "Align only", "Every type", types, term),
  );
}

function nameChoices(side, fields, chosen) {
  if (!fields.length) return null;
  const [first = "", second = "", ...more] = chosen;
  return [
    choice(`${side}_name_fields`, "Take names from", "As read", fields, first),
    [second, ...more].map((term) =>
      choice(`${side}_name_fields`, "followed by", "Nothing", fields, term),
    ),
  ];
}

function choice(name, label, none, offered, value) {
  const entries = new Map([
    ["", none],
    [value, value || none],
  ]);
  for (const { id, name: title } of offered) entries.set(id, title);
  const select = h("select", { name }, options([...entries]));
  select.value = value;
  return field(label, select);
}

function example(node) {
  const values = node.fields.map(([term, value]) => `${term}: ${value}`).join(" · ");
  return h("li", h("bdi", nameOf(node)), identifier(node.node), h("p.summary", values));
}

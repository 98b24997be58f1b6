// Every decision, stated match and inferred link, a page at a time.

import { fill, h } from "../shared/dom.js";
import { counted, moment, number } from "../shared/format.js";
import { badge, empty, errorSlot, field, options } from "../shared/parts.js";
import { latestOnly, sleep } from "../shared/timing.js";
import { actionBar, listenForKeys, onceButton, oneAtATime } from "./actions.js";
import { curatorName } from "./curator.js";
import { reopenedDesk } from "./desk.js";
import { importDialog } from "./files.js";
import { author, likelihood, nameOf, sentence } from "./wording.js";

const PAGE = 20;
const TYPING_SECONDS = 0.15;
const LISTS = {
  all: ["All labels, latest first", () => ({})],
  mine: ["My decisions", () => ({ annotator: curatorName() })],
  stated: ["Stated in the files", () => ({ status: "stated" })],
  surest: ["Inferred, surest first", () => ({ status: "inferred" })],
  doubtful: ["Inferred, least sure first", () => ({ status: "inferred", order: "ascending" })],
};
const RELATIONS = {
  match: "is",
  exclusive: "no partner",
  different: "is not",
  broader: "is narrower than",
  narrower: "is broader than",
};
const DONE = { match: "Confirmed", different: "Ruled out", none: "Removed" };

export async function review(work) {
  const { task, curator, signal } = work;
  const entries = Object.entries(LISTS).map(([key, [label]]) => [key, label]);
  const kind = h("select", { onchange: () => restart(0) }, options(entries));
  const query = h("input", {
    type: "search",
    maxlength: 500,
    placeholder: "A name, a year or an id",
    oninput: () => restart(TYPING_SECONDS),
    onkeydown: ({ key }) => ["ArrowDown", "Enter"].includes(key) && rows.focus(),
  });
  const rows = h("div.stage", { tabindex: -1, "data-start": true });
  const [status, error] = [h("p.muted", { role: "status" }), errorSlot()];
  /** Its rows stay in place as they are decided, so that no unseen one is confirmed with them. */
  let page;
  let focused = 0;

  const act = oneAtATime(rows, error, () => {
    draw();
    (rows.querySelectorAll("li .open")[focused] ?? rows).focus();
    work.refresh();
  });
  const open = () => page.decisions.filter((each) => each.status !== "confirmed" && !each.done);
  // Rows that were decided here have left the service's list, which moves the later ones up.
  const nextOffset = () => page.offset + page.decisions.filter((each) => !each.gone).length;
  const hasNext = () => page.offset + page.decisions.length < page.total;
  const turn = (offset) => () => act(() => load(Math.max(offset(), 0), (focused = 0)));
  const actions = [
    { label: "Confirm this page", key: "C", possible: () => open().length, run: confirmPage },
    {
      label: "Previous",
      key: "P",
      possible: () => page.offset,
      run: turn(() => page.offset - PAGE),
    },
    { label: "Next", key: "N", possible: hasNext, run: turn(nextOffset) },
    { label: "Undo", key: "U", run: () => act(undo) },
    { label: "Import labels", key: "I", run: () => act(importLabels) },
  ];
  const bar = actionBar(actions);
  const list = h(
    "div.desk",
    h("div.controls.filters", field("Show", kind), field("Search", query)),
    rows,
    h("div.dock", error.element, h("div.card.actions", bar.buttons, status)),
  );
  const view = h("div.view", list);

  const load = latestOnly(async (latest, offset) => {
    const filter = { ...LISTS[kind.value][1](), q: query.value, limit: PAGE };
    let found = await task.get("decisions", { ...filter, offset });
    if (offset && !found.decisions.length) {
      offset = Math.max(found.total - PAGE, 0);
      found = await task.get("decisions", { ...filter, offset });
    }
    if (!latest.aborted) page = { ...found, offset };
  });

  const restart = latestOnly(async (latest, pause) => {
    await sleep(pause);
    if (!latest.aborted) await load(0).then(draw, error.show);
  });

  async function decide(decisions, relation, what) {
    const given = decisions.map((each) => ({ ...each, relation }));
    const stored = await curator.decide(given, page.generation);
    fill(status, stored ? `Stored: ${what ?? sentence(given[0])}.` : "Nothing was stored.");
    if (!stored) return load(page.offset);
    const gone = kind.value !== "all" || relation === "none";
    for (const each of decisions) Object.assign(each, { done: DONE[relation], gone });
  }

  function confirmPage() {
    return act(async () => {
      await decide(open(), "match", counted(open().length, "match", "matches"));
      await load(page.offset, (focused = 0));
    });
  }

  async function undo() {
    fill(status, (await curator.undo()).said);
    await load(page.offset);
  }

  async function importLabels() {
    const said = await importDialog(task);
    if (said) await load(0, fill(status, said));
  }

  async function reopen(decision) {
    const closed = new AbortController();
    const { promise, resolve } = Promise.withResolvers();
    const desk = await reopenedDesk(
      work,
      decision,
      resolve,
      AbortSignal.any([signal, closed.signal]),
    );
    fill(view, desk).querySelector(".stage").focus();
    const said = await promise;
    closed.abort();
    fill(view, list);
    if (said) await load(page.offset, fill(status, said));
  }

  function row(decision, index) {
    const { left, right, relation, status: origin, done } = decision;
    const action = (label, run, attributes) =>
      onceButton(label, () => act(run, (focused = index)), {
        class: "small",
        "aria-label": `${label}: ${sentence(decision)}`,
        ...attributes,
      });
    const verdict = (label, given) => action(label, () => decide([decision], given));
    return h(
      done ? "li.done" : "li",
      end(left),
      h(`span.relation.${relation}`, RELATIONS[relation]),
      end(right),
      origin === "inferred"
        ? h("div.by", likelihood(decision.confidence), h("p.summary", decision.reason))
        : h("div.by", h("bdi", author(decision)), h("p.summary", moment(decision.time))),
      h(
        "div.row-actions",
        action("Open", () => reopen(decision), { class: "small open" }),
        done
          ? badge("good", done)
          : [
              origin !== "confirmed" && verdict("Confirm", "match"),
              origin === "inferred" ? verdict("Reject", "different") : verdict("Remove", "none"),
            ],
      ),
    );
  }

  function draw() {
    bar.update();
    const { decisions, offset, total } = page;
    const range = `${number(offset + 1)}–${number(offset + decisions.length)} of ${number(total)}`;
    const none = query.value ? `Nothing here mentions “${query.value}”.` : "There are none yet.";
    fill(
      rows,
      total
        ? [h("p.eyebrow", range), h("ol.card.rows.decisions", decisions.map(row))]
        : empty(none),
    );
  }

  function move(event) {
    if (event.key === "/") return !query.focus();
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const items = [...rows.querySelectorAll("li")];
    const here = items.indexOf(event.target.closest("li"));
    if (step) items[here + step]?.querySelector(".open").focus();
    return step;
  }

  await load(0);
  draw();
  listenForKeys(list, actions, move, signal);
  return view;
}

function end(node) {
  if (!node) return h("div");
  const { summary } = node;
  return h("div", h("bdi", nameOf(node)), h("p.summary", { title: summary }, summary || node.node));
}

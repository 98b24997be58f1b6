// Labelling one node after another.

import { button, fill, h, redrawer } from "../shared/dom.js";
import { counted } from "../shared/format.js";
import { empty, errorSlot } from "../shared/parts.js";
import { latestOnly, POLL_SECONDS, repeat } from "../shared/timing.js";
import { actionBar, listenForKeys } from "./actions.js";
import { comparison, isScored, nameOf } from "./comparison.js";
import { exportControls } from "./export.js";
import { Labeller } from "./labeller.js";
import { searchPartner } from "./partner-search.js";
import { progress } from "./progress.js";

const LIKELY_FROM = 0.05;

export async function desk(task, described, signal) {
  const labeller = new Labeller(task, described.created);
  const stage = h("div.stage", {
    tabindex: -1,
    "data-start": true,
    role: "group",
    "aria-label": "Question",
  });
  const [standing, lastStep] = [h("div.card.progress"), h("p.muted", { role: "status" })];
  const drawProgress = redrawer(standing, progress);
  const error = errorSlot();
  let { next: node, skipped, lease_seconds: leaseSeconds } = await labeller.next();
  let chosen = firstChoice(node);
  let busy = false;
  // True from a decision until the next node has come, so that none is made twice.
  let answered = false;

  const partner = () => node?.candidates[chosen];
  const open = () => node && !answered;
  const actions = [
    { label: "Match", key: "Enter", possible: () => open() && partner(), run: () => act(match) },
    { label: "No partner", key: "N", possible: open, run: () => act(exclude) },
    { label: "Search", key: "/", possible: open, run: () => act(search) },
    { label: "Skip", key: "S", possible: open, run: () => act(skip) },
    { label: "Undo", key: "U", possible: () => labeller.canUndo, run: () => act(undo) },
  ];
  const bar = actionBar(actions);

  async function match() {
    await labeller.match(node, partner());
    await advance(`Matched ${nameOf(node)} with ${nameOf(partner())}.`);
  }

  async function exclude() {
    await labeller.exclude(node);
    await advance(`${nameOf(node)} has no partner.`);
  }

  async function skip() {
    await labeller.skip(node);
    await advance(`Skipped ${nameOf(node)}.`);
  }

  async function undo() {
    await advance("Undone.", await labeller.undo());
  }

  async function search() {
    const side = node.side === "left" ? "right" : "left";
    const title = `Find ${nameOf(node)} in ${described[side].source}`;
    const found = await searchPartner(task, side, title, stage.parentElement);
    if (!found) return;
    const view = await task.get("node", { side: node.side, node: node.node, partner: found.node });
    const others = node.candidates.filter((each) => each.node !== found.node);
    // Each answer lists a limited number of neighbours, those shared with its own candidates first.
    const neighbours = new Map(
      [...node.neighbours, ...view.neighbours].map((each) => [each.node, each]),
    );
    node = {
      ...node,
      candidates: [...view.candidates, ...others],
      neighbours: [...neighbours.values()],
    };
    chosen = 0;
  }

  async function advance(done, wish) {
    answered = true;
    fill(lastStep, done);
    ({ next: node, skipped } = await labeller.next(wish));
    [chosen, answered] = [firstChoice(node), false];
    updateProgress();
  }

  /** One at a time: a key pressed meanwhile was not meant for the node that comes next. */
  async function act(action) {
    if (busy) return;
    stage.ariaBusy = busy = true;
    error.show();
    await action().catch(error.show);
    stage.ariaBusy = busy = false;
    draw();
    stage.focus({ preventScroll: true });
  }

  function choose(index) {
    if (busy || !open() || !node.candidates[index]) return;
    chosen = index;
    draw();
    stage.focus({ preventScroll: true });
  }

  function draw() {
    bar.update();
    if (open()) return fill(stage, comparison(node, chosen, described, choose));
    const resume = (label, wish) => button(label, () => act(() => advance("", wish)));
    if (answered)
      return fill(stage, empty("Your last step is saved.", resume("Load the next node")));
    if (skipped) {
      const text = `Nothing is left but the ${counted(skipped, "node")} that you skipped.`;
      return fill(stage, empty(text, resume("Go through them", { reset_skips: true })));
    }
    const text = "Every node is labelled, or is with another labeller. You can export the result.";
    return fill(stage, empty(text, resume("Look again")));
  }

  const updateProgress = latestOnly(async (latest) => {
    const now = await task.describe().catch(() => null);
    if (now && !latest.aborted) drawProgress((described = now));
  });

  /** Partners stay put, unless no fit has scored them yet and none is chosen. */
  async function fillInPartners() {
    const asked = node;
    const waiting = () => !busy && open() && node === asked && !partner() && !isScored(asked);
    if (!waiting()) return;
    const view = await task.get("node", { side: asked.side, node: asked.node }).catch(() => null);
    if (!waiting() || !view || !isScored(view)) return;
    node = { ...asked, ...view };
    chosen = firstChoice(node);
    draw();
  }

  async function renewLease() {
    if (!busy && open())
      await labeller.next({ side: node.side, node: node.node }).catch(() => null);
  }

  drawProgress(described);
  draw();
  listenForKeys({ actions, choose, move: (step) => choose(chosen + step) }, signal);
  repeat(POLL_SECONDS, signal, () => updateProgress().then(fillInPartners));
  repeat(leaseSeconds / 3, signal, renewLease);
  return h(
    "div.page.desk",
    h(
      "header.heading",
      h("div", h("a.back", { href: "#/align" }, "All tasks"), h("h1", task.name)),
      exportControls(task, error.show),
    ),
    standing,
    stage,
    h("div.dock", error.element, h("div.card.actions", bar.buttons, lastStep)),
  );
}

/** An unlikely partner must be chosen by hand, so that Enter alone cannot match it. */
function firstChoice(node) {
  return node?.candidates[0]?.score >= LIKELY_FROM ? 0 : -1;
}

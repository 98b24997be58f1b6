// Deciding on a node: the next one that the service asks about, or one reopened from the review.

import { arrowStep, button, fill, h } from "../shared/dom.js";
import { counted } from "../shared/format.js";
import { empty, errorSlot } from "../shared/parts.js";
import { POLL_SECONDS, repeat } from "../shared/timing.js";
import { actionBar, listenForKeys, oneAtATime } from "./actions.js";
import { comparison, decisionOn, isScored } from "./comparison.js";
import { searchPartner } from "./partner-search.js";
import { nameOf, otherSide, sentence } from "./wording.js";

const LIKELY_FROM = 0.05;
const REVERSED = { broader: "narrower", narrower: "broader" };

/** What the two desks share. `advance(said, decision)` shows what comes after a decision. */
class Desk {
  node = null;
  chosen = -1;
  /** The generation of the task that `node` shows. */
  seen = 0;
  stage = h("div.stage", {
    tabindex: -1,
    "data-start": true,
    role: "group",
    "aria-label": "Question",
  });
  status = h("p.muted", { role: "status" });
  error = errorSlot();
  act = oneAtATime(this.stage, this.error, () => this.#redraw());

  constructor(work, { advance, actions, otherwise }) {
    Object.assign(this, { work, advance, otherwise });
    const onPair = (label, key, relation, hint) => ({
      label,
      key,
      hint,
      possible: () => this.partner,
      run: () => this.decide(relation),
    });
    const onNode = (label, key, run) => ({ label, key, run, possible: () => this.node });
    this.actions = [
      onPair("Match", "Enter", "match"),
      onPair("Not this one", "X", "different"),
      onNode("No partner", "N", () => this.decide("exclusive")),
      onPair("Broader", "B", "broader", "The candidate is broader than the node"),
      onPair("Narrower", "R", "narrower", "The candidate is narrower than the node"),
      onNode("Search", "/", () => this.act(() => this.#search())),
      ...actions,
    ];
    this.bar = actionBar(this.actions);
  }

  get partner() {
    return this.node?.candidates[this.chosen];
  }

  get busy() {
    return this.stage.ariaBusy === "true";
  }

  /** An unlikely partner must be chosen by hand, so that Enter alone cannot match it. */
  show(node, seen) {
    const likely = (each) => each.score >= LIKELY_FROM && !decisionOn(node, each);
    Object.assign(this, { node, seen, chosen: node?.candidates.findIndex(likely) ?? -1 });
  }

  /** Puts a node of the other side beside this one. */
  async offer(partner) {
    const { node } = this;
    const view = await this.work.task.get("node", { side: node.side, node: node.node, partner });
    const others = node.candidates.filter((each) => each.node !== partner);
    // Each answer lists a limited number of neighbours, those shared with its own candidates first.
    const neighbours = new Map(
      [...node.neighbours, ...view.neighbours].map((each) => [each.node, each]),
    );
    this.node = {
      ...node,
      candidates: [...view.candidates, ...others],
      neighbours: [...neighbours.values()],
    };
    this.chosen = 0;
  }

  decide(relation) {
    const { node } = this;
    const decision = {
      [node.side]: node,
      [otherSide(node.side)]: relation === "exclusive" ? null : this.partner,
      relation: (node.side === "right" && REVERSED[relation]) || relation,
    };
    return this.store(decision);
  }

  store(decision) {
    return this.act(async () => {
      const stored = await this.work.curator.decide([decision], this.seen);
      const said = stored ? `Stored: ${sentence(decision)}.` : "Your decision was not stored.";
      await this.advance(said, stored && decision);
    });
  }

  start(signal) {
    const element = h(
      "div.desk",
      this.stage,
      h("div.dock", this.error.element, h("div.card.actions", this.bar.buttons, this.status)),
    );
    listenForKeys(element, this.actions, (event) => this.#pick(event), signal);
    this.draw();
    return element;
  }

  draw() {
    this.bar.update();
    const { node, chosen, work } = this;
    const choose = (index) => this.#choose(index);
    fill(this.stage, node ? comparison(node, chosen, work.described, choose) : this.otherwise());
  }

  #redraw() {
    this.draw();
    this.stage.focus({ preventScroll: true });
    if (this.stage.getBoundingClientRect().top < 0) this.stage.scrollIntoView();
  }

  #pick(event) {
    const step = !event.target.matches(".neighbours") && arrowStep(event);
    const digit = /^[1-9]$/.test(event.key);
    if (digit || step) this.#choose(digit ? event.key - 1 : this.chosen + step);
    return digit || step;
  }

  #choose(index) {
    if (this.busy || !this.node?.candidates[index]) return;
    this.chosen = index;
    this.#redraw();
  }

  async #search() {
    const { task, described } = this.work;
    const side = otherSide(this.node.side);
    const found = await searchPartner(task, side, this.node, described[side].source);
    if (found) await this.offer(found.node);
  }
}

export async function queueDesk(work) {
  const { task, curator, signal } = work;
  /** The latest answer of the service, or null from a step until the next node has come. */
  let turn;
  /** Since the last decision. They are this tab's to undo. */
  let skips = [];
  const desk = new Desk(work, {
    otherwise,
    advance: (said) => {
      skips = [];
      return next(said);
    },
    actions: [
      { label: "Skip", key: "S", possible: () => desk.node, run: () => desk.act(skip) },
      { label: "Undo", key: "U", run: () => desk.act(undo) },
    ],
  });
  const here = () => ({ side: desk.node.side, node: desk.node.node });
  const heldBy = (name) => `${name || "Someone else"} has that node now.`;

  async function next(said, wish) {
    desk.show((turn = null));
    fill(desk.status, said);
    turn = await curator.send("next", wish);
    desk.show(turn.next, turn.generation);
    if (turn.held_by !== null) fill(desk.status, `${said} ${heldBy(turn.held_by)}`);
    work.refresh();
  }

  async function skip() {
    await curator.send("skip", here());
    skips.push({ wish: here(), name: nameOf(desk.node) });
    await next(`Skipped “${skips.at(-1).name}”.`);
  }

  async function undo() {
    const skipped = skips.pop();
    if (skipped) return next(`Undid: skipping “${skipped.name}”.`, skipped.wish);
    const { said, batch } = await curator.undo();
    if (!batch) return fill(desk.status, said);
    const [change] = batch.changes;
    const side = change.left ? "left" : "right";
    await next(said, batch.added === 1 ? { side, node: change[side].node } : {});
    if (change.left && change.right && desk.node?.node === change.left.node)
      await desk.offer(change.right.node);
  }

  function otherwise() {
    const resume = (label, wish) => button(label, () => desk.act(() => next("", wish)));
    if (!turn) return empty("Your last step is saved.", resume("Load the next node"));
    if (turn.skipped) {
      const text = `Nothing is left for you but the ${counted(turn.skipped, "node")} you skipped.`;
      return empty(text, resume("Go through them", { reset_skips: true }));
    }
    const others = new Intl.ListFormat("en").format(turn.with_others.map((n) => n || "a script"));
    if (others) return empty(`The last nodes are with ${others}.`, resume("Look again"));
    return empty("Every node is labelled. You can export the result.");
  }

  /** Partners stay put, unless no fit has scored them yet and none is chosen. */
  async function fillInPartners() {
    const asked = desk.node;
    const waiting = () => !desk.busy && desk.node === asked && !desk.partner && !isScored(asked);
    if (!asked || !waiting()) return;
    const view = await task.get("node", here()).catch(() => null);
    if (!waiting() || !view || !isScored(view)) return;
    desk.show({ ...asked, ...view }, desk.seen);
    desk.draw();
  }

  async function renewLease() {
    const asked = desk.node;
    if (desk.busy || !asked || document.hidden) return;
    const now = await curator.send("next", here()).catch(() => null);
    if (now && now.held_by !== null && desk.node === asked)
      fill(desk.status, `You were away. ${heldBy(now.held_by)} Press S for another.`);
  }

  await next("");
  repeat(POLL_SECONDS, signal, fillInPartners);
  repeat(turn.lease_seconds / 3, signal, renewLease);
  document.addEventListener("visibilitychange", renewLease, { signal });
  return desk.start(signal);
}

/** `leave(said)` is called once the decision is settled, or when the curator goes back. */
export async function reopenedDesk(work, decision, leave, signal) {
  const side = decision.left ? "left" : "right";
  const reason = `You reopened: ${sentence(decision)}.`;
  const standing = () => desk.node && decisionOn(desk.node, desk.partner);
  let lastSaid;
  const desk = new Desk(work, {
    otherwise: () => empty("Your last step is saved."),
    async advance(said, stored) {
      fill(desk.status, (lastSaid = said));
      if (["match", "exclusive", "none"].includes(stored?.relation)) return leave(said);
      desk.show(null);
      await load();
    },
    actions: [
      {
        label: "Remove",
        key: "Delete",
        possible: standing,
        run: () => desk.store({ ...standing(), relation: "none" }),
      },
      { label: "Back", key: "Escape", run: () => leave(lastSaid) },
    ],
  });

  async function load() {
    const view = await work.task.get("node", { side, node: decision[side].node });
    desk.show({ ...view, reason }, view.generation);
  }

  await load();
  if (decision.left && decision.right) await desk.offer(decision.right.node);
  else desk.chosen = -1;
  return desk.start(signal);
}

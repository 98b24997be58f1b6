// One person's turn at a task: what they decide, and how to take it back.

const UNDO_STEPS = 500;

/** Each tab is a labeller of its own, and stays the same one over a reload. */
function annotator() {
  sessionStorage.annotator ??= `console-${crypto.getRandomValues(new Uint32Array(2)).join("")}`;
  return sessionStorage.annotator;
}

export class Labeller {
  #task;
  #key;
  #steps;

  constructor(task, created) {
    this.#task = task;
    // A task made anew under an old name must not inherit the old one's steps.
    this.#key = `steps ${task.name} ${created}`;
    this.#steps = JSON.parse(sessionStorage[this.#key] ?? "[]");
  }

  get canUndo() {
    return this.#steps.length > 0;
  }

  /** The service holds the node for this labeller. `wish` may name a node, or reset the skips. */
  next(wish = {}) {
    return this.#send("next", wish);
  }

  async match(node, partner) {
    const pair = node.side === "left" ? [node.node, partner.node] : [partner.node, node.node];
    this.#remember(node, await this.#send("labels", { matches: [pair] }));
  }

  async exclude(node) {
    this.#remember(node, await this.#send("labels", { exclusive: { [node.side]: [node.node] } }));
  }

  async skip(node) {
    this.#remember(node, await this.#send("skip", { side: node.side, node: node.node }));
  }

  /** Gives the node that the undone step was about. */
  async undo() {
    const { batch, ...node } = this.#steps.at(-1);
    try {
      if (batch) await this.#send("undo", { batch });
    } catch (error) {
      // A conflict means that the label is gone already.
      if (error.status !== 409) throw error;
    }
    this.#keep(this.#steps.slice(0, -1));
    return node;
  }

  #send(route, body) {
    return this.#task.post(route, { annotator: annotator(), ...body });
  }

  #remember({ side, node }, answer) {
    this.#keep([...this.#steps, { side, node, batch: answer?.batch }].slice(-UNDO_STEPS));
  }

  #keep(steps) {
    this.#steps = steps;
    sessionStorage[this.#key] = JSON.stringify(steps);
  }
}

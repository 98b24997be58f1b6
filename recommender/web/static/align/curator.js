// The person at work: their name, their decisions, and how to take one back.

import { h } from "../shared/dom.js";
import { field } from "../shared/parts.js";
import { resolveConflict } from "./conflict.js";
import { batchSentence } from "./wording.js";

const NAME_KEY = "linkwright curator";

export function curatorName() {
  return localStorage.getItem(NAME_KEY);
}

export function nameForm(named) {
  const input = h("input", {
    value: curatorName(),
    required: true,
    pattern: ".*\\S.*",
    maxlength: 100,
    autocomplete: "name",
    "data-start": true,
  });
  function onsubmit(event) {
    event.preventDefault();
    localStorage.setItem(NAME_KEY, input.value.trim());
    named();
  }
  return h(
    "form.stack",
    { onsubmit },
    h("p", "Each decision is stored with your name, and you can undo it under that name anywhere."),
    h("div.controls", field("Your name", input), h("button.primary", "Continue")),
  );
}

export class Curator {
  #task;
  #firstSeen;
  /** The batch of an undo whose reply never came. Trying again must not undo one more. */
  #undoing;

  constructor(task, described) {
    this.#task = task;
    this.#firstSeen = described.generation;
  }

  send(route, body) {
    return this.#task.post(route, { annotator: curatorName(), ...body });
  }

  /** Resolves to the service's answer, or to null if they let another decision stand. */
  async decide(decisions, seen, rivals = "ask") {
    const byId = decisions.map(({ left, right, relation }) => ({
      left: left?.node,
      right: right?.node,
      relation,
    }));
    try {
      const answer = await this.send("decisions", { decisions: byId, seen, rivals });
      this.#undoing = null;
      return answer;
    } catch (error) {
      if (!error.problem?.conflicts) throw error;
      const choice = await resolveConflict(decisions, error.problem);
      return choice ? this.decide(decisions, error.problem.generation, choice) : null;
    }
  }

  /** Resolves to what to tell them, and the `batch` that was undone, if one was. */
  async undo() {
    const again = this.#undoing;
    const batch = again ?? (await this.#latest());
    if (!batch) return { said: "You have nothing to undo." };
    const what = batchSentence(batch);
    const many = (batch.added || batch.removed) > 1;
    if (!again && many && !confirm(`Undo ${what}?`)) return { said: "Nothing was undone." };
    this.#undoing = batch;
    try {
      const { removed, restored } = await this.send("undo", {
        batch: batch.batch,
        seen: this.#firstSeen,
      });
      this.#undoing = null;
      if (!hasLabels(removed) && !hasLabels(restored))
        return { said: `Undid your part in: ${what}. Another decision on it stands.` };
      const back = batch.added && hasLabels(restored) ? " What it replaced is back." : "";
      return { said: `Undid: ${what}.${back}`, batch };
    } catch (error) {
      if (error.problem?.detail) this.#undoing = null;
      if (!again || (await this.#latest())?.batch === batch.batch) throw error;
      return { said: `Undid: ${what}.`, batch };
    }
  }

  async #latest() {
    return (await this.#task.get("history", { annotator: curatorName(), limit: 1 })).batches[0];
  }
}

function hasLabels(labels) {
  return Object.values({ ...labels, ...labels.exclusive }).some((list) => list.length);
}

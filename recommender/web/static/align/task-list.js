import { button, h, redrawer } from "../shared/dom.js";
import { counted } from "../shared/format.js";
import { empty, errorSlot } from "../shared/parts.js";
import { POLL_SECONDS, repeat } from "../shared/timing.js";
import { labelCount, progressFacts } from "./progress.js";
import { listTasks, Task } from "./task.js";

export function taskList(tasks, signal) {
  const list = h("div");
  const error = errorSlot();
  const none = "There are no tasks yet. Create one below, from two knowledge bases or two files.";
  const draw = redrawer(list, (all) =>
    all.length ? h("div.card.rows", all.map(row)) : empty(none),
  );

  function row(described) {
    const { name, left, right } = described;
    const task = new Task(name);
    async function remove() {
      try {
        const labels = counted(labelCount(await task.describe()), "label");
        if (!confirm(`Delete “${name}” and its ${labels}? This cannot be undone.`)) return;
        await task.delete();
        draw(await listTasks());
      } catch (failure) {
        error.show(failure);
      }
    }
    return h(
      "article.task",
      h("div", h("h3", name), h("p.muted", `${left.source} and ${right.source}`)),
      progressFacts(described),
      button("Delete", remove, { "aria-label": `Delete ${name}`, "data-key": `delete ${name}` }),
      h(
        "a.button.primary",
        { href: task.page, "aria-label": `Label ${name}`, "data-key": task.page },
        "Label",
      ),
    );
  }

  draw(tasks);
  repeat(POLL_SECONDS, signal, () => listTasks().then(draw, () => null));
  return h("div.stack", error.element, list);
}

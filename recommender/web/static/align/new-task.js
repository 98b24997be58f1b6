// The form that creates a task from knowledge bases or files.

import { fill, h } from "../shared/dom.js";
import { errorSlot, field, loading, options } from "../shared/parts.js";
import { listTasks, Task } from "./task.js";

export function newTaskForm(bases, signal) {
  const name = h("input", { required: true, maxlength: 100, autocomplete: "off" });
  const submit = h("button.primary", "Create task");
  const working = h("div");
  const error = errorSlot();

  async function onsubmit(event) {
    event.preventDefault();
    const form = new FormData(event.target);
    for (const key of ["left_kb", "right_kb"]) if (!form.get(key)) form.delete(key);
    const task = new Task(name.value.trim());
    const report = (text) => fill(working, loading(text));
    error.show();
    submit.disabled = true;
    report("Reading the sources…");
    try {
      // The service takes a name in use as a request to replace that task's graphs.
      if ((await listTasks()).some((other) => other.name === task.name)) {
        throw new Error(`There is already a task named “${task.name}”. Choose another name.`);
      }
      // An address cannot carry these, so the service would never get to refuse them.
      if (/^\.*$|\//.test(task.name))
        throw new Error("Start the name with a letter or digit, and leave out “/”.");
      await task.create(form, report);
      if (!signal.aborted) location.hash = `${task.page}/sources`;
    } catch (failure) {
      error.show(failure);
    }
    submit.disabled = false;
    fill(working);
  }

  return h(
    "form.card.stack",
    { onsubmit },
    h(
      "div.new-task",
      field("Name", name),
      graphFields("left", "Left", bases, bases[0]),
      graphFields("right", "Right", bases, bases[1]),
    ),
    h(
      "p.muted",
      "A file is a spreadsheet or CSV table of records or triples, RDF, OBO, a TEI register or an INCEpTION export. You will see what was read before you label.",
    ),
    error.element,
    h("div.controls", submit, working),
  );
}

function graphFields(side, title, bases, preset) {
  const choices = [...bases.map(({ name }) => [name, name]), ["", "Upload a file…"]];
  const source = h("select", { name: `${side}_kb`, onchange: update }, options(choices));
  const files = h(
    "fieldset.stack",
    field(`${title} file`, h("input", { type: "file", name: side, required: true })),
    field(
      `${title} names (optional, for a table of triples)`,
      h("input", { type: "file", name: `${side}_names` }),
    ),
  );
  function update() {
    files.hidden = files.disabled = source.value !== "";
  }
  source.value = preset?.name ?? "";
  update();
  return h("div.stack", field(`${title} graph`, source), files);
}

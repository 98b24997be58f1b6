// The list of alignment tasks at #/align, or a view of one at #/align/TASK[/review|/sources].

import { get } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { empty, heading } from "../shared/parts.js";
import { newTaskForm } from "./new-task.js";
import { taskList } from "./task-list.js";
import { listTasks, Task } from "./task.js";
import { workspace } from "./workspace.js";

export async function alignPage(signal, name) {
  const status = await get("status", null, signal);
  if (!status.full_access) {
    return closed(
      "This token opens only some recommenders. Ask for the service’s main token to align graphs.",
    );
  }
  const tasks = await listTasks();
  const described = tasks.find((task) => task.name === name);
  if (described) return workspace(new Task(name), described, location.hash.split("/")[3], signal);
  if (name)
    return closed(
      `There is no task named “${name}”.`,
      h("a", { href: "#/align" }, "See all tasks"),
    );
  return h(
    "div.page",
    heading(
      "Align",
      "Match the records of two sources. You answer a few questions, and the rest is inferred.",
    ),
    h("section.section", h("h2", "Tasks"), taskList(tasks, signal)),
    h("section.section", h("h2", "New task"), newTaskForm(status.knowledge_bases, signal)),
  );
}

function closed(...why) {
  return h("div.page", h("h1", "Align"), empty(...why));
}

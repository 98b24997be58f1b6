// Dialogs that save a task's links as a file, and take labels from one.

import { button, fill, h } from "../shared/dom.js";
import { counted } from "../shared/format.js";
import { errorSlot, field, loading, options } from "../shared/parts.js";
import { curatorName } from "./curator.js";
import { dialog } from "./dialog.js";

const FORMATS = {
  csv: "CSV: matches, and nodes with no partner",
  sssom: "SSSOM: every decision",
  turtle: "Turtle: every decision, with owl:sameAs unless inferred",
  oaei: "OAEI: matches, broader and narrower",
};

export function exportDialog(task) {
  const format = h("select", options(Object.entries(FORMATS)));
  const inferred = h("input", { type: "checkbox", checked: true });
  const fields = [field("Format", format), h("label.check", inferred, "With inferred links")];
  return formDialog("Export", fields, "Save the file", async (report) => {
    const response = await task.export(
      { format: format.value, inferred: inferred.checked },
      report,
    );
    // The last file name in the header is the one that may have letters of any script.
    const name = response.headers.get("Content-Disposition").match(/[^=']+$/)[0];
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: decodeURIComponent(name) }).click();
    URL.revokeObjectURL(href);
  });
}

/** Resolves to what to tell the curator, or to undefined. */
export function importDialog(task) {
  const files = h("input", { type: "file", required: true, multiple: true });
  const vouched = h("input", { type: "checkbox" });
  const fields = [
    field("A table, SSSOM (with its .yml, if it has one), RDF or OAEI file", files),
    h("label.check", vouched, "A person has checked every link in it"),
  ];
  return formDialog("Import labels", fields, "Import", async (report) => {
    const form = new FormData();
    for (const file of files.files) {
      const part = /\.ya?ml$/i.test(file.name) ? "metadata" : "file";
      if (form.has(part)) throw new Error("Choose one file of labels at a time.");
      form.set(part, file);
    }
    form.set("annotator", curatorName());
    form.set("accept_inferred", vouched.checked);
    const { added, notes } = await (await task.import(form, report)).json();
    return [`Imported ${counted(added, "new label")}.`, ...notes].join(" ");
  });
}

function formDialog(title, fields, label, send) {
  const [submit, working, error] = [h("button.primary", label), h("div"), errorSlot()];
  const report = (text) => fill(working, loading(text));
  return dialog(title, (done) => {
    async function onsubmit(event) {
      event.preventDefault();
      error.show();
      submit.disabled = true;
      report("Working…");
      await send(report).then(done, error.show);
      submit.disabled = false;
      fill(working);
    }
    const cancel = button("Cancel", () => done());
    const controls = h("div.controls", submit, cancel, working);
    return h("form.stack", { onsubmit }, fields, error.element, controls);
  });
}

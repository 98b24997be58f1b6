// Saves a task's links as a file.

import { button, h } from "../shared/dom.js";
import { options } from "../shared/parts.js";

const FORMATS = { csv: "CSV", sssom: "SSSOM", turtle: "owl:sameAs Turtle", oaei: "OAEI alignment" };

export function exportControls(task, showError) {
  const format = h("select", { "aria-label": "Export format" }, options(Object.entries(FORMATS)));
  const inferred = h("input", { type: "checkbox", checked: true });
  const control = button("Export", save);
  const report = (text) => (control.textContent = text);

  async function save() {
    showError();
    control.disabled = true;
    report("Exporting…");
    try {
      const response = await task.export(
        { format: format.value, inferred: inferred.checked },
        report,
      );
      const [, download] = response.headers.get("Content-Disposition").match(/filename="?([^";]+)/);
      const href = URL.createObjectURL(await response.blob());
      h("a", { href, download }).click();
      URL.revokeObjectURL(href);
    } catch (error) {
      showError(error);
    }
    control.disabled = false;
    report("Export");
  }

  return h(
    "div.controls.export",
    h("label.check", inferred, "With inferred links"),
    format,
    control,
  );
}

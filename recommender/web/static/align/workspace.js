// The frame around a task's views: who is at work, how good the export is, and the way to it.

import { button, fill, h, redrawer } from "../shared/dom.js";
import { empty, loading } from "../shared/parts.js";
import { latestOnly, POLL_SECONDS, repeat, sleep } from "../shared/timing.js";
import { Curator, curatorName, nameForm } from "./curator.js";
import { queueDesk } from "./desk.js";
import { dialog } from "./dialog.js";
import { exportDialog } from "./files.js";
import { progress } from "./progress.js";
import { review } from "./review.js";
import { sources } from "./sources.js";

const VIEWS = new Map([
  ["", { label: "Label", open: queueDesk }],
  ["review", { label: "Review", open: review }],
  ["sources", { label: "Sources", open: sources }],
]);

export async function workspace(task, described, asked, left) {
  const view = VIEWS.has(asked) ? asked : "";
  const replaced = new AbortController();
  const signal = AbortSignal.any([left, replaced.signal]);
  const [body, standing, who] = [h("div.view"), h("div.card.progress"), h("div")];
  const drawProgress = redrawer(standing, progress);
  const focusBody = () => body.querySelector("[data-start]")?.focus({ preventScroll: true });

  const refresh = latestOnly(async (latest) => {
    const now = await Promise.all([task.describe(), task.get("curve")]).catch((error) => [error]);
    if (latest.aborted || signal.aborted) return;
    const [fresh, curve] = now;
    if (fresh.status === 404 || (curve && fresh.created !== described.created)) return close();
    if (curve) drawProgress((work.described = fresh), curve.points);
  });

  /** What each view is given. `described` is kept up to date. */
  const work = { task, described, curator: new Curator(task, described), signal, refresh };

  function close() {
    replaced.abort();
    standing.hidden = true;
    const text = "This task has been deleted, or made anew. Nothing more is stored from this page.";
    fill(
      body,
      empty(
        text,
        button("Load it again", () => location.reload()),
      ),
    );
  }

  function drawName() {
    const name = curatorName();
    const attributes = { "aria-label": `${name}: change your name` };
    fill(who, name && button(h("bdi", name), rename, attributes));
  }

  async function rename() {
    await dialog("Your name", (done) => nameForm(done));
    drawName();
    focusBody();
  }

  const needsFit = () => {
    const { aligner, fit } = work.described;
    return view === "" && aligner === "auto" && !fit.ready && !fit.error;
  };

  async function open() {
    if (view !== "sources" && !curatorName()) {
      await new Promise((named) => fill(body, h("div.card.welcome", nameForm(named))));
      drawName();
    }
    if (needsFit()) fill(body, loading("Comparing the two sources…"));
    while (needsFit() && !signal.aborted) await sleep(0.5).then(refresh);
    const shown = !signal.aborted && (await VIEWS.get(view).open(work));
    if (signal.aborted) return;
    fill(body, shown);
    focusBody();
  }

  drawName();
  drawProgress(described, []);
  refresh();
  repeat(POLL_SECONDS, signal, refresh);
  open().catch((error) =>
    fill(
      body,
      empty(
        error.message,
        button("Try again", () => location.reload()),
      ),
    ),
  );
  return h(
    "div.page.workspace",
    h(
      "header.heading",
      h("div", h("a.back", { href: "#/align" }, "All tasks"), h("h1", { dir: "auto" }, task.name)),
      h(
        "div.tabs",
        { role: "navigation", "aria-label": "Views of the task" },
        [...VIEWS].map(([key, { label }]) =>
          h(
            "a",
            {
              href: key ? `${task.page}/${key}` : task.page,
              "aria-current": key === view && "page",
            },
            label,
          ),
        ),
      ),
      h(
        "div.controls",
        who,
        button("Export", () => exportDialog(task).then(focusBody)),
      ),
    ),
    standing,
    body,
  );
}

// Whether the service works, how to plug it in, and what it has learnt.

import { get } from "../shared/api.js";
import { h, redrawer } from "../shared/dom.js";
import { counted, moment } from "../shared/format.js";
import { badge, errorSlot, heading, notice } from "../shared/parts.js";
import { POLL_SECONDS, repeat } from "../shared/timing.js";
import { knowledgeBases, syncStates } from "./knowledge-bases.js";
import { models } from "./models.js";
import { recommenders } from "./recommenders.js";

const HEALTH = {
  ok: ["good", "Running"],
  degraded: ["warning", "Needs attention"],
  unavailable: ["warning", "Not ready"],
  silent: ["bad", "No answer"],
};

export async function overviewPage(signal) {
  const [health, problems, bases, offered, learnt] = Array.from({ length: 5 }, () => h("div"));
  const error = errorSlot();
  const drawHealth = redrawer(health, (state) => badge(...HEALTH[state]));
  const drawProblems = redrawer(problems, (texts, notices) => [
    texts.map((text) => notice(text)),
    notices.map(shortfall),
  ]);
  const drawBases = redrawer(bases, (all, fullAccess) => knowledgeBases(all, fullAccess, update));
  const drawOffered = redrawer(offered, recommenders);
  const drawLearnt = redrawer(learnt, models);

  async function update() {
    const status = await get("status", null, signal);
    error.show();
    drawHealth(status.status);
    // A knowledge base's tile shows its own error.
    const shownBelow = (text) => status.knowledge_bases.some(({ error }) => error && text.endsWith(error));
    drawProblems(
      status.problems.filter((text) => !shownBelow(text)),
      status.notices,
    );
    drawBases(status.knowledge_bases, status.full_access, syncStates());
    drawOffered(status.recommenders);
    drawLearnt(status.models);
    return status;
  }

  const { version } = await update();
  repeat(POLL_SECONDS, signal, () =>
    update().catch((failure) => {
      error.show(failure);
      drawHealth("silent");
    }),
  );
  return h(
    "div.page",
    heading("Overview", `Linkwright ${version}. This page keeps itself up to date.`, health),
    error.element,
    problems,
    section("Knowledge bases", "What mentions are linked to.", bases),
    section(
      "Recommenders",
      "In INCEpTION, open the project’s Settings › Recommenders and create one with these values. Up to release 31, tick “Trainable” for the training capability.",
      offered,
    ),
    section("Models", "What has been learnt from the annotations.", learnt),
  );
}

function shortfall({ recommender, project, count, last, message }) {
  const where = `${recommender}, project ${project}`;
  return notice(message, `${where}: ${counted(count, "time")}, last on ${moment(last)}.`);
}

function section(title, lead, content) {
  return h("section.section", { "aria-label": title }, h("h2", title), h("p.muted", lead), content);
}

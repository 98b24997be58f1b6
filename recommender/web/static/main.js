// Shows the page that the address names: #/overview, #/try, #/align or #/align/TASK.

import { alignPage } from "./align/page.js";
import { overviewPage } from "./overview/page.js";
import { button, fill, h } from "./shared/dom.js";
import { empty, loading } from "./shared/parts.js";
import { tryPage } from "./try/page.js";

// A page is `async (signal, argument) => element`. The signal ends when the user leaves it.
const PAGES = new Map([
  ["overview", overviewPage],
  ["try", tryPage],
  ["align", alignPage],
]);

const main = document.querySelector("main");
let visit;

async function show() {
  visit?.abort();
  const { signal } = (visit = new AbortController());
  const [, asked, argument = ""] = location.hash.split("/");
  const name = PAGES.has(asked) ? asked : "overview";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.textContent} · Linkwright`;
  }
  fill(main, loading("Loading…"));
  const page = await open(PAGES.get(name), signal, argument);
  if (signal.aborted) return;
  fill(main, page);
  main.querySelector("[data-start]")?.focus({ preventScroll: true });
  scrollTo(0, 0);
}

async function open(page, signal, argument) {
  try {
    return await page(signal, decodeURIComponent(argument));
  } catch (error) {
    return h(
      "div.page",
      h("h1", "This page did not load"),
      empty(error.message, button("Try again", show)),
    );
  }
}

addEventListener("hashchange", show);
show();

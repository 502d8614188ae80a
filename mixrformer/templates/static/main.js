// Choosing the screen by the address, and keeping the state fresh.

import { follow, refresh, state } from "./api.js";
import { divesScreen } from "./dives.js";
import { fill } from "./dom.js";
import { modelsScreen } from "./models.js";
import { notify, showTasks } from "./notices.js";
import { reportScreen } from "./report.js";
import { reviewScreen } from "./review.js";
import { showRunControl } from "./run.js";
import { welcomeScreen } from "./welcome.js";

const SCREENS = { dives: divesScreen, review: reviewScreen, report: reportScreen, models: modelsScreen };
let leaving = new AbortController();

function show() {
  leaving.abort();
  leaving = new AbortController();
  const [asked, query] = location.hash.slice(1).split("?");
  const name = Object.hasOwn(SCREENS, asked) ? asked : "dives";
  document.querySelector("header").hidden = !state.workspace;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}`;
  const screen = state.workspace ? SCREENS[name] : welcomeScreen;
  fill(document.querySelector("main"), screen(leaving.signal, Object.fromEntries(new URLSearchParams(query))));
}

async function poll() {
  const lost = await refresh().then(() => false, () => true);
  document.querySelector("#lost").hidden = !lost;
  setTimeout(poll, 1000);
}

addEventListener("unhandledrejection", (event) => {
  notify(event.reason.message, "error");
  if (event.reason.constructor.name === "Refusal") event.preventDefault();
});
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
addEventListener("hashchange", show);
follow("workspace", show);
follow("tasks", showTasks);
follow("run", showRunControl);
poll();

// The run: its button in the header, and its panel with progress, messages and the schedule.

import { follow, post, refresh, state } from "./api.js";
import { button, fill, h, select } from "./dom.js";
import { inWords, notify, progress } from "./notices.js";

const STAGES = {
  "Stage ingest": "Reading the pictures",
  "Stage pair": "Pairing grades with originals",
  "Stage validate": "Checking the pairs",
  "Stage train": "Learning and testing the look",
  "Stage enhance": "Enhancing",
};
const ENDINGS = { finished: "The run is done", stopped: "The run was stopped", failed: "The run failed" };
export const OVERTAKEN = "The model in use has changed since these results were made. Press Train and enhance to make them again.";
const INTERVALS = [["", "Off"], ["15m", "Every 15 minutes"], ["1h", "Every hour"], ["1d", "Every day"]];

const status = h("a", { href: "#dives" });
const startOrStop = button("", async () => {
  const route = state.run.state === "running" ? "run/stop" : "run/start";
  Object.assign(startOrStop, { disabled: true, textContent: route === "run/stop" ? "Stopping…" : "Starting…" });
  try {
    await post(route);
    await refresh();
  } finally {
    startOrStop.disabled = false;
    showRunControl();
  }
});
fill(document.querySelector("#run-control"), status, startOrStop);
let watched;

// The innermost activity that counts its steps says most.
function currentActivity() {
  const { activities } = state.run;
  const activity = activities.findLast((each) => each.total) ?? activities.at(-1);
  return activity && { ...activity, title: STAGES[activity.title] ?? activity.title };
}

export function showRunControl() {
  const { run } = state;
  const running = run.state === "running";
  fill(status, running ? inWords(currentActivity() ?? { title: "Running" }) : ENDINGS[run.state]);
  startOrStop.className = running ? "" : "primary";
  if (!startOrStop.disabled) fill(startOrStop, running ? "Stop" : "Train and enhance");
  if (run.state === "failed" && watched === run.began) notify(run.error || ENDINGS.failed, "error");
  if (run.state === "finished" && watched === run.began && !document.querySelector(".run-panel")) {
    notify(`${ENDINGS.finished}. ${state.outcome?.headline ?? ""}`, state.outcome?.verdict === "promoted" ? "" : "warning");
  }
  watched = running ? run.began : null;
}

function outcome() {
  if (!state.outcome) return null;
  const { verdict, headline, has_failed_files, is_overtaken } = state.outcome;
  if (is_overtaken) return h("p.notice.warning", {}, OVERTAKEN);
  const link = (href, text) => h("a.button", { href }, text);
  return [
    h(["promoted", "chosen"].includes(verdict) ? "p.notice" : "p.notice.warning", {}, headline),
    verdict === "rejected" && h("p", {}, "It did not prove better than the model in use, which stays. Correct more photos; or see its pictures, and promote it yourself."),
    has_failed_files && h("p.notice.error", {}, "Some files could not be used. The messages name each, with its remedy."),
    h(".row", {}, link("#review?order=doubt", "Review the results"), verdict !== "skipped" && link("#models", "See the verdict")),
  ];
}

export function runPanel(signal) {
  const latest = h(".stack");
  const schedule = h(".stack");
  const log = h("details", {}, h("summary", {}, "Its messages"), h(""));
  const panel = h("aside.run-panel.stack.scrolls", {}, schedule, latest);

  function showRun() {
    const { run } = state;
    const stage = run.activities.find((each) => each.title in STAGES)?.title;
    const step = ([key, text]) => h("li", key === stage ? { ariaCurrent: "step" } : {}, text);
    fill(latest,
      h("h2", {}, { idle: "No run yet", running: "Running" }[run.state] ?? ENDINGS[run.state]),
      run.state === "idle" && h("p.quiet", {}, "A run checks the dives, learns from your grades, and enhances every photo and video."),
      run.state === "running" && [h("ol.steps", {}, Object.entries(STAGES).map(step)), progress(currentActivity())],
      run.state === "stopped" && h("p.quiet", {}, "Finished work is kept. The next run goes on from there."),
      run.error && h("p.notice.error", {}, run.error),
      run.state === "finished" && outcome(),
      run.messages.length > 0 && log);
    fill(log.lastChild, run.messages.map((text) => h("p.log.quiet", {}, text)));
  }

  function showSchedule() {
    const every = state.schedule?.when.replace("every ", "") ?? "";
    const options = INTERVALS.some(([key]) => key === every) ? INTERVALS : [...INTERVALS, [every, state.schedule.when]];
    const choice = select("Schedule", options, every, async (value) => {
      choice.disabled = true;
      choice.after(h("span.quiet", {}, value ? "Starting…" : "Stopping…"));
      await post("schedule", { every: value }).then(refresh).finally(showSchedule);
    });
    const link = state.schedule && h("a", { href: state.schedule.page, target: "_blank" }, "Open Prefect");
    fill(schedule,
      h(".row", {}, h("h2", {}, "Schedule"), choice, link),
      state.schedule && h("p.quiet", {}, "It takes new dives and grades by itself, until you turn it off or the computer restarts."));
  }

  follow("run", showRun, signal);
  follow("outcome", showRun, signal);
  follow("schedule", showSchedule, signal);
  showRun();
  showSchedule();
  return panel;
}

// Messages in the corner, and the progress of the server's tasks.

import { post, refresh, state } from "./api.js";
import { button, fill, h } from "./dom.js";

const SHOWN_MS = 8000, LONG_MS = 30_000;
const notices = document.querySelector("#notices");
const shownTasks = new Map();

export function notify(text, kind = "") {
  if ([...notices.children].some((notice) => notice.dataset.text === text)) return;
  const notice = h(".notice.row", {}, h("p.grow.log", {}, text), closing(() => notice.remove()));
  if (kind) notice.classList.add(kind);
  onceSeen(kind ? LONG_MS : SHOWN_MS, () => notice.remove());
  notice.dataset.text = text;
  notices.append(notice);
}

// Time counts only while the tab is in sight.
function onceSeen(milliseconds, then) {
  if (document.hidden) document.addEventListener("visibilitychange", () => onceSeen(milliseconds, then), { once: true });
  else setTimeout(then, milliseconds);
}

function timeLeft(seconds) {
  if (seconds === null) return "";
  if (seconds < 90) return `, ${Math.ceil(seconds)} s left`;
  return seconds < 5400 ? `, ${Math.round(seconds / 60)} min left` : `, ${(seconds / 3600).toFixed(1)} h left`;
}

export function inWords({ title, done, total, seconds_left }) {
  return total ? `${title}: ${done} of ${total}${timeLeft(seconds_left)}` : `${title}…`;
}

export function progress(activity) {
  const bar = h("progress", activity?.total ? { max: activity.total, value: activity.done } : {});
  return h("", {}, activity && h("p.quiet", {}, inWords(activity)), bar);
}

export function showTasks() {
  for (const [id, notice] of shownTasks) {
    if (!state.tasks.some((task) => task.id === id)) shownTasks.delete(id) && notice.remove();
  }
  for (const task of state.tasks) {
    const dismiss = () => post(`tasks/${task.id}/dismiss`).then(refresh);
    if (!shownTasks.has(task.id)) shownTasks.set(task.id, notices.appendChild(h(".notice")));
    const notice = shownTasks.get(task.id);
    if (task.state === "running") {
      if (!notice.firstChild) fill(notice, h(".row", {}, h("p.grow", {}, task.title), button("Cancel", dismiss)), h(""));
      fill(notice.lastChild, progress(task.activity));
    } else if (!notice.classList.contains("row")) {
      notice.className = `notice row ${task.state === "failed" ? "error" : task.lines.length ? "warning" : ""}`;
      const lines = h("ul.quiet", {}, task.lines.map((line) => h("li", {}, line)));
      fill(notice, h(".grow", {}, task.outcome, lines), closing(dismiss)).hidden = !task.outcome;
      if (!task.outcome) dismiss();
      else if (task.state === "finished" && !task.lines.length) onceSeen(task.changes_data ? SHOWN_MS : LONG_MS, dismiss);
    }
  }
}

const closing = (onclick) => button("×", onclick, { ariaLabel: "Dismiss" });

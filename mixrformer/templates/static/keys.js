// The review's keys, which follow Lightroom's.

import { dialog, h } from "./dom.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEYS = [
  [["Enter", "E"], "Open the photo", (review) => review.open()],
  [["G", "Escape"], "Back to the grid", (review) => review.close()],
  [["\\", "B"], "Before or after", (review) => review.toggleBefore()],
  [["Y"], "Side by side", (review) => review.toggleMode("side")],
  [["S"], "Before and after with a slider", (review) => review.toggleMode("slider")],
  [["Z", "Space"], "Zoom to full pixels, or play a video", (review) => review.toggleZoom()],
  [["J"], "Show clipping: red for highlights, blue for shadows", (review) => review.toggleClipping()],
  [["P"], "Flag as good", (review) => review.mark("good")],
  [["X"], "Flag as bad", (review) => review.mark("bad")],
  [["U"], "Remove the flag", (review) => review.mark(null)],
  [["D"], "Correct", (review) => review.toggleCorrecting()],
  [["W"], "Pick a grey for the white balance", (review) => review.isAdjusting && review.correction.togglePicker()],
  [["Ctrl+S"], "Save the correction as a grade", (review) => review.isAdjusting && review.correction.save()],
  [["Ctrl+C"], "Copy the correction", (review) => review.isAdjusting && review.correction.copy()],
  [["Ctrl+V"], "Paste it to the selection", (review) => review.paste()],
  [["Ctrl+Z"], "Undo", (review) => review.correction.undo()],
  [["Ctrl+A"], "Select all", (review) => review.selectAll()],
  [["Home"], "The first photo", (review) => review.move(-Infinity)],
  [["End"], "The last photo", (review) => review.move(Infinity)],
  [["?"], "These keys", showKeys],
];

export function showKeys() {
  const arrows = [["Arrows"], "Next and previous. With Shift: select, or move a zoomed photo"];
  const row = ([keys, text]) => [h("span", {}, keys.map((key) => [h("kbd", {}, key), " "])), h("span", {}, text)];
  dialog("Keys", h(".keys", {}, [arrows, ...KEYS].map(row)));
}

export function onKey(review, event) {
  const { target, key, shiftKey } = event;
  const isControl = (event.ctrlKey || event.metaKey) && !event.altKey;
  if (!review.current || document.querySelector("dialog") || target.matches("select")) return;
  if (target.matches("input, video") && (key in ARROWS || key === "Home" || key === "End")) return;
  if (target.matches("button, a, video") && (key === "Enter" || key === " ")) return;
  if (key in ARROWS && !event.altKey && !isControl) {
    event.preventDefault();
    return review.arrow(...ARROWS[key], shiftKey);
  }
  const name = (isControl ? "Ctrl+" : "") + (key === " " ? "Space" : key.length === 1 ? key.toUpperCase() : key);
  const [, , action] = KEYS.find(([keys]) => keys.includes(name)) ?? [];
  if (!action || (event.altKey && key !== "\\")) return;
  event.preventDefault();
  action(review);
}

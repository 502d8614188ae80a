// The review's toolbar, its line of advice, and the panel beside an open photo.

import { state } from "./api.js";
import { button, counted, diveName, fileName, fill, h, select } from "./dom.js";
import { handOver } from "./handover.js";
import { showKeys } from "./keys.js";
import { OVERTAKEN } from "./run.js";

export const DOUBTFUL = 1.3; // Times the dive's usual doubt.
const ORDERS = [["capture", "In capture order"], ["doubt", "Most doubtful first"]];
const FILTERS = [["all", "All"], ["good", "Flagged good"], ["bad", "Flagged bad"], ["unflagged", "Not flagged"], ["graded", "Graded"]];
const MODES = [["before", "Before", "\\"], ["after", "After", "\\"], ["slider", "Slider", "S"], ["side", "Side by side", "Y"]];
const ENOUGH_GRADES = 5;

export class ReviewControls {
  #dives = h("span");
  #count = h("span.quiet.grow");
  #name = h("h2");
  #facts = h("p.quiet");
  #refusal = h("p.quiet");
  #updates = [];
  #shownDives;
  advice = h("p.advice");

  constructor(review) {
    this.review = review;
    const { viewer } = review;
    const inGrid = { hidden: () => review.isOpen }, whenOpen = { hidden: () => !review.isOpen };
    const forPhotos = { hidden: () => !review.isOpen || review.current.video };
    const flag = (mark, label, key) => this.#button(label, key,
      () => review.mark(review.marks[review.current.path] === mark ? null : mark),
      { ariaPressed: () => review.marks[review.current?.path] === mark, disabled: () => !review.current });

    this.toolbar = h(".toolbar.row", {},
      this.#live(h(".row", {}, this.#dives,
        select("Order", ORDERS, review.order, (order) => review.arrange({ order })),
        select("Show", FILTERS, review.filter, (filter) => review.arrange({ filter }))), inGrid),
      this.#button("Grid", "G", () => review.close(), whenOpen),
      this.#button("←", "Previous", () => review.move(-1), whenOpen),
      this.#button("→", "Next", () => review.move(1), whenOpen),
      this.#count,
      this.#button("Before", "\\", () => review.toggleBefore(), { ...inGrid, ariaPressed: () => review.gridSide === "before" }),
      MODES.map(([mode, label, key]) =>
        this.#button(label, key, () => review.setMode(mode), { ...forPhotos, ariaPressed: () => viewer.mode === mode })),
      this.#button("100%", "Z", () => review.toggleZoom(), { ...forPhotos, ariaPressed: () => viewer.zoomed }),
      this.#button("Clipping", "J", () => review.toggleClipping(), { ...forPhotos, ariaPressed: () => viewer.clipping }),
      flag("good", "✓ Good", "P"),
      flag("bad", "✕ Bad", "X"),
      this.#button("Correct", "D", () => review.toggleCorrecting(), { ...inGrid, disabled: () => !review.current }),
      this.#button("Paste", "Ctrl+V", () => review.paste(), { hidden: () => !review.copied }),
      this.#button("Undo", "Ctrl+Z", () => review.correction.undo()),
      this.#button("Export…", "", () => this.#export(), { disabled: () => !review.current }),
      button("Keys", showKeys, { title: "?" }));

    this.inspector = this.#live(h("aside.inspector.stack.scrolls", {}, this.#name, this.#facts,
      this.#button("Correct this photo", "D", () => review.toggleCorrecting(), { hidden: () => review.isCorrecting || this.#whyNot() }),
      this.#refusal,
      this.#live(review.correction.element, { hidden: () => !review.isAdjusting })), whenOpen);
  }

  draw() {
    const { current, shots, selected, index, isOpen, facts, dives, name, viewer } = this.review;
    if (this.#shownDives !== (this.#shownDives = JSON.stringify(dives))) {
      const open = (dive) => (location.hash = `review?${new URLSearchParams({ dive })}`);
      fill(this.#dives, select("Dive", dives.map((dive) => [dive, diveName(dive)]), name, open));
    }
    const chosen = selected.size > 1 ? `, ${selected.size} selected` : "";
    fill(this.#count, isOpen ? `${index + 1} of ${shots.length}` : counted(shots.length, "file") + chosen);
    fill(this.advice, this.#advice());
    for (const update of this.#updates) update();
    if (!isOpen) return;
    fill(this.#name, fileName(current.path));
    const doubt = current.doubt > DOUBTFUL && !current.corrected && `Doubt: ${current.doubt.toFixed(1)} times the dive's usual. ${current.reason}.`;
    fill(this.#facts, [current.problem ? `Set aside: ${current.problem}.` : viewer.unreadable !== current.path && facts?.origin, doubt].filter(Boolean).join(" "));
    fill(this.#refusal, this.#whyNot()).hidden = !this.#whyNot();
  }

  #whyNot() {
    const { current } = this.review;
    if (current && this.review.viewer.unreadable === current.path) return "It cannot be read, and so cannot be corrected.";
    if (current?.video) return "A video is enhanced with the look that your photos teach.";
    return current?.export && `It has your own export, ${fileName(current.export)}, so it is not corrected here.`;
  }

  #advice() {
    const { dive, shots, order, isOpen } = this.review;
    if (dive.problems.length) return dive.problems[0];
    if (!dive.shots.length) return "This dive has no photos or videos.";
    if (!shots.length) return "No photo is of that kind. Choose All to see the others.";
    if (state.running) return "A run is under way. Its results appear here when it is done.";
    if (state.outcome?.is_overtaken) return OVERTAKEN;
    const grades = dive.graded;
    if (order === "doubt" && !dive.shots.some((shot) => shot.doubt)) return "Results are ranked by doubt in a run: press Train and enhance.";
    if (grades >= ENOUGH_GRADES && dive.new) return `${counted(grades, "grade")}. Press Train and enhance, and the rest will follow them.`;
    const how = isOpen ? "" : "Double-click a photo to look closer. ";
    if (grades >= ENOUGH_GRADES) return `${how}Correct results that are wrong, and train again.`;
    return `${how}To teach your look, correct ${ENOUGH_GRADES} photos from different parts of the dive, in one taste: ${grades} done.`;
  }

  #export() {
    const { name, dive, shots, selected, marks } = this.review;
    const paths = (rows) => rows.map((shot) => shot.path);
    const selection = ["The selection", paths(shots.filter((shot) => selected.has(shot.path)))];
    const choices = [
      ["The whole dive", paths(dive.shots)],
      ["Those flagged good", paths(dive.shots).filter((path) => marks[path] === "good")],
      ["All but those flagged bad", paths(dive.shots).filter((path) => marks[path] !== "bad")],
    ];
    return handOver(name, selected.size > 1 ? [selection, ...choices] : [...choices, selection]);
  }

  #button(label, title, onclick, properties = {}) {
    return this.#live(button(label, onclick, { title }), properties);
  }

  // Each property follows its function. Elements are kept, so that none loses the focus.
  #live(element, properties) {
    for (const [name, value] of Object.entries(properties)) this.#updates.push(() => (element[name] = Boolean(value())));
    return element;
  }
}

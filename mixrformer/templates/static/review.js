// Reviewing a dive: its order, the selection and the flags, and which of its parts is shown.

import { follow, get, post } from "./api.js";
import { Correction, drafts } from "./correction.js";
import { counted, dialog, empty, fill, h } from "./dom.js";
import { Grid } from "./grid.js";
import { onKey } from "./keys.js";
import { notify } from "./notices.js";
import { DOUBTFUL, ReviewControls } from "./review-controls.js";
import { Viewer } from "./viewer.js";

export const reviewAddress = (query) => `#review?${new URLSearchParams(query)}`;
const DWELL_MS = 400; // Making a photo ready for the sliders costs a second, so passing it does not.
let lastDive, copied;

class Review {
  shots = [];
  index = 0;
  selected = new Set();
  marks = {};
  facts = null; // Of the open photo, from the server.
  isCorrecting = false;
  gridSide = "after";
  #anchor;
  #dweltOn;
  #direction = 1;
  #marking = Promise.resolve();
  #loads = 0;

  constructor(signal, { dive, photo, at, order = "capture", filter = "all" }) {
    Object.assign(this, { signal, name: dive ?? lastDive, order, filter, isOpen: Boolean(photo) });
    this.#anchor = photo ?? at;
    this.grid = new Grid(this);
    this.viewer = new Viewer(() => this.toggleZoom(), () => this.controls.draw());
    this.correction = new Correction(this);
    this.controls = new ReviewControls(this);
    this.body = h(".columns", {}, this.grid.element, this.viewer.element, this.controls.inspector);
    this.element = h(".review");
    addEventListener("keydown", (event) => onKey(this, event), { signal });
    signal.addEventListener("abort", () => this.viewer.close());
    follow("revision", () => this.load(), signal);
    for (const key of ["running", "outcome"]) follow(key, () => this.dive && this.draw(), signal);
    follow("marks", () => this.#loadMarks(), signal);
    this.#loadMarks().finally(() => this.load());
  }

  get current() { return this.shots[this.index]; }
  get copied() { return copied; }
  get isAdjusting() { return this.isOpen && this.isCorrecting && !this.current.video && !this.current.export; }

  async load() {
    const turn = ++this.#loads;
    this.dives = await get("dives");
    if (!this.dives.length) {
      const link = h("a.button", { href: "#dives" }, "Go to Dives");
      return fill(this.element, empty("Nothing to review yet", h("p", {}, "Add a dive first."), link));
    }
    lastDive = this.name = this.dives.includes(this.name) ? this.name : this.dives[0];
    const dive = await get("dive", { name: this.name }).catch((error) => error);
    if (turn !== this.#loads || this.signal.aborted) return;
    if (dive instanceof Error) return fill(this.element, empty("This dive cannot be shown", h("p", {}, dive.message)));
    this.dive = dive;
    const isNew = !this.body.isConnected;
    if (isNew) fill(this.element, this.controls.toolbar, this.controls.advice, this.body);
    this.arrange();
    if (isNew) this.#focus();
  }

  async #loadMarks() {
    const pending = this.#marking;
    await pending;
    const marks = await get("marks");
    if (pending !== this.#marking) return this.#loadMarks();
    this.marks = marks;
    if (this.dive) this.draw();
  }

  // A flag does not filter a photo away at once: the next key would hit another.
  arrange(changes = {}) {
    Object.assign(this, changes);
    const path = this.current?.path ?? this.#anchor;
    const wanted = {
      all: () => true,
      unflagged: (shot) => !this.marks[shot.path],
      graded: (shot) => shot.corrected || shot.export,
    }[this.filter] ?? ((shot) => this.marks[shot.path] === this.filter);
    this.shots = this.dive.shots.filter(wanted);
    if (this.order === "doubt") this.shots.sort((one, other) => (other.doubt ?? -1) - (one.doubt ?? -1));
    this.index = changes.order ? 0 : Math.max(0, this.shots.findIndex((shot) => shot.path === path));
    this.selected = this.selected.intersection(new Set(this.shots.map((shot) => shot.path)));
    if (this.selected.size < 2 && this.current) this.selected = new Set([(this.#anchor = this.current.path)]);
    this.isOpen &&= Boolean(this.current);
    this.draw();
    if (changes.order || changes.filter) this.#focus();
    this.loadFacts();
  }

  async loadFacts(dwell = DWELL_MS) {
    if (!this.isOpen) return;
    const { path } = this.current;
    const facts = await get("shot", { path }).catch((error) => ({ origin: error.message }));
    if (path !== this.current?.path) return;
    this.facts = { path, ...facts };
    this.draw();
    await new Promise((resolve) => setTimeout(resolve, dwell));
    if (path !== this.current?.path) return;
    this.#dweltOn = path;
    this.draw();
  }

  draw() {
    if (this.signal.aborted) return;
    const { current, isOpen, order, filter } = this;
    this.grid.element.hidden = isOpen;
    this.viewer.element.hidden = !isOpen;
    if (this.facts?.path !== current?.path) this.facts = null;
    if (isOpen) {
      this.correction.show(current, this.facts?.adjustments);
      const neighbours = [1, 2, 3, -1].map((step) => this.shots[this.index + step * this.#direction]).filter(Boolean);
      const isReady = this.isAdjusting && this.#dweltOn === current.path;
      const adjustments = isReady ? this.correction.adjustments : drafts.get(current.path);
      this.viewer.show(current, adjustments, neighbours);
    } else this.grid.draw();
    this.controls.draw();
    const address = reviewAddress({ dive: this.name, order, filter, [isOpen ? "photo" : "at"]: current?.path ?? "" });
    const opens = isOpen && !location.hash.match(/[?&]photo=/); // Back then leads to the grid.
    if (location.hash !== address) history[opens ? "pushState" : "replaceState"](null, "", address);
  }

  badges(shot) {
    const mark = this.marks[shot.path];
    return [
      mark && h(`span.badge.${mark}`, {}, mark === "good" ? "✓ good" : "✕ bad"),
      shot.video && h("span.badge", {}, "▶ video"),
      shot.export && h("span.badge", {}, "your export"),
      shot.corrected && h("span.badge", {}, "corrected"),
      drafts.has(shot.path) && h("span.badge.warning", {}, "not saved"),
      shot.doubt > DOUBTFUL && !shot.corrected && h("span.badge.warning", {}, "doubtful"),
    ];
  }

  choose(path, { shiftKey, ctrlKey, metaKey } = {}) {
    const placeOf = (wanted) => this.shots.findIndex((shot) => shot.path === wanted);
    this.index = placeOf(path);
    if (shiftKey) {
      const [first, last] = [Math.max(0, placeOf(this.#anchor)), this.index].sort((a, b) => a - b);
      this.selected = new Set(this.shots.slice(first, last + 1).map((shot) => shot.path));
    } else {
      if (!(ctrlKey || metaKey)) this.selected.clear();
      if (!this.selected.delete(path)) this.selected.add(path);
      this.#anchor = path;
    }
    this.draw();
    this.loadFacts();
  }

  move(step, shiftKey) {
    this.#direction = Math.sign(step);
    this.choose(this.shots[Math.min(this.shots.length - 1, Math.max(0, this.index + step))].path, { shiftKey });
    if (!this.isOpen) this.grid.reveal();
  }

  arrow(x, y, shiftKey) {
    if (!this.isOpen) this.move(x + y * this.grid.columns, shiftKey);
    else if (shiftKey && this.viewer.zoomed) this.viewer.panByKey(x, y);
    else this.move(x + y);
  }

  selectAll() {
    this.selected = new Set(this.shots.map((shot) => shot.path));
    this.close();
  }

  open() {
    this.isOpen = true;
    this.choose(this.current.path);
    this.#focus();
  }

  close() {
    this.isOpen = this.viewer.zoomed = false;
    this.viewer.onpick = null;
    this.viewer.close();
    this.draw();
    this.#focus();
  }

  #focus() {
    (this.isOpen ? this.viewer : this.grid).element.focus();
    if (!this.isOpen) this.grid.reveal();
  }

  setMode(mode) {
    this.viewer.mode = mode;
    this.open();
  }

  toggleMode(mode) {
    this.setMode(this.isOpen && this.viewer.mode === mode ? "after" : mode);
  }

  toggleBefore() {
    if (this.isOpen) return this.toggleMode("before");
    this.gridSide = this.gridSide === "after" ? "before" : "after";
    this.draw();
  }

  toggleZoom() {
    if (this.isOpen && this.current.video) return this.viewer.togglePlaying();
    this.viewer.zoomed = this.isOpen && !this.viewer.zoomed;
    this.open();
  }

  toggleClipping() {
    this.viewer.clipping = !this.viewer.clipping;
    this.open();
  }

  toggleCorrecting() {
    this.isCorrecting = !this.isOpen || !this.isCorrecting;
    this.viewer.onpick = null;
    this.open();
  }

  get #chosen() {
    return this.isOpen ? [this.current.path] : [...this.selected];
  }

  mark(mark) {
    const paths = this.#chosen;
    for (const path of paths) this.marks[path] = mark;
    this.draw();
    this.#marking = this.#marking.then(() => post("marks", { paths, mark })).catch((error) => {
      notify(`The flag was not saved. ${error.message}`, "error");
      for (const path of paths) delete this.marks[path];
      this.draw();
    });
  }

  copy(correction) {
    copied = correction;
    notify("Copied. Select other photos, and press Paste.");
    this.close();
  }

  async paste() {
    if (!copied) return;
    const chosen = new Set(this.#chosen);
    chosen.delete(copied.path);
    if (!chosen.size) return notify("Select the photos to paste to.");
    const own = this.shots.filter((shot) => shot.corrected && chosen.has(shot.path)).length;
    const warning = h("p", {}, `This replaces the correction of ${counted(own, "photo")}. You can undo it.`);
    if (!own || (await dialog("Replace corrections?", warning, "Replace"))) await this.correction.paste(copied, [...chosen]);
  }
}

export const reviewScreen = (signal, query) => new Review(signal, query).element;

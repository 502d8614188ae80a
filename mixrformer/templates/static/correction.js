// The sliders. They only hold numbers: the server makes every picture.

import { post, task } from "./api.js";
import { button, fill, h } from "./dom.js";

const SLIDERS = ["exposure", "temperature", "tint", "contrast", "shadows", "highlights", "saturation"];
const NEUTRAL = Object.fromEntries(SLIDERS.map((name) => [name, 0]));
const isSame = (one, other) => SLIDERS.every((name) => one[name] === other[name]);

// Adjustments that are not yet saved, by photo. They outlast a reload.
export const drafts = new Map(JSON.parse(sessionStorage.getItem(location.pathname) ?? "[]"));
addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());

function keepDraft(path, adjustments) {
  if (adjustments) drafts.set(path, adjustments);
  else drafts.delete(path);
  sessionStorage.setItem(location.pathname, JSON.stringify([...drafts]));
}

export class Correction {
  #shot;
  #saved = null; // Until the server has said.
  #isSaving = false;
  #inputs = {};
  #picker = button("Pick a grey", () => this.togglePicker(), { title: "Then click something grey or white (W)" });
  #save = button("Save as a grade", () => this.save(), { className: "primary", title: "Ctrl+S" });
  #copy = button("Copy", () => this.copy(), { title: "Then select other photos, and paste (Ctrl+C)" });
  #remove = button("Remove the grade", () => this.remove());
  element = h(".stack", {},
    h("", {}, SLIDERS.map((name) => this.#slider(name))),
    h(".row", {}, this.#picker, button("Reset", () => this.#set(NEUTRAL)), this.#copy),
    h(".row", {}, this.#save, this.#remove));

  constructor(review) {
    this.review = review;
  }

  get adjustments() {
    return drafts.get(this.#shot?.path) ?? this.#saved;
  }

  show(shot, saved) {
    [this.#shot, this.#saved] = [shot, saved];
    const values = this.adjustments ?? NEUTRAL;
    for (const [name, input] of Object.entries(this.#inputs)) {
      Object.assign(input, { value: values[name], disabled: !saved });
      fill(input.nextSibling, `${values[name] > 0 ? "+" : ""}${values[name]}`);
    }
    this.#picker.ariaPressed = Boolean(this.review.viewer.onpick);
    this.#save.disabled = this.#isSaving || !drafts.has(shot.path);
    this.#copy.disabled = isSame(values, NEUTRAL);
    this.#remove.hidden = !shot.corrected;
    fill(this.#save, shot.corrected && !drafts.has(shot.path) ? "Saved" : "Save as a grade");
  }

  togglePicker() {
    const { viewer } = this.review;
    viewer.onpick = viewer.onpick ? null : async (x, y) => {
      const shot = this.#shot;
      viewer.onpick = null;
      const picked = await post("white-balance", { path: shot.path, adjustments: this.adjustments, x, y });
      if (shot.path === this.#shot.path) this.#set(picked);
    };
    this.review.draw();
  }

  async save() {
    const { path } = this.#shot, { adjustments } = this;
    if (this.#isSaving || !drafts.has(path)) return;
    if (isSame(adjustments, NEUTRAL)) return this.remove();
    this.#isSaving = true;
    this.review.draw();
    try {
      await this.#carryOut("corrections/save", { path, adjustments }, [path]);
    } finally {
      this.#isSaving = false;
      this.review.draw();
    }
  }

  remove() {
    const paths = [this.#shot.path];
    return this.#carryOut("corrections/remove", { paths }, paths);
  }

  copy() {
    if (!this.#copy.disabled) this.review.copy({ path: this.#shot.path, adjustments: this.adjustments });
  }

  paste(copied, copies) {
    const isNew = this.review.dive.shots.some((shot) => shot.path === copied.path && !shot.corrected);
    return this.#carryOut("corrections/save", { ...copied, copies }, isNew ? [copied.path, ...copies] : copies);
  }

  // Ctrl+Z first takes back what is not saved.
  undo() {
    const path = this.review.current?.path;
    if (!this.review.isOpen || !drafts.has(path)) return this.#carryOut("corrections/undo", {}, []);
    keepDraft(path, null);
    this.review.draw();
  }

  async #carryOut(route, body, paths) {
    const before = paths.map((path) => drafts.get(path));
    if (!(await task(route, body))) return;
    await this.review.loadFacts(0);
    // A slider that was moved meanwhile stays where it is.
    paths.forEach((path, i) => drafts.get(path) === before[i] && keepDraft(path, null));
    this.review.draw();
  }

  #set(adjustments) {
    keepDraft(this.#shot.path, this.#saved && isSame(adjustments, this.#saved) ? null : adjustments);
    if (this.review.viewer.mode === "before") this.review.viewer.mode = "after";
    this.review.draw();
  }

  #slider(name) {
    const range = name === "exposure" ? { min: -3, max: 3, step: 0.05 } : { min: -100, max: 100, step: 1 };
    const label = name[0].toUpperCase() + name.slice(1);
    const input = (this.#inputs[name] = h("input", { type: "range", ariaLabel: label, ...range }));
    input.oninput = () => this.#set({ ...this.adjustments, [name]: input.valueAsNumber });
    input.ondblclick = () => this.#set({ ...this.adjustments, [name]: 0 });
    input.onpointerup = () => this.review.viewer.element.focus(); // The arrows then change the photo.
    return h(".adjustment", {}, label, input, h("span.number"));
  }
}

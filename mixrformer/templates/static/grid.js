// A grid of any number of thumbnails. Only those in sight exist.

import { pictureAddress } from "./api.js";
import { fileName, fill, h } from "./dom.js";

const LEAST_WIDTH = 220, SHAPE = 0.9;

export class Grid {
  #cells = new Map();
  #sheet = h("");
  #height = 1;
  columns = 1;
  element = h(".grid", { tabIndex: 0, role: "listbox", ariaLabel: "Photos", ariaMultiSelectable: true }, this.#sheet);

  // `review` has the shots in order, the selection, and what a click does.
  constructor(review) {
    this.review = review;
    this.element.onscroll = () => this.draw();
    new ResizeObserver(() => this.reveal()).observe(this.element);
  }

  reveal() {
    this.draw();
    const { scrollTop, clientHeight } = this.element;
    const top = Math.floor(Math.max(0, this.review.index) / this.columns) * this.#height;
    this.element.scrollTop = Math.min(top, Math.max(scrollTop, top + this.#height - clientHeight));
  }

  draw() {
    const { clientWidth, clientHeight, scrollTop } = this.element;
    if (!clientWidth) return;
    const { shots } = this.review;
    const columns = (this.columns = Math.max(1, Math.floor(clientWidth / LEAST_WIDTH)));
    const width = clientWidth / columns, height = (this.#height = Math.round(SHAPE * width));
    this.#sheet.style.height = `${Math.ceil(shots.length / columns) * height}px`;
    const first = Math.floor(scrollTop / height) * columns;
    const visible = shots.slice(first, Math.ceil((scrollTop + clientHeight) / height) * columns);

    for (const [path, cell] of this.#cells) {
      if (visible.some((shot) => shot.path === path)) continue;
      cell.firstChild.removeAttribute("src"); // This withdraws its request.
      cell.remove();
      this.#cells.delete(path);
    }
    visible.forEach((shot, offset) => {
      const place = first + offset, cell = this.#cellOf(shot);
      const [left, top] = [(place % columns) * width, Math.floor(place / columns) * height];
      cell.style.cssText = `left: ${left}px; top: ${top}px; width: ${width}px; height: ${height}px`;
    });
  }

  #cellOf(shot) {
    const { path } = shot, { review } = this;
    if (!this.#cells.has(path)) {
      const image = h("img", { draggable: false, alt: "" });
      image.onerror = () => (image.alt = "Cannot be shown. Open it for the reason.");
      const cell = h(".cell", { role: "option", id: `cell-${encodeURIComponent(path)}` }, image, h(".badges"), h(".name", {}, fileName(path)));
      cell.onclick = (event) => review.choose(path, event);
      cell.ondblclick = () => review.open();
      this.#cells.set(path, this.#sheet.appendChild(cell));
    }
    const cell = this.#cells.get(path), [image, badges] = cell.children;
    const source = pictureAddress(path, review.gridSide, "thumbnail");
    if (image.getAttribute("src") !== source) image.src = source;
    cell.title = [path, shot.problem, shot.reason].filter(Boolean).join("\n");
    cell.ariaSelected = review.selected.has(path);
    if (cell.classList.toggle("current", path === review.current?.path)) this.element.ariaActiveDescendantElement = cell;
    fill(badges, review.badges(shot));
    return cell;
  }
}

// One photo or video, before and after: alone, split by a slider or side by side; fitted or zoomed.

import { address, pictureAddress, request, state } from "./api.js";
import { fill, h } from "./dom.js";

const IMAGES_KEPT = 14, DRAGGED_PIXELS = 4;

export class Viewer {
  mode = "after";
  zoomed = false;
  clipping = false;
  onpick = null; // While it is set, a click picks a place instead of zooming.
  unreadable = null; // The path of the photo that could not be shown.
  #shot;
  #adjustments;
  #images = new Map();
  #ahead = [];
  #place = { x: 0.5, y: 0.5 };
  #panes = { before: this.#pane("before", "Before"), after: this.#pane("after", "After") };
  #message = h("p.message", { hidden: true });
  #split = h("input", { type: "range", value: 50, ariaLabel: "Before and after" });
  element = h(".viewer", { tabIndex: -1 }, this.#panes.before.element, this.#panes.after.element, this.#split, this.#message);

  constructor(onzoom, onunreadable) {
    Object.assign(this, { onzoom, onunreadable });
    this.#split.oninput = () => this.element.style.setProperty("--at", `${this.#split.value}%`);
    this.#split.onpointerup = () => this.element.focus();
    this.element.onpointerdown = (event) => event.target.tagName === "IMG" && this.#press(event);
    this.#pan(0, 0);
  }

  // With `adjustments`, after is the model's result with those. `neighbours` are loaded next.
  show(shot, adjustments, neighbours) {
    if (shot.path !== this.#shot?.path) {
      for (const pane of Object.values(this.#panes)) pane.loading = null;
    }
    [this.#shot, this.#adjustments] = [shot, adjustments];
    const mode = shot.video ? "side" : this.mode;
    this.element.className = `viewer ${mode}${this.zoomed ? " zoomed" : ""}${this.onpick ? " picking" : ""}`;
    if (shot.video) return this.#play(shot);
    const sides = ["after", "before"].filter((side) => mode === side || !(mode in this.#panes));
    const shown = Promise.all(sides.map((side) => this.#update(side)));
    const ahead = (this.#ahead = neighbours.filter((each) => !each.video && !this.zoomed)
      .flatMap((each) => sides.map((side) => this.#address(each, side))));
    shown.then(async () => {
      for (const url of ahead) if (ahead === this.#ahead) await this.#image(url).catch(() => {});
    });
  }

  close() {
    this.#ahead = [];
    for (const pane of Object.values(this.#panes)) this.#put(pane, null, null);
  }

  #pane(side, label) {
    const badge = h("span.badge", {}, label);
    return { badge, element: h(`.pane.${side}`, {}, badge), shown: null, loading: null };
  }

  #put(pane, media, url) {
    pane.element.querySelector("video")?.pause();
    fill(pane.element, media, pane.badge);
    pane.shown = url;
  }

  #say(text) {
    fill(this.#message, text).hidden = !text;
  }

  #address(shot, side, adjustments) {
    const size = this.zoomed ? "full" : "screen", { clipping } = this;
    if (side === "before" || !adjustments) return pictureAddress(shot.path, side, size, { clipping });
    const { clientHeight, clientWidth } = this.element;
    const [height, width] = [clientHeight, clientWidth].map((side) => Math.round(side * devicePixelRatio));
    const query = { path: shot.path, clipping, revision: state.revision, ...(!this.zoomed && { height, width }) };
    return address("adjusted", { ...query, adjustments: JSON.stringify(adjustments) });
  }

  #image(url, keep = true) {
    if (this.#images.has(url)) return this.#images.get(url);
    // Zoomed, a pixel of the photo is a pixel of the screen.
    const image = h("img", { draggable: false, alt: "", srcset: `${url} ${this.zoomed ? devicePixelRatio : 1}x` });
    image.classList.toggle("full", this.zoomed);
    const loaded = image.decode().then(() => image, async () => {
      this.#images.delete(url);
      await request(url); // It throws the server's reason.
      throw new Error("It is too large for this browser to show");
    });
    if (keep) this.#images.set(url, loaded);
    if (this.#images.size > IMAGES_KEPT) this.#images.delete(this.#images.keys().next().value);
    return loaded;
  }

  // One request at a time: while a slider moves, the positions in between are passed over.
  async #update(side) {
    const pane = this.#panes[side], wanted = () => this.#address(this.#shot, side, this.#adjustments);
    if (pane.loading) return;
    const turn = (pane.loading = {});
    for (let url; (url = wanted()) !== pane.shown; ) {
      const slow = setTimeout(() => pane.loading === turn && this.#say(this.zoomed ? "Loading full pixels…" : "Loading…"), 300);
      const image = await this.#image(url, !this.zoomed && !url.includes("/adjusted")).catch((error) => error);
      clearTimeout(slow);
      if (pane.loading !== turn) return;
      const failed = image instanceof Error;
      this.#say(failed ? `This cannot be shown: ${image.message}` : "");
      this.#put(pane, failed ? null : image, url);
      this.unreadable = failed && !url.includes("/adjusted") ? this.#shot.path : null;
      if (this.unreadable) this.onunreadable();
    }
    pane.loading = null;
  }

  #play({ path }) {
    if (this.#panes.before.shown === path && this.#panes.after.shown === path) return;
    this.#say("");
    const [before, after] = ["before", "after"].map((side) => {
      const video = h("video", { src: address("video", { path, side }), muted: side === "after", controls: side === "before" });
      let isProxy = false;
      video.onerror = async () => {
        const url = address("video", { path, side, proxy: true });
        if (isProxy) return;
        isProxy = true;
        this.#say("Making a copy that this browser can play…");
        const words = await request(url).then(() => null, (error) => error.message);
        if (this.#shot.path !== path) return;
        if (words) this.#put(this.#panes[side], null, null);
        else video.src = url;
        this.#say(words ?? "This browser cannot play the file, so this is a small copy of its first 20 seconds.");
      };
      video.onloadedmetadata = () => video.videoWidth || video.onerror(); // It would play only the sound.
      this.#put(this.#panes[side], video, path);
      return video;
    });
    before.onplay = () => after.play().catch(() => {});
    before.onpause = () => after.pause();
    before.onseeked = before.ontimeupdate = () => {
      if (Math.abs(after.currentTime - before.currentTime) > (before.paused ? 0 : 0.15)) after.currentTime = before.currentTime;
    };
  }

  togglePlaying() {
    const video = this.element.querySelector("video");
    if (video?.paused) video.play().catch(() => {});
    else video?.pause();
  }

  // By shares of the distance from edge to edge.
  #pan(x, y) {
    for (const [axis, step] of Object.entries({ x, y })) {
      this.#place[axis] = Math.min(1, Math.max(0, this.#place[axis] + step));
      this.element.style.setProperty(`--${axis}`, `${100 * this.#place[axis]}%`);
    }
  }

  panByKey(x, y) {
    this.#pan(x / 10, y / 10);
  }

  #press(down) {
    const image = down.target, box = image.getBoundingClientRect(), isFull = image.classList.contains("full");
    const scale = isFull ? 1 : Math.min(box.width / image.naturalWidth, box.height / image.naturalHeight);
    const [width, height] = [scale * image.naturalWidth, scale * image.naturalHeight];
    const lie = isFull ? this.#place : { x: 0.5, y: 0.5 };
    const x = (down.clientX - box.left - lie.x * (box.width - width)) / width;
    const y = (down.clientY - box.top - lie.y * (box.height - height)) / height;
    let dragged = 0;
    this.element.setPointerCapture(down.pointerId);
    this.element.onpointermove = ({ movementX, movementY }) => {
      dragged += Math.hypot(movementX, movementY);
      if (isFull) this.#pan(-movementX / Math.max(1, width - box.width), -movementY / Math.max(1, height - box.height));
    };
    this.element.onlostpointercapture = () => {
      this.element.onpointermove = this.element.onlostpointercapture = null;
      if (dragged > DRAGGED_PIXELS || Math.min(x, y) < 0 || Math.max(x, y) > 1) return;
      if (this.onpick) return this.onpick(x, y);
      if (!isFull) this.#pan(x - this.#place.x, y - this.#place.y);
      this.onzoom();
    };
  }
}

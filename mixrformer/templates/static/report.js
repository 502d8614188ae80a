// The data report as the pipeline wrote it, with a button for each ruling that it offers.

import { address, follow, pictureAddress, post, request } from "./api.js";
import { button, empty, fill, h } from "./dom.js";
import { notify } from "./notices.js";

function offerRulings(page) {
  page.querySelector(".by-hand")?.remove();
  for (const place of page.querySelectorAll("[data-ruling]")) {
    const { dive, ruling: line } = place.dataset;
    const choice = button(line.startsWith("use") ? "Use it anyway" : "Leave it out", async () => {
      await post("ruling", { dive, line });
      fill(place, "Noted for the next run.");
      notify("The ruling is in the dive's pairs.txt. Press Train and enhance to apply it.");
    });
    fill(place, choice);
  }
}

// The report holds small copies. Here the files themselves are at hand.
function offerOriginals(page) {
  for (const pictures of page.querySelectorAll(".pictures")) {
    pictures.addEventListener("focusin", () => {
      for (const image of pictures.querySelectorAll("img:not([data-aligned])")) {
        const large = h("img", { src: pictureAddress(image.alt, "before", "screen") });
        large.onload = () => (image.src = large.src);
      }
    }, { once: true });
  }
}

export function reportScreen(signal) {
  const screen = h(".report.columns");
  let shown;

  async function update() {
    const text = await request(address("report")).then((answer) => answer.text(), (error) => error);
    if (text instanceof Error) return fill(screen, empty("Files and pairs", h("p", {}, text.message)));
    if (shown === (shown = text)) return;
    const frame = h("iframe", { title: "Data report", src: address("report") });
    frame.onload = () => [offerRulings, offerOriginals].forEach((offer) => offer(frame.contentDocument));
    fill(screen, frame);
  }

  follow("revision", update, signal);
  update();
  return screen;
}

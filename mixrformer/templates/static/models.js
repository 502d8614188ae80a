// Each version with its verdict, gains and pictures; promoting one, and rolling back.

import { follow, get, pictureAddress, post, refresh } from "./api.js";
import { button, dialog, diveName, empty, fileName, fill, h } from "./dom.js";
import { notify } from "./notices.js";
import { reviewAddress } from "./review.js";

const signed = (number) => `${number < 0 ? "−" : "+"}${Math.abs(number).toFixed(1)}`;
const title = (entry) => (entry.version ? `Version ${entry.version}` : "Latest trial");

function gainsTable(gains) {
  const row = ({ dive, rival, gain: { mean, margin, scenes } }) => h("tr", {},
    h("td", {}, diveName(dive)), h("td", {}, rival), h("td.number", {}, `${signed(mean)} dB`),
    h("td.number", {}, margin === null ? "None, from one scene" : `${signed(mean - margin)} to ${signed(mean + margin)}`),
    h("td.number", {}, String(scenes)));
  const numbers = ["Gain", "95% interval", "Scenes"].map((text) => h("th.number", {}, text));
  return [
    h("h2", {}, "Gains by dive"),
    h("p.quiet", {}, "On grades that it had not seen. Each 6 dB halves the difference from your grades. An interval that spans zero shows no clear gain. These have two ends, and so are wider than the limits above."),
    h("table", {}, h("tr", {}, h("th", {}, "Dive"), h("th", {}, "Over"), numbers), gains.map(row)),
  ];
}

function examples(heading, rows, entry, champion) {
  const figure = (caption, path, side, more) => h("figure", {},
    h("img", { loading: "lazy", alt: caption, src: pictureAddress(path, side, "thumbnail", more) }),
    h("figcaption", {}, caption));
  return rows.length > 0 && [h("h2", {}, heading), rows.map(({ raw, reference, psnr }) => h(".examples", {},
    figure(`${fileName(raw)}: ${psnr.toFixed(1)} dB`, raw, "before"),
    figure(title(entry), raw, "after", { version: entry.version }),
    champion && !entry.champion && figure(`The champion, version ${champion.version}`, raw, "after", { version: champion.version }),
    reference && figure("Your grade", reference, "before")))];
}

function withLinks(reason) {
  const [, paths] = reason.match(/^Grade next: (.*\/.*)/) ?? [];
  const link = (photo) => h("a", { href: reviewAddress({ dive: photo.split("/")[0], photo }) }, fileName(photo));
  return paths ? ["Grade next: ", paths.split(", ").flatMap((photo) => [link(photo), " "])] : reason;
}

async function changed(answer) {
  notify(await answer);
  await refresh();
}

function promote(entry, update) {
  const reason = h("input.grow", { type: "text", required: true, maxLength: 1000 });
  const content = [h("p", {}, "Your name, the time and the reason are recorded. You can roll back."), h("label.row", {}, "Reason", reason)];
  dialog(`Make version ${entry.version} the champion`, content, "Promote", () =>
    changed(post(`models/${entry.version}/promote`, { reason: reason.value })).then(update));
}

function rollBack(update) {
  const content = h("p", {}, "The version that this one replaced becomes the champion again.");
  dialog("Roll back", content, "Roll back", () => changed(post("rollback")).then(update));
}

async function openMlflow(entry, element) {
  Object.assign(element, { disabled: true, textContent: "Starting MLflow…" });
  try {
    const link = h("a.button", { href: await post("mlflow", { run: entry.run_id }), target: "_blank" }, "Open MLflow");
    element.replaceWith(link);
    link.click();
  } finally {
    Object.assign(element, { disabled: false, textContent: "Open MLflow" });
  }
}

export function modelsScreen(signal) {
  const screen = h(".columns", {}, empty("Models", h("p.quiet", {}, "Reading the versions…")));
  let chosen;

  function details(entry, champion) {
    const comparison = h(".stack");
    if (entry.version) {
      get(`models/${entry.version}`).then(({ gains, best, worst }) => fill(comparison,
        gains.length > 0 && gainsTable(gains),
        examples("Its worst test pictures", worst, entry, champion),
        examples("Its best test pictures", best, entry, champion)));
    }
    return h(".grow.stack.scrolls", {},
      h(".row", {}, h("h1.grow", {}, title(entry)),
        entry.version && !entry.champion && button("Promote…", () => promote(entry, update)),
        entry.champion && button("Roll back…", () => rollBack(update)),
        button("Open MLflow", (event) => openMlflow(entry, event.target))),
      h(entry.champion ? "p.notice" : "p.notice.warning", {}, entry.standing || "There is no new version."),
      h("ul", {}, entry.reasons.map((reason) => h("li", {}, withLinks(reason)))),
      entry.withdrawn > 0 && h("p.quiet", {}, `Grades that it learnt from and that have since changed or gone: ${entry.withdrawn}`),
      comparison);
  }

  function show(entries) {
    const entry = entries.find((each) => each.version === chosen) ?? entries[0];
    const item = (each) => button(
      [h("b", {}, title(each)), h("br"), each.champion ? "the champion, in use" : each.verdict],
      () => {
        chosen = each.version;
        show(entries);
        screen.querySelector("[aria-pressed=true]").focus();
      },
      { ariaPressed: each === entry });
    fill(screen, h("aside.versions.stack.scrolls", {}, entries.map(item)), details(entry, entries.find((each) => each.champion)));
  }

  async function update() {
    const entries = (await get("models")).reverse();
    if (entries.length) return show(entries);
    fill(screen, empty("No model of your own yet",
      h("p", {}, "The starter model enhances your photos for now. Correct five of them, or add five exports, and press Train and enhance."),
      h("a.button", { href: "#review" }, "Go to Review")));
  }

  follow("revision", update, signal);
  update();
  return screen;
}

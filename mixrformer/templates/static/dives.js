// The dives, each with its state; adding a dive, and adding exports to one.

import { address, follow, get, pictureAddress, post, refresh, request, state } from "./api.js";
import { button, counted, dialog, diveName, empty, fileName, fill, h } from "./dom.js";
import { folderChooser } from "./folders.js";
import { notify } from "./notices.js";
import { reviewAddress } from "./review.js";
import { runPanel } from "./run.js";

const IN_A_STRIP = 6, PREPARED = 5;

function addDive() {
  const name = h("input.grow", { type: "text" });
  const [copy, link] = [true, false].map((checked) => h("input", { type: "radio", name: "way", checked }));
  const linkWords = h("span");
  let isNamed = false;
  name.oninput = () => (isNamed = true);

  function chosen({ name: folderName, is_card }) {
    if (!isNamed) name.value = is_card ? `dive-${new Date().toLocaleDateString("sv")}` : folderName;
    link.disabled = is_card;
    copy.checked ||= is_card;
    fill(linkWords, is_card ? " A card cannot be linked" : " Link to the folder, which must then stay where it is");
  }

  const { input, element } = folderChooser("", chosen);
  chosen({ name: "", is_card: false });
  const content = [
    h("p", {}, "Choose the camera's card, or the folder with the dive's photos and videos. They are never changed."),
    element,
    h("label.row", {}, "Name", name),
    h("label", {}, copy, " Copy into the workspace, and verify every file"),
    h("label", {}, link, linkWords),
  ];
  dialog("Add a dive", content, "Add", () =>
    post("dives", { name: name.value, folder: input.value, link: link.checked }).then(refresh));
}

async function addExports(dive, files, status) {
  const send = (file, replace) =>
    request(address("export", { dive, name: file.name, replace }), { method: "PUT", body: file });
  const clashes = [], problems = [];
  let added = 0;
  for (const file of files) {
    fill(status, `Adding ${file.name}…`);
    try {
      await file.slice(0, 1).arrayBuffer().catch(() => {
        throw new Error(`${file.name} is a folder, or cannot be read. Drop the files themselves.`);
      });
      added += await (await send(file, false)).json();
    } catch (error) {
      if (error.status === 409) clashes.push(file);
      else problems.push(error.message);
    }
  }
  fill(status);
  if (problems.length) notify(problems.join("\n"), "error");
  if (clashes.length) {
    const names = clashes.map((file) => file.name).join(", ");
    const text = `This dive has other exports called ${names}. They would be moved to reference/.replaced in its folder.`;
    await dialog("Replace earlier exports?", h("p", {}, text), "Replace", async () => {
      for (const file of clashes) await send(file, true);
      added += clashes.length;
    });
  }
  if (added) notify(`Added ${counted(added, "graded photo")}. The next run pairs each with its original, and learns from it.`);
  else if (!problems.length && !clashes.length) notify("The dive has these already.");
  await refresh();
}

function nextStep(dive) {
  if (state.running) return "A run is under way.";
  if (dive.new && Math.max(dive.graded, dive.exports) >= 5) return "There are new grades or photos: press Train and enhance.";
  if (dive.flagged) return "Its results are in doubt. Correct a few of the most doubtful, and train again.";
  if (dive.graded < 5) return "To teach your look, correct five photos from different parts of the dive, or drop five that you graded in your editor here.";
  return dive.has_results ? "Review its results, the most doubtful first." : "Press Train and enhance.";
}

function removeDive(name) {
  const text = "Its folder, with your grades, moves to removed/ in the workspace. Nothing is deleted, and its results stay.";
  dialog(`Remove ${name}?`, h("p", {}, text), "Remove", () => post("dives/remove", { name }).then(notify).then(refresh));
}

function diveCard(name) {
  const [facts, strip, status] = [h("p.quiet.grow"), h(".strip"), h("p.quiet")];
  const notes = h(".stack"), firstScreen = [];
  const chooser = h("input", { type: "file", multiple: true, hidden: true });
  chooser.onchange = () => addExports(name, [...chooser.files], status).finally(() => (chooser.value = ""));
  const card = h("section.dive.card.stack", { ariaLabel: name },
    h(".row", {}, h("h2", {}, diveName(name)), facts, status, chooser,
      button("Remove…", () => removeDive(name)),
      button("Add graded photos…", () => chooser.click()),
      h("a.button", { href: reviewAddress({ dive: name }) }, "Review")),
    strip, notes);
  card.ondragover = () => card.classList.add("over");
  card.ondragleave = () => card.classList.remove("over");
  card.ondrop = (event) => {
    card.classList.remove("over");
    return addExports(name, [...event.dataTransfer.files], status);
  };

  async function update() {
    const dive = await get("dive/summary", { name }).catch((error) => error);
    if (dive instanceof Error) return fill(notes, h("p.notice.error", {}, dive.message));
    const onerror = (event) => event.target.parentNode.remove(); // Review tells why.
    const counts = { photo: dive.photos, video: dive.videos, "graded export": dive.exports, correction: dive.corrected };
    fill(facts, Object.entries(counts).filter(([, n]) => n).map(([noun, n]) => counted(n, noun)).join(" · "));
    firstScreen.splice(0, Infinity, ...dive.shots);
    fill(strip, dive.shots.slice(0, IN_A_STRIP).map(({ path }) => h("a", { href: reviewAddress({ dive: name, photo: path }) },
      h("img", { loading: "lazy", alt: fileName(path), src: pictureAddress(path, "after", "thumbnail"), onerror }))));
    fill(notes,
      dive.problems.slice(0, 3).map((problem) => h("p.notice.error", {}, problem)),
      dive.problems.length > 3 && h("p", {}, h("a", { href: "#report" }, `${dive.problems.length - 3} more files cannot be used`)),
      dive.photos > 0 && h(dive.flagged ? "p.notice.warning" : "p", {}, nextStep(dive)));
  }

  // So that Review opens at once.
  const prepare = (signal) => Promise.all(firstScreen.map(({ path }) =>
    fetch(pictureAddress(path, "after", "thumbnail"), { signal, priority: "low" }).then((answer) => answer.blob()).catch(() => {})));

  return { card, update, prepare };
}

export function divesScreen(signal) {
  const list = h(".grow.stack.scrolls");
  const cards = new Map();
  const adding = (className) => button("Add a dive…", addDive, { className });
  let shown, turn = 0;

  async function update() {
    const own = ++turn;
    const names = await get("dives");
    if (shown !== (shown = JSON.stringify(names))) {
      for (const name of names) if (!cards.has(name)) cards.set(name, diveCard(name));
      const advice = h("p", {}, "Start with the photos of one dive, from a card or a folder.");
      if (!names.length) fill(list, empty("No dives yet", advice, adding("primary")));
      else fill(list, h(".row", {}, h("h1.grow", {}, "Dives"), adding("")), names.map((name) => cards.get(name).card));
    }
    for (const name of names) if (own === turn && !signal.aborted) await cards.get(name).update();
    for (const name of names.slice(-PREPARED).reverse()) if (own === turn) await cards.get(name).prepare(signal);
  }

  follow("revision", update, signal);
  follow("running", update, signal);
  update();
  return h(".columns", {}, list, runPanel(signal));
}

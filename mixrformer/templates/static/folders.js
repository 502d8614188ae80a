// Choosing a folder on this computer. A browser's own chooser would not tell its path.

import { get } from "./api.js";
import { button, counted, fill, h } from "./dom.js";

export function folderChooser(start, onchange = () => {}) {
  const input = h("input.grow", { type: "text", ariaLabel: "Folder", value: start, spellcheck: false });
  const list = h(".folders");
  const note = h("p.quiet");
  const cards = h(".row");
  let parent = "";

  async function open(path, typed = input.value) {
    const folder = await get("folders", { path }).catch((error) => error);
    if (input.value !== typed) return;
    if (folder instanceof Error) {
      fill(note, path === start ? "This folder will be made." : folder.message);
      parent = path.replace(/[\\/][^\\/]*$/, "");
      return fill(list);
    }
    if (document.activeElement !== input || !input.value) input.value = folder.path;
    parent = folder.parent;
    const wasInList = list.contains(document.activeElement);
    fill(list, folder.folders.map((each) => button(`▸ ${each.name}`, () => open(each.path))));
    if (wasInList) (list.firstChild ?? up).focus();
    fill(cards, folder.cards.map((card) => button(`Card: ${card}`, () => open(card))));
    fill(note, `${counted(folder.pictures, "picture")} and ${counted(folder.folders.length, "folder")} here`);
    if (path) onchange(folder);
  }

  const up = button("Up", () => open(parent));
  input.oninput = () => input.value && open(input.value);
  input.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault(); // It opens the folder, and starts no copy.
    open(input.value);
  };
  open(start);
  return { input, element: h(".stack", {}, cards, h(".row", {}, input, up), list, note) };
}

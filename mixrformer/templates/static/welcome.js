// The screen outside a workspace.

import { post, refresh, state } from "./api.js";
import { button, dialog, empty, h } from "./dom.js";
import { folderChooser } from "./folders.js";

const open = (folder) => post("workspace", { folder }).then(refresh);

function chooseAnother() {
  const { input, element } = folderChooser(state.suggested);
  const note = h("p", {}, "A workspace that is there is opened. Otherwise one is made.");
  dialog("Choose the workspace's folder", [note, element], "Use this folder", () => open(input.value));
}

export function welcomeScreen() {
  return empty(
    "Welcome to MixRformer",
    h("p", {}, "Correct five photos of a dive, and get the rest as you would have done them. Nothing leaves this computer."),
    h("p", {}, "Dives, grades and models are kept together in a folder, the workspace:"),
    h("code", {}, state.suggested),
    h(".row", {},
      button("Make the workspace", () => open(state.suggested), { className: "primary" }),
      button("Choose another folder…", chooseAnother)),
  );
}

// The dialog that exports photos.

import { get, post, refresh, state } from "./api.js";
import { counted, dialog, h, select } from "./dom.js";
import { folderChooser } from "./folders.js";

// `choices` are rows of a label and the paths that it stands for.
export async function handOver(dive, choices) {
  const model = await get("dive/model", { name: dive });
  const offered = choices.filter(([, paths]) => paths.length);
  const options = offered.map(([label, paths], i) => [i, `${label} (${counted(paths.length, "file")})`]);
  const which = select("Which", options, 0, () => {});
  const format = select("Format", [["jpeg", "JPEG"], ["tiff", "16-bit TIFF"]], "jpeg", () => {});
  const location = h("input", { type: "checkbox" });
  const { input, element } = folderChooser(`${state.workspace}/handover`);
  const content = [
    h(".row", {}, which, "as", format),
    h("p", {}, `They are made with ${model}. Photos that you corrected keep your corrections.`),
    state.outcome?.is_overtaken && h("p.notice.warning", {}, "The results that you see in Review are still another model's."),
    h("label", {}, location, " Remove the location from the files"),
    element,
    h("p.quiet", {}, "A new folder is made there. It also gets a table of which model made each file, a .cube LUT, and a paragraph for a methods section."),
  ];
  dialog("Export", content, "Export", () => {
    const [, paths] = offered[which.value];
    return post("handover", { dive, paths, folder: input.value, format: format.value, remove_location: location.checked }).then(refresh);
  });
}

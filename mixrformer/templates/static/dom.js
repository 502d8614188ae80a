// Building elements. Strings become text nodes, so a user's name is never read as markup.

export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  Object.assign(element, properties);
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export function button(label, onclick, properties = {}) {
  return h("button", { type: "button", onclick, ...properties }, label);
}

export function select(ariaLabel, options, value, onchange) {
  const element = h("select", { ariaLabel }, options.map(([key, text]) => new Option(text, key)));
  return Object.assign(element, { value, onchange: () => onchange(element.value) });
}

export function empty(title, ...children) {
  return h(".empty.stack", {}, h("h1", {}, title), children);
}

export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const fileName = (path) => path.split("/").at(-1);
export const diveName = (dive) => (dive === "." ? "Loose pictures" : dive);

// Resolves to true once `submit` has succeeded. Its errors are shown in the dialog.
export function dialog(title, content, action, submit = () => {}) {
  const problem = h("p.notice.error", { hidden: true, role: "alert" });
  const confirm = h("button.primary", {}, action ?? "Close");
  const cancel = action && button("Cancel", () => element.close());
  const form = h("form.stack", {}, h("h2", {}, title), content, problem, h(".row.actions", {}, cancel, confirm));
  const element = h("dialog", { ariaLabel: title }, form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await submit();
      element.close("done");
    } catch (error) {
      fill(problem, error.message).hidden = confirm.disabled = false;
    }
  };
  document.body.append(element);
  element.showModal();
  return new Promise((resolve) => {
    element.onclose = () => {
      element.remove();
      resolve(element.returnValue === "done");
    };
  });
}

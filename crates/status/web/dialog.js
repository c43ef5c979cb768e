// Asks before an action, and says how it went.

import { reason } from "./api.js";
import { h } from "./dom.js";

/** @import { Child } from "./types.js" */

/**
 * It stays open with the server's reason if the action is refused.
 * @param {object} question
 * @param {string} question.title
 * @param {Child} question.body
 * @param {string} question.verb
 * @param {(fields: FormData) => Promise<void>} question.act
 */
export function ask({ title, body, verb, act }) {
  const refusal = h("div", { role: "alert" });
  const confirm = h("button.danger", { type: "submit" }, verb);
  const cancel = h(
    "button",
    { type: "button", autofocus: true, onclick: () => dialog.close() },
    "Cancel",
  );
  /** @param {SubmitEvent} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    confirm.toggleAttribute("disabled", true);
    await act(new FormData(/** @type {HTMLFormElement} */ (form))).then(
      () => dialog.close(),
      (error) => refusal.replaceChildren(h("p.banner.bad", {}, reason(error))),
    );
    confirm.toggleAttribute("disabled", false);
  };
  const form = h(
    "form",
    { onsubmit },
    h("h2", {}, title),
    body,
    refusal,
    h("div.buttons", {}, cancel, confirm),
  );
  const dialog = /** @type {HTMLDialogElement} */ (
    h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, form)
  );
  document.body.append(dialog);
  dialog.showModal();
}

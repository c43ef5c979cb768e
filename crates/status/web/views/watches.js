// Adding and removing query watches.

import { post } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { moment } from "../format.js";
import { there } from "../place.js";

/** @import { Child, Watch } from "../types.js" */

const ACTIONS = {
  KILL: ["Refuse it", "It fails with error 8254 before it runs."],
  COOLDOWN: ["Slow it down", "It runs at low priority."],
  DRYRUN: ["Only record it", "It runs as usual, and is listed as a runaway."],
};

/** @type {(digest: string, groups: { name: string }[], usualGroup: string) => Child} */
export function addWatchButton(digest, groups, usualGroup) {
  const onclick = () => {
    const actions = Object.entries(ACTIONS).map(([value, [name, effect]]) =>
      h(
        "label.option",
        {},
        h("input", { type: "radio", name: "action", value, checked: value === "KILL" }),
        h("b", {}, name),
        h("span", {}, effect),
      ),
    );
    const options = groups.map(({ name }) =>
      h("option", { value: name, selected: name === usualGroup }, name),
    );
    ask({
      title: "Watch this statement",
      body: [
        h("p", {}, "The watch meets every later run, whatever its values, until you remove it."),
        h("div", { role: "radiogroup", "aria-label": "Action" }, actions),
        h("label.field", {}, "In the resource group", h("select", { name: "group" }, options)),
      ],
      verb: "Add the watch",
      act: (fields) =>
        post("add-watch", {
          sql_digest: digest,
          group: `${fields.get("group")}`,
          action: `${fields.get("action")}`,
        }),
    });
  };
  return h("button.primary", { onclick }, "Add a watch…");
}

/** @param {Watch} watch */
export function removeWatchButton({ id }) {
  const onclick = () =>
    ask({
      title: `Remove watch ${id}?`,
      body: h("p", {}, "The statements that it meets will run as usual again."),
      verb: "Remove the watch",
      act: () => post("remove-watch", { id }),
    });
  return h("button.small", { onclick, "data-key": `watch ${id}` }, "Remove");
}

/** @param {Watch} watch */
export function watchBanner(watch) {
  const effect = /^kill$/i.test(watch.action)
    ? "refuses this statement"
    : `gives this statement the action ${watch.action}`;
  const text = `Since ${moment(watch.start_time)}, a watch ${effect} in the group ${watch.resource_group_name}. `;
  return h(
    "div.banner.warn",
    {},
    h("span", {}, text, h("a", { href: there("groups") }, "See what it caught")),
    removeWatchButton(watch),
  );
}

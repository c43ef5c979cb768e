// A plan as a tree of operators.

import { h } from "./dom.js";
import { badge } from "./parts.js";

/**
 * @param {string} text A line for each operator: its branch and name, task, object and details, with tabs between.
 */
export function planTree(text) {
  const operators = text
    .trimEnd()
    .split("\n")
    .map((line) => {
      const [head, task, object, ...details] = line.split("\t");
      const [, branch = "", name = "", role] =
        head.match(/^([│├└─ ]*)(.*?)(?:\((Build|Probe)\))?$/s) ?? [];
      // Each level takes two characters, and the first says how its line runs.
      const guides = [...branch].filter((_, at) => at % 2 === 0);
      return h(
        "li",
        { "aria-level": guides.length + 1 },
        guides.map((guide) => h("span.guide", { "data-line": guide })),
        h(
          "div.operator",
          {},
          h("b", { class: name.endsWith("FullScan") && "costly" }, name),
          role && badge(role.toLowerCase()),
          task === "cop" && badge("cop"),
          object && h("span.object", {}, object),
          h("span.details", {}, details.join(" ")),
        ),
      );
    });
  return h("ul.plan-tree", {}, operators);
}

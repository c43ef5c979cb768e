// A flame graph, with callers above their callees. Choosing a frame widens it.

import { h, offset, redraw } from "./dom.js";
import { percent } from "./format.js";

/** @import { Call, Child } from "./types.js" */

/** Narrower frames are left out, and those without room for a name are no stop for Tab. */
const NARROWEST = 0.006;
const NARROWEST_NAMED = 0.04;

/** The names that lead to the widened frame. @type {string[]} */
let chosen = [];
addEventListener("hashchange", () => (chosen = []));

/** @param {Call} root */
export function flameGraph(root) {
  /** @type {Child[]} */
  const frames = [];
  let rows = 0;
  /** @type {(call: Call, path: string[], row: number, left: number, width: number) => void} */
  const add = (call, path, row, left, width) => {
    rows = Math.max(rows, row + 1);
    const onclick = () => {
      chosen = path;
      redraw();
    };
    const title = `${call.name}\n${call.samples} samples, ${percent(call.samples / root.samples)}`;
    const style = {
      left: offset(left),
      width: offset(width),
      "--row": `${row}`,
      "--hue": `${hue(call.name)}`,
    };
    const tabindex = width < NARROWEST_NAMED && -1;
    frames.push(
      h(
        "button",
        { onclick, title, style, tabindex },
        width >= NARROWEST_NAMED / 2 && shortName(call.name),
      ),
    );
    const next = chosen[path.length];
    const callees = call.callees.map(skipPassing);
    const only = callees.find(({ name }) => name === next);
    for (const callee of only ? [only] : callees) {
      const share = only ? width : (width * callee.samples) / call.samples;
      if (share >= NARROWEST) add(callee, [...path, callee.name], row + 1, left, share);
      left += share;
    }
  };
  add(root, [], 0, 0, 1);
  return h("div.flame", { style: { "--rows": `${rows}` } }, frames);
}

/**
 * A frame that hands all of its time to one callee adds a row, and says nothing.
 * @type {(call: Call) => Call}
 */
function skipPassing(call) {
  return call.callees[0]?.samples === call.samples ? skipPassing(call.callees[0]) : call;
}

/**
 * `<a::Type<T> as b::Trait>::run::<U>::{closure#0}` gives `Type::run`.
 * @param {string} name
 */
function shortName(name) {
  let path = name.replaceAll("->", "").replace(/::\{+[^}]*\}+/g, "");
  // From the innermost brackets outward: those after a name are arguments, the others hold a type.
  for (let before = ""; before !== path;) {
    before = path;
    path = path.replace(
      /(\w|::)?<([^<>]*)>/g,
      (_, after, inside) => after ?? inside.split(" as ")[0],
    );
  }
  return path.split("::").filter(Boolean).slice(-2).join("::");
}

/**
 * One warm colour for each crate.
 * @param {string} name
 */
function hue(name) {
  const crate = name.match(/[a-z_]\w*/)?.[0] ?? "";
  return (
    20 + ([...crate].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 9973, 7) % 85)
  );
}

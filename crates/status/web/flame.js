// A flame graph, with callers above their callees. Choosing a frame widens it.

import { h, offset, redraw } from "./dom.js";
import { percent } from "./format.js";

/** @import { Call, Child } from "./types.js" */

/** Narrower frames are left out, and those without room for a name are no stop for Tab. */
const NARROWEST = 0.003;
const NARROWEST_NAMED = 0.04;
/** Of a long run of frames that fill the width, this many of the last are shown. */
const TRUNK_FRAMES = 2;

/** The names that lead to the widened frame, or `null` before any choice. @type {string[] | null} */
let chosen = null;
addEventListener("hashchange", () => (chosen = null));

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
    const next = chosen?.[path.length];
    const only = call.callees.find(({ name }) => name === next);
    for (const callee of only ? [only] : call.callees) {
      const share = only ? width : (width * callee.samples) / call.samples;
      if (share >= NARROWEST) add(callee, [...path, callee.name], row + 1, left, share);
      left += share;
    }
  };
  const trunk = [root];
  for (let call = root; !chosen && call.callees.length === 1; call = call.callees[0])
    trunk.push(call.callees[0]);
  const hidden = Math.max(0, trunk.length - TRUNK_FRAMES);
  add(
    trunk[hidden],
    trunk.slice(1, hidden + 1).map(({ name }) => name),
    0,
    0,
    1,
  );
  return h("div.flame", { style: { "--rows": `${rows}` } }, frames);
}

/**
 * `<a::b::Type as c::Trait>::run::{{closure}}` gives `Type::run`.
 * @param {string} name
 */
function shortName(name) {
  let path = name
    .replace(/::\{+closure[^}]*\}+/g, "")
    .replace(/^<(.*?) as .*>::/, "$1::")
    .replace(/^<(.*)>::/, "$1::");
  for (let before = ""; before !== path;) [before, path] = [path, path.replace(/<[^<>]*>/g, "")];
  return path.split("::").filter(Boolean).slice(-2).join("::");
}

/**
 * One warm colour for each crate.
 * @param {string} name
 */
function hue(name) {
  const crate = name.match(/\w+/)?.[0] ?? "";
  return (
    20 + ([...crate].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 9973, 7) % 75)
  );
}

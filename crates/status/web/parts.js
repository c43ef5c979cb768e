// Small things that every view is made of.

import { h, offset } from "./dom.js";
import { here, parameter } from "./place.js";

/** @import { Child } from "./types.js" */

/** @type {(title: string, explanation: Child, ...controls: Child[]) => Child} */
export function heading(title, explanation, ...controls) {
  return h("div.heading", {}, h("div", {}, h("h1", {}, title), h("p", {}, explanation)), controls);
}

/** @type {(title: string, aside: Child, ...content: Child[]) => Child} */
export function card(title, aside, ...content) {
  const top = h("div.card-top", {}, h("h2", {}, title), h("div.aside", {}, aside));
  return h("section.card", { "aria-label": title }, top, content);
}

/** @param {[label: string, value: string, note: Child][]} figures */
export function tiles(...figures) {
  const tile = figures.map(([label, value, note]) =>
    h("div", {}, h("dt", {}, label), h("dd.value", {}, value), h("dd.note", {}, note)),
  );
  return h("dl.tiles", {}, tile);
}

/** @type {(title: string, ...advice: Child[]) => Child} */
export function empty(title, ...advice) {
  return h("div.empty", {}, h("strong", {}, title), h("p", {}, advice));
}

/** @type {(text: string, tone?: "good" | "warn" | "bad") => Child} */
export function badge(text, tone) {
  return h("span.badge", { class: tone }, text);
}

/** @type {(fraction: number, colour?: string) => Child} */
export function meter(fraction, colour = "var(--accent)") {
  return h(
    "span.meter",
    {},
    h("span", { style: { width: offset(Math.min(fraction || 0, 1)), background: colour } }),
  );
}

/** @param {string} colour */
export function swatch(colour) {
  return h("span.swatch", { style: { background: colour } });
}

/** @param {string} text */
export function code(text) {
  return h("code", {}, text);
}

/** @type {(label: string, options: [text: string, address: string, isChosen: boolean][]) => Child} */
export function segments(label, options) {
  const links = options.map(([text, href, isChosen]) =>
    h("a", { href, "aria-current": isChosen }, text),
  );
  return h("div.segments", { role: "group", "aria-label": label }, links);
}

/**
 * Sets a parameter to one of the keys of `options`. The first is its default.
 * @type {(label: string, name: string, options: Record<string, { label: string }>) => Child}
 */
export function choice(label, name, options) {
  const chosen = parameter(name) ?? Object.keys(options)[0];
  return segments(
    label,
    Object.entries(options).map(([value, option]) => [
      option.label,
      here({ [name]: value }),
      value === chosen,
    ]),
  );
}

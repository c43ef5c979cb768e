// Statements' texts.

import { h } from "./dom.js";
import { there } from "./place.js";

/** @import { Child } from "./types.js" */

/**
 * A normalized text, spaced as a person would write it. In such a text every name has backquotes,
 * so every bare word is a keyword.
 * @param {string} text
 * @returns {Child}
 */
export function normalized(text) {
  const tokens = text.match(/`(?:[^`]|``)*`|\S+/g) ?? [];
  return tokens.map((token, at) => {
    const previous = tokens[at - 1] ?? "(";
    const isCall =
      token === "(" &&
      /^(count|sum|avg|min|max|now|`.*`)$/.test(previous) &&
      !/^(into|table)$/.test(tokens[at - 2]);
    const space = /^[.,)]$/.test(token) || /^[.(]$/.test(previous) || isCall ? "" : " ";
    if (/^[a-z_]+$/.test(token)) return [space, h("span.keyword", {}, token)];
    if (token === "?" || token === "...") return [space, h("span.literal", {}, token)];
    return space + token.replace(/^`([a-z_]\w*)`$/, "$1");
  });
}

/**
 * Leads to the statement's page, if it has a digest.
 * @type {(digest: string | null | undefined, text: Child, key?: string) => Child}
 */
export function statementLink(digest, text, key) {
  if (!digest) return h("span.sql", {}, text);
  return h("a.sql", { href: there("statement", { digest }), "data-key": key }, text);
}

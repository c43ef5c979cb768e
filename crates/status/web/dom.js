// Makes elements, and brings the page up to date with them. A string only ever becomes a text node.

/** @import { Child } from "./types.js" */
/** @typedef {string | number | boolean | undefined | Record<string, string> | ((event: any) => void)} Property */

const SVG_TAGS = new Set(["svg", "path", "line"]);
const HANDLERS = /** @type {const} */ ([
  "onclick",
  "onkeydown",
  "onblur",
  "onpointerdown",
  "onpointermove",
  "onpointerup",
  "onpointerleave",
  "onpointercancel",
]);

/**
 * @param {string} selector A tag and its classes, as in `td.number`.
 * @param {Record<string, Property>} properties Attributes, handlers, and `style` as an object.
 * @param {Child[]} children
 */
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = /** @type {HTMLElement} */ (
    SVG_TAGS.has(tag)
      ? document.createElementNS("http://www.w3.org/2000/svg", tag)
      : document.createElement(tag)
  );
  for (const [name, value] of Object.entries(properties)) {
    if (typeof value === "function") {
      Object.assign(element, { [name]: value });
    } else if (typeof value === "object") {
      Object.entries(value).forEach(([key, setting]) => element.style.setProperty(key, setting));
    } else if (value !== undefined && value !== false) {
      element.setAttribute(name, String(value));
    }
  }
  element.classList.add(...classes);
  element.append(...nodes(children));
  return element;
}

/** @type {(child: Child) => Node[]} */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (!child) return [];
  return [typeof child === "string" ? document.createTextNode(visible(child)) : child];
}

/**
 * Control characters become pictures of themselves, and no mark may reverse the text.
 * @param {string} text
 */
function visible(text) {
  return text.replace(/[^\P{Cc}\t\n\r]|[\u202A-\u202E\u2066-\u2069]/gu, (character) =>
    character < " " ? String.fromCharCode(0x2400 + character.charCodeAt(0)) : "\uFFFD",
  );
}

/**
 * Changes only what differs, so that a refresh disturbs no selection, scrolling or click. The focus
 * follows its `data-key` if that has moved.
 * @param {Element} parent
 * @param {Child} content
 */
export function update(parent, content) {
  const key = document.activeElement?.getAttribute("data-key");
  updateChildren(parent, nodes(content));
  if (key && document.activeElement?.getAttribute("data-key") !== key) {
    const moved = parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
    if (moved instanceof HTMLElement) moved.focus({ preventScroll: true });
  }
}

/** @type {(parent: Node, wanted: Node[]) => void} */
function updateChildren(parent, wanted) {
  const present = [...parent.childNodes];
  present.slice(wanted.length).forEach((node) => node.remove());
  wanted.forEach((node, at) => {
    const old = present[at];
    if (!old) parent.appendChild(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (old instanceof Element)
      updateElement(/** @type {HTMLElement} */ (old), /** @type {HTMLElement} */ (node));
    else if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
  });
}

/** @type {(old: HTMLElement, wanted: HTMLElement) => void} */
function updateElement(old, wanted) {
  for (const name of new Set([...old.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    // The content security policy refuses the attribute, but not the property.
    else if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  HANDLERS.forEach((name) => Object.assign(old, { [name]: wanted[name] }));
  updateChildren(old, [...wanted.childNodes]);
}

/** Draws the page again from the data at hand. */
export function redraw() {
  dispatchEvent(new Event("redraw"));
}

/** @param {number} fraction */
export function offset(fraction) {
  return `${(100 * fraction).toFixed(3)}%`;
}

// Light or dark: the system's choice, until the user makes one.

import { h } from "./dom.js";

const root = document.documentElement;
root.dataset.theme = localStorage.getItem("theme") ?? "";

export function themeButton() {
  const toggle = () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    localStorage.setItem("theme", root.dataset.theme);
  };
  const label = "Switch between light and dark";
  return h(
    "button.quiet",
    { onclick: toggle, "aria-label": label, title: label },
    h("span.half-moon"),
  );
}

// A stacked chart over time. The pointer or the arrow keys read it, and choose a range of it.
//
// The areas are an SVG that stretches, and the labels are HTML over it, so no size is ever measured.

import { h, offset, redraw } from "./dom.js";
import { moment, sum, tick } from "./format.js";
import { swatch } from "./parts.js";
import { here } from "./place.js";

/** @import { Child } from "./types.js" */

/**
 * @typedef {object} Chart
 * @property {number} from Seconds since 1970.
 * @property {number} step Seconds for each value.
 * @property {{ label: () => Child, colour: string, values: number[] }[]} series The top one first.
 * @property {(value: number) => string} format
 * @property {{ time: number, text: string }[]} marks
 */

const INTERVALS = [
  1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14_400, 21_600, 43_200, 86_400,
  172_800, 604_800,
];
const HEIGHT = 1000;

/** The step that is being read, and the time where a selection began. The chart moves under both. */
const cursor = { at: -1, anchor: /** @type {number | null} */ (null) };

/** @param {Chart} chart */
export function stackedChart(chart) {
  const { from, step, series, format, marks } = chart;
  const steps = series[0].values.length;
  const totals = series[0].values.map((_, at) => sum(series, ({ values }) => values[at]));
  const levels = gridLevels(Math.max(...totals));
  const top = levels[levels.length - 1];
  /** @param {number} time */
  const left = (time) => offset((time - from) / (steps * step));

  const grid = levels.map((level) =>
    h("div.level", { style: { bottom: offset(level / top) } }, h("span", {}, format(level))),
  );
  const times = timeTicks(from, from + steps * step).map(([time, text]) =>
    h("span.time", { style: { left: left(time) } }, text),
  );
  const flags = marks
    .filter(({ time }) => time >= from && time < from + steps * step)
    .map(({ time, text }) =>
      h(
        "div.mark",
        { class: time > from + 0.7 * steps * step && "late", style: { left: left(time) } },
        h("span", {}, text),
      ),
    );
  const properties = {
    tabindex: 0,
    role: "application",
    "aria-label":
      "Chart. The arrow keys read it. With Shift they choose a range, and Enter shows that.",
    ...handlers(chart, steps),
  };
  const svg = h(
    "svg",
    { viewBox: `0 0 ${steps} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": true },
    areas(chart, totals, top),
  );
  const reading = cursor.at >= 0 && cursor.at < steps && drawCursor(chart, totals);
  return h(
    "div.chart",
    {},
    h(
      "div.plot",
      properties,
      svg,
      h("div", {}, grid, times, flags),
      h("div", { "aria-live": "polite" }, reading),
    ),
  );
}

/** @type {(chart: Chart, totals: number[], top: number) => Child} */
function areas({ series }, totals, top) {
  /** A value lies in the middle of its step, and the outer two reach the edges. @param {number[]} heights */
  const outline = (heights) => {
    const ys = heights.map((height) => (HEIGHT * (1 - height / top)).toFixed(1));
    return [`0,${ys[0]}`, ...ys.map((y, at) => `${at + 0.5},${y}`), `${ys.length},${ys.at(-1)}`];
  };
  let ceiling = totals;
  return series.map(({ colour, values }) => {
    const upper = outline(ceiling);
    ceiling = ceiling.map((height, at) => height - values[at]);
    return h("path", {
      d: `M${[...upper, ...outline(ceiling).reverse()].join("L")}Z`,
      style: { fill: colour },
    });
  });
}

/**
 * Round values from zero to just above the peak.
 * @param {number} peak
 */
function gridLevels(peak) {
  const least = (peak || 1) / 5;
  const power = 10 ** Math.floor(Math.log10(least));
  const gap = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  return Array.from({ length: Math.floor((peak || 1) / gap) + 2 }, (_, at) => at * gap);
}

/** @type {(from: number, to: number) => [number, string][]} */
function timeTicks(from, to) {
  const interval = INTERVALS.find((seconds) => (to - from) / seconds <= 7) ?? 604_800;
  const zone = new Date(1000 * from).getTimezoneOffset() * 60;
  const first = Math.ceil((from - zone) / interval) * interval + zone;
  const times = Array.from(
    { length: Math.ceil((to - first) / interval) },
    (_, at) => first + at * interval,
  );
  return times
    .filter((time) => time < to - (to - from) / 30)
    .map((time) => [time, tick(time, interval)]);
}

/** @type {(chart: Chart, totals: number[]) => Child} */
function drawCursor(chart, totals) {
  const { from, step, series, format } = chart;
  const { at } = cursor;
  if (cursor.anchor !== null) {
    const [start, end] = selection(chart).map((time) => (time - from) / step / totals.length);
    const style = { left: offset(Math.max(start, 0)), right: offset(1 - end) };
    return h("div.selection", { style }, h("span", {}, selection(chart).map(moment).join(" – ")));
  }
  const lines = series
    .filter(({ values }) => values[at] > 0)
    .map(({ label, colour, values }) =>
      h("li", {}, swatch(colour), h("span.label", {}, label()), h("b", {}, format(values[at]))),
    );
  const title = h(
    "li",
    {},
    h("span.label", {}, moment(from + at * step)),
    h("b", {}, format(totals[at])),
  );
  const style = { "--at": offset((at + 0.5) / totals.length) };
  return [
    h("div.cursor", { style }),
    h("ul.tooltip", { class: at > totals.length / 2 && "late", style }, title, lines),
  ];
}

/** @param {Chart} chart */
function selection({ from, step }) {
  const ends = [cursor.anchor ?? from, from + cursor.at * step];
  return [Math.min(...ends), Math.max(...ends) + step];
}

/** @type {(chart: Chart, steps: number) => Record<string, (event: any) => void>} */
function handlers(chart, steps) {
  /** @type {(at: number, anchor: number | null) => void} */
  const move = (at, anchor) => {
    if (at === cursor.at && anchor === cursor.anchor) return;
    Object.assign(cursor, { at, anchor });
    redraw();
  };
  /** @param {number} at */
  const clamp = (at) => Math.max(0, Math.min(steps - 1, at));
  /** @param {PointerEvent & { currentTarget: Element }} event */
  const under = ({ clientX, currentTarget }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    return clamp(Math.floor(((clientX - left) / width) * steps));
  };
  const leave = () => move(-1, null);
  const zoom = () => {
    const [from, to] = selection(chart);
    if (cursor.anchor === null || to - from <= chart.step) return move(cursor.at, null);
    leave();
    location.hash = here({ from, to, last: null });
  };
  return {
    onpointerdown: (event) => {
      event.currentTarget.setPointerCapture(event.pointerId);
      move(under(event), chart.from + under(event) * chart.step);
    },
    onpointermove: (event) => move(under(event), cursor.anchor),
    onpointerup: zoom,
    // A finger leaves as soon as it has tapped, and the reading should stay.
    onpointerleave: (event) => event.pointerType === "mouse" && leave(),
    onpointercancel: leave,
    onblur: leave,
    onkeydown: (/** @type {KeyboardEvent} */ event) => {
      const by = { ArrowLeft: -1, ArrowRight: 1, Home: -steps, End: steps }[event.key];
      if (event.key === "Enter") zoom();
      if (event.key === "Escape") leave();
      if (!by || event.altKey || event.metaKey) return;
      event.preventDefault();
      const at = cursor.at < 0 ? steps - 1 : cursor.at;
      move(clamp(at + by), event.shiftKey ? (cursor.anchor ?? chart.from + at * chart.step) : null);
    },
  };
}

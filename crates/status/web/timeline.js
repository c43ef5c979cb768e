// Top SQL's sums as a chart, with the controls for its metric and its range of time.

import { stackedChart } from "./chart.js";
import { h } from "./dom.js";
import { count, moment, percent } from "./format.js";
import { choice, code, empty, segments } from "./parts.js";
import { here, parameter } from "./place.js";

/** @import { Breakdown, Child, Part } from "./types.js" */

/** @type {Record<string, { label: string, title: string, field: "cpu_ns" | "request_units" | "processed_keys", format: (rate: number) => string }>} */
const METRICS = {
  cpu: {
    label: "CPU",
    title: "CPU, as a share of one core",
    field: "cpu_ns",
    format: (rate) => percent(rate / 1e9),
  },
  ru: { label: "RU", title: "Request units a second", field: "request_units", format: count },
  keys: { label: "Keys", title: "Keys read a second", field: "processed_keys", format: count },
};
const RANGES = {
  "5m": 300,
  "15m": 900,
  "1h": 3600,
  "6h": 21_600,
  "24h": 86_400,
  "7d": 604_800,
  "30d": 2_592_000,
};
const COLOURS = 8;
/** A young server's chart shows at least this many steps. */
const FEWEST_STEPS = 20;

/** The parameters that the server takes for a chart. */
export const CHART_PARAMETERS = ["last", "from", "to", "metric"];

export function metric() {
  return METRICS[parameter("metric") ?? "cpu"];
}

/** @param {Part} part */
export function keyOf(part) {
  return `${part.kind} ${part.sql_digest ?? part.name} ${part.plan_digest}`;
}

/** @type {Map<string, number>} */
const slots = new Map();

/**
 * A part keeps its colour for as long as it is charted, whatever its rank.
 * @type {(breakdown: Breakdown) => (part: Part) => string}
 */
export function palette({ parts }) {
  const keys = parts.filter((part) => part.kind === "statement" && part.points).map(keyOf);
  [...slots.keys()].filter((key) => !keys.includes(key)).forEach((key) => slots.delete(key));
  const free = [...Array(COLOURS).keys()].filter((slot) => ![...slots.values()].includes(slot));
  keys.filter((key) => !slots.has(key)).forEach((key, at) => slots.set(key, free[at]));
  return (part) =>
    `var(--series-${slots.get(keyOf(part)) ?? (part.kind === "background" ? "background" : "others")})`;
}

/**
 * The steps to show. Until a range is chosen, the time before the first row is left out.
 * @param {Breakdown} breakdown
 */
export function extent({ from, to, now, step_seconds: step, parts }) {
  const firsts = parts
    .map(({ points }) => points?.findIndex((point) => point > 0) ?? -1)
    .filter((at) => at >= 0);
  const idle = firsts.length && !parameter("last") && !parameter("from") ? Math.min(...firsts) : 0;
  const skipped = Math.max(0, Math.min(idle, (to - from) / step - FEWEST_STEPS));
  return { skipped, seconds: Math.max(1, Math.min(to, now) - from - idle * step) };
}

/**
 * @param {Breakdown} breakdown
 * @param {(part: Part) => Child} label
 * @param {{ time: number, text: string }[]} marks
 */
export function timeline(breakdown, label, marks) {
  const { step_seconds: step, now, parts } = breakdown;
  const { skipped } = extent(breakdown);
  const from = breakdown.from + skipped * step;
  const colourOf = palette(breakdown);
  /** The last step may have only begun. @type {(together: Part[]) => number[]} */
  const rates = (together) =>
    together
      .map(({ points }) => points?.slice(skipped) ?? [])
      .reduce((sums, points) => sums.map((sum, at) => sum + points[at]))
      .map((sum, at) => sum / Math.max(1, Math.min(step, now - from - at * step)));
  /** @param {Part["kind"]} kind */
  const charted = (kind) => parts.filter((part) => part.kind === kind && part.points);
  const series = [
    ...charted("statement").map((part) => [part]),
    charted("others"),
    charted("background"),
  ]
    .filter((together) => together.length)
    .map((together) => ({
      label: () =>
        together[0].kind === "background" ? "The server's own work" : label(together[0]),
      colour: colourOf(together[0]),
      values: rates(together),
    }));
  return series.length
    ? stackedChart({ from, step, series, marks, format: metric().format })
    : nothing(breakdown);
}

/** @param {Breakdown} breakdown */
function nothing({ enabled }) {
  return enabled
    ? empty("Nothing ran in this range", "Choose a longer one. History is kept for 30 days.")
    : empty("Top SQL is off", "Turn it on with ", code("SET GLOBAL tidb_enable_top_sql = ON"));
}

export function metricChoice() {
  return choice("Metric", "metric", METRICS);
}

/** @param {Breakdown} breakdown */
export function rangeChoice({ from, to, now }) {
  const isFixed = Boolean(parameter("from"));
  const last = isFixed ? 0 : Number(parameter("last") ?? RANGES["5m"]);
  const span = to - from;
  const live = here({ from: null, to: null });
  /** @param {number} by */
  const shifted = (by) => here({ from: from + by, to: to + by, last: null });
  const ranges = Object.entries(RANGES).map(
    ([text, seconds]) =>
      /** @type {[string, string, boolean]} */ ([
        text,
        here({ last: seconds, from: null, to: null }),
        seconds === last,
      ]),
  );
  return h(
    "div.controls",
    {},
    isFixed &&
      h("a.chip", { href: live, title: "Back to the present" }, `${moment(from)} – ${moment(to)}`),
    h(
      "div.segments",
      {},
      h("a", { href: shifted(-span), "aria-label": "Earlier", title: "Earlier" }, "‹"),
      h(
        "a",
        {
          href: isFixed && (to + span < now ? shifted(span) : live),
          "aria-label": "Later",
          title: "Later",
        },
        "›",
      ),
    ),
    segments("Range of time", ranges),
  );
}

// Who spent what, over a range of time.

import { get } from "../api.js";
import { h } from "../dom.js";
import { bytes, count, duration, percent, seconds, sum } from "../format.js";
import { badge, card, choice, empty, heading, meter, swatch, tiles } from "../parts.js";
import { here, parameter, pick } from "../place.js";
import { normalized, statementLink } from "../sql.js";
import { mean, table } from "../table.js";
import {
  CHART_PARAMETERS,
  extent,
  keyOf,
  metric,
  metricChoice,
  palette,
  rangeChoice,
  timeline,
} from "../timeline.js";

/** @import { Answers, Breakdown, Child, Part, View } from "../types.js" */

/** @type {Record<string, { label: string }>} */
const DIMENSIONS = {
  statement: { label: "Statement" },
  plan: { label: "Plan" },
  user: { label: "User" },
  schema: { label: "Schema" },
  group: { label: "Group" },
};
const FILTERS = ["user", "schema", "group"];
/** More marks than this would hide the chart. */
const MARKS = 3;

/** @type {View<Answers["top-sql"]>} */
export const topSql = {
  title: "Top SQL",
  load: () => get("top-sql", pick(...CHART_PARAMETERS, ...FILTERS, "by")),
  draw: ({ chart, regressed }) => {
    /** @param {Part} part */
    const regression = (part) =>
      regressed.find(
        (plan) =>
          plan.sql_digest === part.sql_digest &&
          plan.plan_digest === (part.plan_digest ?? plan.plan_digest) &&
          seconds(plan.first_seen) < chart.to &&
          seconds(plan.last_seen) >= chart.from,
      );
    const marks = chart.parts
      .flatMap((part) => (part.points && regression(part)) || [])
      .slice(0, MARKS)
      .map((plan) => ({ time: seconds(plan.first_seen), text: "Plan regressed" }));
    const filters = Object.entries(pick(...FILTERS)).map(([name, value]) =>
      h(
        "a.chip",
        { href: here({ [name]: null }), title: "Remove this filter" },
        `${name}: ${value || "none"}`,
      ),
    );
    return [
      heading(
        "Top SQL",
        "Where the server's time went. Drag across the chart to look closer.",
        rangeChoice(chart),
      ),
      totals(chart),
      card(metric().title, [filters, metricChoice()], timeline(chart, nameOf, marks)),
      card(
        "Costliest first",
        choice("Group by", "by", DIMENSIONS),
        ranking(chart, (part) => Boolean(regression(part))),
      ),
    ];
  },
};

/** @param {Breakdown} chart */
function totals(chart) {
  const span = extent(chart).seconds;
  const runs = sum(chart.parts, (part) => part.executions);
  const keys = sum(chart.parts, (part) => part.processed_keys);
  return tiles(
    [
      "CPU",
      percent(sum(chart.parts, (part) => part.cpu_ns) / 1e9 / span),
      "of one core, on average",
    ],
    ["Statements", `${count(runs / span)}/s`, `${count(runs)} in all`],
    [
      "Latency",
      runs ? duration(sum(chart.parts, (part) => part.duration_ns) / runs) : "–",
      "on average",
    ],
    ["Keys read", `${count(keys / span)}/s`, `${count(keys)} in all`],
  );
}

/** @type {(part: Part) => Child} */
function nameOf({ kind, name, sql_digest }) {
  if (kind === "others") return "All others";
  return sql_digest ? h("span.sql", {}, normalized(name ?? "")) : name || "(none)";
}

/** @type {(chart: Breakdown, hasRegressed: (part: Part) => boolean) => Child} */
function ranking(chart, hasRegressed) {
  const by = parameter("by") ?? "statement";
  const { field, label } = metric();
  const colourOf = palette(chart);
  const total = sum(chart.parts, (part) => part[field]);
  /** @param {Part} part */
  const subject = (part) => {
    if (part.kind !== "statement")
      return [h("span.faint", {}, nameOf(part)), part.kind === "background" && badge("background")];
    if (!part.sql_digest)
      return h(
        "a",
        { href: here({ [by]: part.name ?? "", by: null }), "data-key": keyOf(part) },
        nameOf(part),
      );
    return [
      statementLink(part.sql_digest, normalized(part.name ?? ""), keyOf(part)),
      part.plan_digest && badge(`plan ${part.plan_digest.slice(0, 8)}`),
      hasRegressed(part) && badge("plan regressed", "bad"),
    ];
  };
  return table({
    name: "sort",
    order: "-Share",
    rows: chart.parts.filter((part) => part.kind === "statement" || part[field] > 0),
    empty: empty("No statements", "They show here a second after they begin."),
    columns: [
      {
        title: DIMENSIONS[by].label,
        role: "wide",
        value: (part) => part.name ?? "",
        draw: (part) => h("div.subject", {}, swatch(colourOf(part)), subject(part)),
      },
      {
        title: "Share",
        value: (part) => part[field] / (total || 1),
        format: percent,
        draw: (part) =>
          h(
            "div.share",
            { title: `Of all ${label}` },
            meter(part[field] / total, colourOf(part)),
            h("span", {}, percent(part[field] / (total || 1))),
          ),
      },
      { title: "CPU", value: (part) => part.cpu_ns, format: duration },
      { title: "Runs", value: (part) => part.executions, format: count },
      {
        title: "Latency",
        value: (part) => mean(part.duration_ns, part.executions),
        format: duration,
      },
      { title: "Keys", role: "minor", value: (part) => part.processed_keys, format: count },
      { title: "RU", role: "minor", value: (part) => part.request_units, format: count },
      { title: "Memory", role: "minor", value: (part) => part.mem_peak_bytes, format: bytes },
    ],
  });
}

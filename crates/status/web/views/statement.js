// Everything about one statement, and the way to stop it.

import { get, reason } from "../api.js";
import { h } from "../dom.js";
import { flameGraph } from "../flame.js";
import { bytes, count, duration, moment, seconds, sum } from "../format.js";
import { badge, card, code, empty, heading, swatch, tiles } from "../parts.js";
import { parameter, pick, queryString } from "../place.js";
import { planTree } from "../plan.js";
import { normalized } from "../sql.js";
import { nodeColumn, table } from "../table.js";
import {
  CHART_PARAMETERS,
  metric,
  metricChoice,
  palette,
  rangeChoice,
  timeline,
} from "../timeline.js";
import { addWatchButton, watchBanner } from "./watches.js";

/** @import { Answers, Breakdown, Call, Child, Plan, SlowRun, Summary, View } from "../types.js" */

/** The flame graph and the slow runs are for reading, and should hold still. */
const DETAILS_MS = 10_000;

/** @type {View<Answers["statement"] & { digest: string, flame: Call | string, slowRuns: SlowRun[] | string }>} */
export const statement = {
  title: "Statement",
  load: async () => {
    const digest = parameter("digest") ?? "";
    const of = { sql_digest: digest };
    const [answer, flame, slowRuns] = await Promise.all([
      get("statement", { ...of, ...pick(...CHART_PARAMETERS) }),
      get("flame", of, DETAILS_MS).catch(reason),
      get("slow-runs", of, DETAILS_MS).catch(reason),
    ]);
    return { ...answer, digest, flame, slowRuns };
  },
  draw: ({ digest, chart, plans, summaries, watches, groups, flame, slowRuns }) => {
    const latest = summaries.toSorted((a, b) => seconds(b.last_seen) - seconds(a.last_seen)).at(0);
    const text = latest?.digest_text ?? chart.parts.find((part) => part.name)?.name;
    const marks = plans
      .filter((plan) => plan.regressed)
      .map((plan) => ({ time: seconds(plan.first_seen), text: "Plan regressed" }));
    const byPlan = timeline(
      chart,
      (part) => (part.kind === "others" ? "Other plans" : planName(part.plan_digest)),
      marks,
    );
    return [
      heading("Statement", h("span.digest", {}, digest), rangeChoice(chart)),
      h("div", {}, watches.map(watchBanner)),
      h(
        "section.card.statement",
        { "aria-label": "Text" },
        text
          ? h("div", {}, h("p.sql", {}, normalized(text)), latest && facts(latest))
          : empty("No statement with this digest ran in this range", "Choose a longer one."),
        addWatchButton(digest, groups, latest?.resource_group ?? "default"),
      ),
      totals(chart, latest),
      card(metric().title, metricChoice(), byPlan),
      card("Plans", "Since the server started", planList(plans, chart)),
      flameCard(digest, flame),
      card("Latency", "For each half hour and plan", latencies(summaries)),
      card("Slow runs", "The latest in the slow log", slowRunTable(slowRuns)),
    ];
  },
};

/** @param {string | null | undefined} digest */
function planName(digest) {
  return digest ? `Plan ${digest.slice(0, 8)}` : "No plan";
}

/** @param {Summary} summary */
function facts({ schema_name, sample_user, resource_group, table_names }) {
  const known = Object.entries({
    User: sample_user,
    Schema: schema_name,
    Group: resource_group,
    Tables: table_names?.replaceAll(",", ", "),
  });
  return h(
    "dl.facts",
    {},
    known.map(([name, value]) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
}

/** @type {(chart: Breakdown, latest: Summary | undefined) => Child} */
function totals({ parts }, latest) {
  const runs = sum(parts, (part) => part.executions);
  const cpu = sum(parts, (part) => part.cpu_ns);
  const keys = sum(parts, (part) => part.processed_keys);
  return tiles(
    ["Runs", count(runs), "in this range"],
    ["CPU a run", runs ? duration(cpu / runs) : "–", `${duration(cpu)} in all`],
    ["Keys a run", runs ? count(keys / runs) : "–", `${count(keys)} in all`],
    [
      "Latency, p99",
      latest ? duration(latest.p99_latency) : "–",
      latest && `latest plan; p95 ${duration(latest.p95_latency)}`,
    ],
  );
}

/** @type {(plans: Plan[], chart: Breakdown) => Child} */
function planList(plans, chart) {
  const known = plans
    .filter(({ plan }) => plan)
    .toSorted((a, b) => seconds(b.last_seen) - seconds(a.last_seen));
  if (!known.length)
    return empty(
      "No plan",
      "Only queries and writes have one, and it is kept until the server restarts.",
    );
  const colourOf = palette(chart);
  const cheapest = Math.min(
    ...known.filter((plan) => plan.exec_count).map((plan) => plan.avg_cpu_ns),
  );
  const items = known.map((plan) => {
    const part = chart.parts.find(({ plan_digest }) => plan_digest === plan.plan_digest);
    return h(
      "article.plan",
      {},
      h(
        "div.plan-top",
        {},
        swatch(part ? colourOf(part) : "var(--series-others)"),
        h("h3", { title: plan.plan_digest }, planName(plan.plan_digest)),
        plan.regressed > 0 &&
          badge(`regressed: ${count(plan.avg_cpu_ns / cheapest)}× the CPU`, "bad"),
        h(
          "span.cost",
          {},
          h("b", {}, plan.exec_count ? duration(plan.avg_cpu_ns) : "–"),
          " CPU a run",
        ),
      ),
      h(
        "p.faint",
        {},
        `${count(plan.exec_count)} runs, ${moment(plan.first_seen)} – ${moment(plan.last_seen)}`,
        nodeColumn(known).length > 0 && `, on ${plan.instance}`,
      ),
      planTree(plan.plan ?? ""),
    );
  });
  return h("div.plans", {}, items);
}

/** @type {(digest: string, flame: Call | string) => Child} */
function flameCard(digest, flame) {
  if (typeof flame === "string") return card("Flame graph", "", empty("No flame graph", flame));
  if (!flame.samples)
    return card(
      "Flame graph",
      "",
      empty(
        "No samples",
        "One is taken for each 10 ms of CPU time, and only recent ones are kept.",
      ),
    );
  const query = queryString({ sql_digest: digest });
  const links = [
    h("a", { href: `debug/flamegraph${query}` }, "SVG"),
    h("a", { href: `debug/pprof/profile${query}`, title: "Records the next 30 seconds" }, "pprof"),
  ];
  return card(
    "Flame graph",
    [h("span", {}, `${count(flame.samples)} recent samples`), links],
    flameGraph(flame),
  );
}

/** @param {Summary[]} rows */
function latencies(rows) {
  return table({
    name: "latency",
    order: "-From",
    rows,
    empty: empty(
      "No run has ended lately",
      "Summaries are kept for a day, or until the server restarts.",
    ),
    columns: [
      { title: "Plan", role: "wide", value: (row) => planName(row.plan_digest) },
      ...nodeColumn(rows),
      { title: "From", value: (row) => seconds(row.summary_begin_time), format: moment },
      { title: "Runs", value: (row) => row.exec_count, format: count },
      { title: "Errors", value: (row) => row.sum_errors, format: count },
      { title: "Mean", value: (row) => row.avg_latency, format: duration },
      { title: "p95", value: (row) => row.p95_latency, format: duration },
      { title: "p99", value: (row) => row.p99_latency, format: duration },
      { title: "Max", value: (row) => row.max_latency, format: duration },
      { title: "Keys a run", role: "minor", value: (row) => row.avg_processed_keys, format: count },
      { title: "Memory", role: "minor", value: (row) => row.max_mem, format: bytes },
    ],
  });
}

/** @param {SlowRun[] | string} rows */
function slowRunTable(rows) {
  if (typeof rows === "string") return empty("The slow log cannot be read", rows);
  return table({
    name: "slow",
    order: "-Ended",
    rows,
    empty: empty(
      "No slow runs",
      "A run is logged if it takes as long as ",
      code("tidb_slow_log_threshold"),
    ),
    columns: [
      {
        title: "Text",
        role: "wide",
        value: (row) => row.query,
        draw: (row) =>
          h(
            "div.subject",
            {},
            h("span.sql", { title: row.query }, row.query),
            !row.succ && badge("failed", "bad"),
          ),
      },
      { title: "User", role: "minor", value: (row) => row.user },
      { title: "Ended", value: (row) => seconds(row.time), format: moment },
      { title: "Took", value: (row) => row.query_time * 1e9, format: duration },
      { title: "CPU", value: (row) => row.cpu_ns, format: duration },
      { title: "Keys", value: (row) => row.processed_keys, format: count },
    ],
  });
}

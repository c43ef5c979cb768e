// How well the optimizer knows each table.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, moment, percent, seconds } from "../format.js";
import { badge, card, code, empty, heading, meter, tiles } from "../parts.js";
import { table } from "../table.js";

/** @import { AnalyzeJob, Answers, Child, TableCounts, TableName, View } from "../types.js" */

/** Below this, auto-analyze runs by default. */
const STALE = 0.5;

/** @type {View<Answers["statistics"]>} */
export const statistics = {
  title: "Statistics",
  load: () => get("statistics"),
  draw: ({ tables, health, jobs }) => {
    /** @param {TableName} row */
    const key = (row) => JSON.stringify([row.db_name, row.table_name]);
    const healthOf = new Map(health.map((row) => [key(row), row.healthy / 100]));
    const rows = tables.map((row) => ({ ...row, health: healthOf.get(key(row)) ?? 0 }));
    return [
      heading(
        "Statistics",
        "Plans are chosen from these. A table's health falls as its rows change.",
      ),
      tiles(
        ["Tables", count(rows.length), "that this account may read"],
        [
          "Stale",
          count(rows.filter((row) => row.last_analyze_time && row.health < STALE).length),
          `health under ${percent(STALE)}`,
        ],
        [
          "Never analyzed",
          count(rows.filter((row) => !row.last_analyze_time).length),
          "their estimates are guesses",
        ],
        [
          "Analyzing",
          count(jobs.filter((job) => job.state === "running").length),
          "at this moment",
        ],
      ),
      card("Table health", "", healthTable(rows)),
      card("ANALYZE jobs", "Those running, and the last 64", jobTable(jobs)),
    ];
  },
};

/** @type {(fraction: number, colour?: string) => Child} */
function gauge(fraction, colour) {
  return h("div.share", {}, meter(fraction, colour), h("span", {}, percent(fraction)));
}

/** @param {(TableCounts & { health: number })[]} rows */
function healthTable(rows) {
  /** @param {number} health */
  const colour = (health) => `var(--${health < STALE ? "bad" : health < 0.8 ? "warn" : "good"})`;
  return table({
    name: "tables",
    order: "Health",
    rows,
    empty: empty(
      "No tables",
      "A table shows here once it has been written to, if this account has ",
      code("SELECT"),
      " on it.",
    ),
    columns: [
      { title: "Table", role: "wide", value: (row) => `${row.db_name}.${row.table_name}` },
      {
        title: "Health",
        value: (row) => row.health,
        format: percent,
        draw: ({ health }) => gauge(health, colour(health)),
      },
      { title: "Rows", value: (row) => row.row_count, format: count },
      { title: "Changed", value: (row) => row.modify_count, format: count },
      {
        title: "Analyzed",
        value: (row) => (row.last_analyze_time ? seconds(row.last_analyze_time) : -Infinity),
        format: moment,
      },
    ],
  });
}

/** @param {AnalyzeJob[]} rows */
function jobTable(rows) {
  /** @param {AnalyzeJob} job */
  const name = (job) => `${job.table_schema}.${job.table_name}`;
  return table({
    name: "jobs",
    order: "-Started",
    rows,
    empty: empty(
      "No jobs yet",
      "The server starts one when a table needs it, and ",
      code("ANALYZE TABLE"),
      " does at once.",
    ),
    columns: [
      {
        title: "Table",
        role: "wide",
        value: name,
        draw: (job) => [name(job), job.fail_reason && h("small", {}, job.fail_reason)],
      },
      {
        title: "State",
        value: (job) => job.state,
        draw: ({ state }) =>
          badge(state, state === "finished" ? "good" : state === "failed" ? "bad" : "warn"),
      },
      {
        title: "Progress",
        value: (job) => job.progress,
        format: percent,
        draw: (job) => gauge(job.progress),
      },
      { title: "Rows", value: (job) => job.processed_rows, format: count },
      { title: "Started", value: (job) => seconds(job.start_time), format: moment },
    ],
  });
}

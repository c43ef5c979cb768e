// Resource groups against their limits, their watches, and the runaways that they caught.

import { get } from "../api.js";
import { h } from "../dom.js";
import { bytes, count, duration, moment, seconds } from "../format.js";
import { badge, card, code, empty, heading, meter } from "../parts.js";
import { there } from "../place.js";
import { statementLink } from "../sql.js";
import { table } from "../table.js";
import { removeWatchButton } from "./watches.js";

/** @import { Answers, Child, Runaway, View, Watch } from "../types.js" */

/** @type {View<Answers["groups"]>} */
export const groups = {
  title: "Groups",
  load: () => get("groups"),
  draw: (answer) => [
    heading(
      "Resource groups",
      "What each group uses of its limits, and the statements that broke its rules.",
    ),
    card(
      "Groups",
      "The rate is that of the last 10 seconds; totals are since the server started",
      groupTable(answer),
    ),
    card("Watches", "", watchTable(answer.watches)),
    card(
      "Runaway statements",
      "Repeats within a minute share a row",
      runawayTable(answer.runaways),
    ),
  ],
};

/** @param {Answers["groups"]} answer */
function groupTable({ groups, usage, recent }) {
  const rows = groups.flatMap((group) => {
    const used = usage.find(({ name }) => name === group.name);
    const units =
      recent.parts.find(({ kind, name }) => kind === "statement" && name === group.name)
        ?.request_units ?? 0;
    return used ? { ...group, ...used, rate: units / (recent.to - recent.from) } : [];
  });
  /** @param {(typeof rows)[number]} row */
  const subject = ({ name, priority, burstable, query_limit }) => [
    h(
      "div.subject",
      {},
      h("a", { href: there("top-sql", { group: name }) }, name),
      priority !== "MEDIUM" && badge(`${priority.toLowerCase()} priority`),
      burstable === "YES" && badge("burstable"),
    ),
    query_limit && h("small.sql", {}, query_limit),
  ];
  return table({
    name: "groups",
    order: "-RU a second",
    rows,
    empty: "",
    columns: [
      { title: "Group", role: "wide", value: (row) => row.name, draw: subject },
      {
        title: "RU a second",
        value: (row) => row.rate,
        format: count,
        draw: (row) => against(row.rate, Number(row.ru_per_sec), count),
      },
      {
        title: "Memory",
        value: (row) => row.mem,
        format: bytes,
        draw: (row) => against(row.mem, parseSize(row.memory_limit), bytes),
      },
      { title: "Held back", value: (row) => row.wait_ns, format: duration },
      { title: "CPU", value: (row) => row.cpu_ns, format: duration },
      { title: "RU", role: "minor", value: (row) => row.ru, format: count },
      { title: "Runs", role: "minor", value: (row) => row.statements, format: count },
    ],
  });
}

/**
 * A limit that is no number is none.
 * @type {(used: number, limit: number, format: (value: number) => string) => Child}
 */
function against(used, limit, format) {
  if (!limit) return format(used);
  const colour = used >= 0.8 * limit ? "var(--warn)" : undefined;
  return h(
    "div.share",
    {},
    meter(used / limit, colour),
    h("span", {}, format(used), h("span.faint", {}, ` of ${format(limit)}`)),
  );
}

/** @param {string | null} size Such as `256MB`. */
function parseSize(size) {
  const [, digits, unit] = size?.match(/^(\d+) ?([KMGT]?)/i) ?? [];
  return Number(digits) * 1024 ** (unit ? "KMGT".indexOf(unit.toUpperCase()) + 1 : 0);
}

/** @param {string} action */
function actionBadge(action) {
  return badge(
    action,
    /^kill$/i.test(action) ? "bad" : /^dryrun$/i.test(action) ? undefined : "warn",
  );
}

/** @param {Watch[]} rows */
function watchTable(rows) {
  return table({
    name: "watches",
    order: "-Since",
    rows,
    empty: empty("No watches", "Add one from a statement's page, to refuse it or slow it down."),
    columns: [
      {
        title: "Meets",
        role: "wide",
        value: (row) => row.watch_text,
        draw: ({ watch, watch_text }) =>
          h(
            "div.subject",
            {},
            badge(watch.toLowerCase()),
            statementLink(/^similar$/i.test(watch) ? watch_text : null, watch_text),
          ),
      },
      { title: "Group", value: (row) => row.resource_group_name },
      { title: "Action", value: (row) => row.action, draw: (row) => actionBadge(row.action) },
      { title: "Since", value: (row) => seconds(row.start_time), format: moment },
      {
        title: "Until",
        role: "minor",
        value: (row) => (row.end_time ? seconds(row.end_time) : Infinity),
        format: moment,
      },
      { title: "", value: (row) => row.id, draw: removeWatchButton },
    ],
  });
}

/** @param {Runaway[] | string} rows */
function runawayTable(rows) {
  if (typeof rows === "string") return empty("This account may not see them", rows);
  return table({
    name: "runaways",
    order: "-When",
    rows,
    empty: empty(
      "No runaways",
      "A group catches them with its ",
      code("QUERY_LIMIT"),
      " and its watches.",
    ),
    columns: [
      {
        title: "Statement",
        role: "wide",
        value: (row) => row.sample_sql,
        draw: (row) => h("div.subject", {}, statementLink(row.sql_digest, row.sample_sql)),
      },
      { title: "Group", role: "minor", value: (row) => row.resource_group_name },
      { title: "Caught by", value: (row) => (row.match_type === "watch" ? "a watch" : row.rule) },
      { title: "Action", value: (row) => row.action, draw: (row) => actionBadge(row.action) },
      { title: "Times", value: (row) => row.repeats, format: count },
      { title: "When", value: (row) => seconds(row.start_time), format: moment },
    ],
  });
}

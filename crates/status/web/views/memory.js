// Who holds the memory, and what was cancelled for want of it.

import { get } from "../api.js";
import { h, offset } from "../dom.js";
import { bytes, count, moment, percent, seconds, sum } from "../format.js";
import { card, code, empty, heading, swatch, tiles } from "../parts.js";
import { statementLink } from "../sql.js";
import { table } from "../table.js";
import { runningTable } from "./now.js";

/** @import { Answers, Cancellation, View } from "../types.js" */

/** @type {Record<string, string>} */
const MEANINGS = {
  statements: "Running statements",
  sessions: "Open transactions, variables, cached plans",
  "block cache": "Stored data that was read lately",
  "column cache": "Decoded columns, for scans",
  memtables: "Writes that are not in data files yet",
  "table indexes": "Where keys lie in the data files",
  other: "The rest of what is counted",
  uncounted: "Code, stacks, fragmentation",
};

/** @type {View<Answers["memory"]>} */
export const memory = {
  title: "Memory",
  load: () => get("memory"),
  draw: ({ usage, consumers, running, cancelled }) => {
    const { memory_current: current, memory_limit: limit } = usage;
    return [
      heading("Memory", "Every allocation is counted towards whoever made it."),
      tiles(
        [
          "In use",
          bytes(current),
          limit ? `${percent(current / limit)} of the ${bytes(limit)} limit` : "there is no limit",
        ],
        ["Peak", bytes(usage.memory_max_used), `the machine has ${bytes(usage.memory_total)}`],
        [
          "Spill files",
          bytes(usage.disk_usage),
          `${count(usage.query_force_disk)} statements have spilled`,
        ],
        ["Cancelled", count(usage.session_kill_total), "at the server's limit"],
      ),
      card("Who holds it", "", holders(consumers)),
      card("Largest statements", "Running now", runningTable(running, [], "-Memory")),
      card("Cancelled statements", "The last 50", cancellations(cancelled)),
    ];
  },
};

/** @param {Answers["memory"]["consumers"]} consumers */
function holders(consumers) {
  const total = sum(consumers, (it) => it.bytes);
  const parts = consumers.map((it, at) => ({
    ...it,
    colour: `var(--series-${it.name === "uncounted" ? "others" : at % 8})`,
  }));
  const bar = parts.map((it) =>
    h("span", { style: { width: offset(it.bytes / total), background: it.colour } }),
  );
  const legend = parts.map((it) =>
    h(
      "li",
      {},
      swatch(it.colour),
      h("span", {}, it.name),
      h("b", {}, bytes(it.bytes)),
      h("small", {}, MEANINGS[it.name]),
    ),
  );
  return [h("div.stack", { "aria-hidden": true }, bar), h("ul.legend", {}, legend)];
}

/** @param {Cancellation[]} rows */
function cancellations(rows) {
  return table({
    name: "cancelled",
    order: "-When",
    rows,
    empty: empty(
      "Nothing was cancelled",
      "A statement is, if it passes ",
      code("tidb_mem_quota_query"),
      " or the server reaches its limit.",
    ),
    columns: [
      {
        title: "Statement",
        role: "wide",
        value: (row) => row.sql_text ?? "",
        draw: (row) => h("div.subject", {}, statementLink(row.sql_digest, row.sql_text)),
      },
      { title: "User", role: "minor", value: (row) => row.user },
      {
        title: "At",
        value: (row) => (row.ops === "QuotaKill" ? "its own quota" : "the server's limit"),
      },
      { title: "Held", value: (row) => row.mem, format: bytes },
      { title: "Limit", value: (row) => row.memory_limit, format: bytes },
      { title: "When", value: (row) => seconds(row.time), format: moment },
    ],
  });
}

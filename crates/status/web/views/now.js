// What is running, and what is waiting for whom.

import { get, post } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { bytes, count, duration, sum } from "../format.js";
import { badge, card, empty, heading, tiles } from "../parts.js";
import { normalized, statementLink } from "../sql.js";
import { nodeColumn, table } from "../table.js";

/** @import { Answers, Child, LockWait, Process, View } from "../types.js" */

/** @type {View<Answers["now"]>} */
export const now = {
  title: "Now",
  load: () => get("now"),
  draw: ({ connections, running_count, running, lock_waits }) => [
    heading("Now", "The statements that are running, and the locks that they wait for."),
    tiles(
      ["Running", count(running_count), `of ${count(connections)} connections`],
      [
        "Longest",
        running.length ? wholeSeconds(Math.max(...running.map(({ time }) => time))) : "–",
        "so far",
      ],
      ["Lock waits", count(lock_waits.length), "at this moment"],
      ["Memory", bytes(sum(running, ({ mem }) => mem)), "held by these statements"],
    ),
    card("Running statements", "", runningTable(running, lock_waits, "-Time")),
    card("Lock waits", "", waitTable(lock_waits)),
  ],
};

/** @param {number} seconds */
function wholeSeconds(seconds) {
  return seconds ? duration(seconds * 1e9) : "<1 s";
}

/** @type {(rows: Process[], waits: LockWait[], order: string) => Child} */
export function runningTable(rows, waits, order) {
  /** @param {Process} row */
  const subject = ({ id, digest, info }) =>
    h(
      "div.subject",
      {},
      statementLink(digest, info ?? "(being read)", `statement ${id}`),
      waits.some((wait) => wait.session_id === id) && badge("waits for a lock", "warn"),
      waits.some((wait) => wait.blocking_session_id === id) && badge("blocks others", "bad"),
    );
  return table({
    name: "running",
    order,
    rows,
    empty: empty(
      "Nothing is running",
      "Statements that end within a moment are easier to see in ",
      h("a", { href: "#/" }, "Top SQL"),
      ".",
    ),
    columns: [
      { title: "Statement", role: "wide", value: (row) => row.info ?? "", draw: subject },
      ...nodeColumn(rows),
      { title: "Connection", role: "minor", value: (row) => row.id, format: String },
      { title: "User", value: (row) => row.user },
      { title: "Group", role: "minor", value: (row) => row.resource_group },
      { title: "Time", value: (row) => row.time, format: wholeSeconds },
      { title: "CPU", value: (row) => row.cpu_ns, format: duration },
      { title: "Memory", value: (row) => row.mem, format: bytes },
      { title: "Spilled", role: "minor", value: (row) => row.disk, format: bytes },
      { title: "", value: (row) => row.id, draw: killButton },
    ],
  });
}

/** @param {Process} process */
function killButton({ id, user, digest, info }) {
  const onclick = () =>
    ask({
      title: "Kill this statement?",
      body: [
        h("p.sql.quote", {}, info),
        h("p", {}, `It fails with error 1317. Connection ${id} of ${user} keeps its transaction.`),
      ],
      verb: "Kill the statement",
      act: () => post("kill", { id, sql_digest: digest }),
    });
  return digest && h("button.small", { onclick, "data-key": `kill ${id}` }, "Kill");
}

/** @param {LockWait[]} rows */
function waitTable(rows) {
  /** @param {LockWait} wait */
  const lock = ({ table_schema, table_name, lock_key, lock_type }) =>
    [table_name ? `${table_schema}.${table_name}` : lock_type.toLowerCase(), lock_key]
      .filter(Boolean)
      .join(" ");
  return table({
    name: "waits",
    order: "-Waited",
    rows,
    empty: empty("No statement waits for a lock"),
    columns: [
      {
        title: "Statement",
        role: "wide",
        value: (row) => row.sql_digest_text ?? "",
        draw: (row) =>
          h(
            "div.subject",
            {},
            statementLink(row.sql_digest, normalized(row.sql_digest_text ?? "")),
          ),
      },
      { title: "Lock", value: lock },
      { title: "Waited", value: (row) => row.wait_ns, format: duration },
      {
        title: "Held by",
        value: (row) => row.blocking_session_id,
        draw: (row) =>
          statementLink(row.blocking_sql_digest, `connection ${row.blocking_session_id}`),
      },
      { title: "", value: (row) => row.session_id, draw: disconnectButton },
    ],
  });
}

/**
 * A lock outlasts its statement, so only the end of the connection frees it.
 * @param {LockWait} wait
 */
function disconnectButton({ blocking_session_id: id }) {
  const onclick = () =>
    ask({
      title: `Close connection ${id}?`,
      body: h("p", {}, "Its transaction is rolled back, which frees its locks."),
      verb: "Close the connection",
      act: () => post("kill", { id }),
    });
  return h("button.small", { onclick }, "Kill the holder");
}

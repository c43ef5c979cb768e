// A table that sorts by any column. The order is a parameter of the URL.

import { h } from "./dom.js";
import { here, parameter } from "./place.js";

/** @import { Child } from "./types.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title Empty for a column of buttons.
 * @property {(row: Row) => number | string} value What it is sorted by, and shows unless it says otherwise.
 * @property {(value: number) => string} [format] For a figure.
 * @property {(row: Row) => Child} [draw]
 * @property {"wide" | "minor"} [role] It takes the spare width, or is left out on a narrow screen.
 */

const MAX_ROWS = 500;

/**
 * A column for the rows' nodes, if they are of more than one.
 * @template {{ instance?: string }} Row
 * @param {Row[]} rows
 * @returns {Column<Row>[]}
 */
export function nodeColumn(rows) {
  if (rows.every(({ instance }) => instance === rows[0].instance)) return [];
  return [{ title: "Node", role: "minor", value: (row) => row.instance ?? "" }];
}

/**
 * @template Row
 * @param {object} table
 * @param {string} table.name Its parameter, which holds a column's title, after `-` if descending.
 * @param {string} table.order That parameter's default.
 * @param {Row[]} table.rows
 * @param {Column<Row>[]} table.columns
 * @param {Child} table.empty
 */
export function table({ name, order, rows, columns, empty }) {
  if (!rows.length) return empty;
  const chosen = parameter(name) ?? order;
  const sign = chosen.startsWith("-") ? -1 : 1;
  const key = columns.find(({ title }) => title === chosen.replace(/^-/, "")) ?? columns[0];
  const sorted = rows.toSorted((a, b) => {
    const [first, second] = [key.value(a), key.value(b)];
    return sign * (first < second ? -1 : first > second ? 1 : 0);
  });
  /** @param {Column<Row>} column */
  const classes = (column) => `${column.role ?? ""} ${column.format ? "number" : ""}`;
  const headings = columns.map((column) => {
    const descends = column === key ? sign > 0 : Boolean(column.format);
    const href = here({ [name]: (descends ? "-" : "") + column.title });
    const sort = column === key && (sign > 0 ? "ascending" : "descending");
    return h(
      "th",
      { class: classes(column), scope: "col", "aria-sort": sort },
      column.title && h("a", { href }, column.title),
    );
  });
  /** @type {(column: Column<Row>, row: Row) => Child} */
  const cell = (column, row) => {
    const value = column.value(row);
    const exact = column.format && typeof value === "number" ? value : undefined;
    const text =
      exact === undefined ? `${value}` : Number.isFinite(exact) ? column.format?.(exact) : "–";
    const properties = { class: classes(column), "data-title": column.title, "data-value": exact };
    return h("td", properties, column.draw ? column.draw(row) : text);
  };
  const body = sorted.slice(0, MAX_ROWS).map((row) =>
    h(
      "tr",
      {},
      columns.map((column) => cell(column, row)),
    ),
  );
  return h(
    "div.scroller",
    {},
    h("table", {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, body)),
    rows.length > MAX_ROWS &&
      h("p.footnote", {}, `The first ${MAX_ROWS} of ${rows.length}, in this order.`),
  );
}

/**
 * A mean that sorts last, and shows as a dash, when there is nothing to divide by.
 * @type {(total: number, count: number) => number}
 */
export function mean(total, count) {
  return count ? total / count : -Infinity;
}

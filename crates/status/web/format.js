// Figures and times, as people read them.

/** @type {(value: number, base: number, units: string[]) => string} */
function scaled(value, base, [unit, ...larger]) {
  if (value >= 999.5 && larger.length) return scaled(value / base, base, larger);
  return `${Number(value < 1 ? value.toFixed(2) : value < 1000 ? value.toPrecision(3) : value.toFixed())}${unit}`;
}

/** @param {number} value */
export function count(value) {
  return scaled(value, 1000, ["", "k", "M", "G", "T"]);
}

/** @param {number} value */
export function bytes(value) {
  return scaled(value, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
}

/** @param {number} nanoseconds */
export function duration(nanoseconds) {
  if (nanoseconds === 0) return "0";
  if (nanoseconds >= 120e9) return scaled(nanoseconds / 60e9, 60, [" min", " h"]);
  return scaled(nanoseconds, 1000, [" ns", " µs", " ms", " s"]);
}

/** @param {number} fraction */
export function percent(fraction) {
  if (fraction > 0 && fraction < 0.0005) return "<0.1%";
  return `${Number((100 * fraction).toFixed(fraction < 0.1 ? 1 : 0))}%`;
}

/** @param {string} time As the server writes it. */
export function seconds(time) {
  return Date.parse(time) / 1000;
}

const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const MINUTE = new Intl.DateTimeFormat(undefined, { timeStyle: "short", hourCycle: "h23" });

/**
 * In the browser's time zone, with the day unless it is today.
 * @param {number | string} time Seconds since 1970, or as the server writes it.
 */
export function moment(time) {
  const date = new Date(1000 * (typeof time === "string" ? seconds(time) : time));
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? CLOCK.format(date) : `${DAY.format(date)}, ${CLOCK.format(date)}`;
}

/**
 * A label on an axis whose marks are `interval` seconds apart.
 * @type {(time: number, interval: number) => string}
 */
export function tick(time, interval) {
  const date = new Date(1000 * time);
  const isDay = interval >= 86_400 || (interval >= 3600 && date.getHours() === 0);
  return (isDay ? DAY : interval >= 60 ? MINUTE : CLOCK).format(date);
}

/** @type {<T>(items: T[], value: (item: T) => number) => number} */
export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

// Where the user is. All of it lies in the URL's fragment, so any view can be shared.

/** @typedef {Record<string, string | number | null>} Changes `null` removes a parameter. */

export function place() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  return { view: path || "top-sql", parameters: new URLSearchParams(query) };
}

/** @param {string} name */
export function parameter(name) {
  return place().parameters.get(name);
}

/**
 * Those of the current parameters that have these names.
 * @param {string[]} names
 */
export function pick(...names) {
  return Object.fromEntries([...place().parameters].filter(([name]) => names.includes(name)));
}

/** @param {Changes} parameters */
export function queryString(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value !== null);
  return given.length
    ? `?${new URLSearchParams(given.map(([name, value]) => [name, `${value}`]))}`
    : "";
}

/**
 * The address of another view, over the same range of time.
 * @param {string} view
 * @param {Changes} parameters
 */
export function there(view, parameters = {}) {
  return `#/${view}${queryString({ ...pick("last", "from", "to"), ...parameters })}`;
}

/**
 * The address of this view, with some changes.
 * @param {Changes} changes
 */
export function here(changes) {
  const { view, parameters } = place();
  return there(view, { ...Object.fromEntries(parameters), ...changes });
}

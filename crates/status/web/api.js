// Requests to the server.

import { queryString } from "./place.js";

/** @import { Answers } from "./types.js" */
/** @import { Changes } from "./place.js" */

/** An answer is kept for this many times its CPU time, which holds a route to 0.25% of a core. */
const REST_FACTOR = 400;
/** Stands in for the cost of the answer before the first. */
const USUAL_CPU_MS = 10;
const PATIENCE_MS = 30_000;

/** @type {Map<string, { url: string, answer: any, cpuMs: number, freshUntil: number }>} */
const latest = new Map();

/**
 * @template {keyof Answers} Route
 * @param {Route} route
 * @param {Changes} parameters
 * @param {number} keepMs How long the answer will do at least.
 * @returns {Promise<Answers[Route]>}
 */
export async function get(route, parameters = {}, keepMs = 0) {
  const url = `api/${route}${queryString(parameters)}`;
  const previous = latest.get(route)?.url === url ? latest.get(route) : undefined;
  if (previous && performance.now() < previous.freshUntil) return previous.answer;
  const response = await send("GET", url);
  const cpuMs = Number(response.headers.get("server-timing")?.split("dur=")[1] ?? 0);
  // One costly answer may only have filled a cache, so it takes two to slow the page down.
  const restMs = REST_FACTOR * Math.min(cpuMs, previous?.cpuMs ?? USUAL_CPU_MS);
  const answer = await response.json();
  latest.set(route, {
    url,
    answer,
    cpuMs,
    freshUntil: performance.now() + Math.max(restMs, keepMs),
  });
  return answer;
}

/**
 * Runs an action, and then refreshes the page.
 * @param {"kill" | "add-watch" | "remove-watch"} action
 * @param {Changes} parameters
 */
export async function post(action, parameters) {
  await send("POST", `api/${action}${queryString(parameters)}`);
  latest.clear();
  dispatchEvent(new Event("refresh"));
}

/** @type {(method: string, url: string) => Promise<Response>} */
async function send(method, url) {
  // A page that was opened with a password in its address may not fetch relative to that.
  const address = new URL(url, location.origin + location.pathname);
  const response = await fetch(address, { method, signal: AbortSignal.timeout(PATIENCE_MS) }).catch(
    () => {
      throw new Error("The server does not answer");
    },
  );
  if (!response.ok) throw new Error((await response.text()).trim());
  return response;
}

/** @param {unknown} error */
export function reason(error) {
  return error instanceof Error ? error.message : String(error);
}

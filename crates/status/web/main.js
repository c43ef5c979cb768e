// Shows the view that the URL names, and keeps it fresh while it can be seen.

import { get, reason } from "./api.js";
import { h, update } from "./dom.js";
import { empty } from "./parts.js";
import { parameter, place, there } from "./place.js";
import { themeButton } from "./theme.js";
import { groups } from "./views/groups.js";
import { memory } from "./views/memory.js";
import { now } from "./views/now.js";
import { statement } from "./views/statement.js";
import { statistics } from "./views/statistics.js";
import { storage } from "./views/storage.js";
import { topSql } from "./views/top-sql.js";

/** @import { View } from "./types.js" */

const REFRESH_MS = 2000;
/** @type {[string, View<any>][]} */
const TABS = Object.entries({ "top-sql": topSql, now, memory, storage, groups, statistics });
const VIEWS = new Map([...TABS, ["statement", statement]]);

const header = /** @type {HTMLElement} */ (document.getElementById("header"));
const main = /** @type {HTMLElement} */ (document.getElementById("main"));

/** @type {{ view: View<any>, data: unknown, address: string, subject: string } | undefined} */
let shown;
let failure = "";
/** @type {string | null} */
let storeProblem = null;
let isPaused = false;
let timer = 0;
let turn = 0;

async function refresh() {
  clearTimeout(timer);
  const [ownTurn, address, view] = [++turn, location.hash, VIEWS.get(place().view)];
  const subject = `${place().view} ${parameter("digest")}`;
  refreshStoreProblem();
  const outcome = await view?.load().then(
    (data) => ({ data, failure: "" }),
    (error) => ({ data: undefined, failure: reason(error) }),
  );
  if (ownTurn !== turn) return;
  const isNewPage = shown !== undefined && shown.subject !== subject;
  failure = outcome?.failure ?? "";
  if (view && outcome?.data) shown = { view, data: outcome.data, address, subject };
  else if (shown?.address !== address) shown = undefined;
  draw();
  if (isNewPage) {
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }
  if (!isPaused) timer = setTimeout(refreshIfSeen, REFRESH_MS);
}

/** It does not wait for the view, which a failing store may hold up. */
async function refreshStoreProblem() {
  const store = await get("store").catch(() => undefined);
  if (!store || store.reason === storeProblem) return;
  storeProblem = store.reason;
  if (shown || failure) draw();
}

function refreshIfSeen() {
  if (!document.hidden && !isPaused) refresh();
}

function draw() {
  // A view draws from the URL too, so data that was loaded for another must wait for its successor.
  if (shown && shown.address !== location.hash) return;
  document.title = `${shown?.view.title ?? "Dashboard"} · ReckonDB`;
  update(header, drawHeader());
  const stale = shown && failure && `${failure}. These are the last figures that it gave.`;
  const failing = storeProblem !== null && `The store is failing: ${storeProblem}`;
  const banners = [failing, stale].map((text) => text && h("p.banner.bad", {}, text));
  const alert = h("div", { role: "alert" }, banners);
  update(main, [alert, shown ? shown.view.draw(shown.data) : drawFailure()]);
}

function drawFailure() {
  const home = h("a", { href: "#/" }, "Go to Top SQL");
  const why = failure
    ? empty("This view cannot be shown", `${failure}. `, home)
    : empty("There is no such view", home);
  return h("section.card", {}, why);
}

function drawHeader() {
  const current = place().view === "statement" ? "top-sql" : place().view;
  const tabs = TABS.map(([name, { title }]) =>
    h("a", { href: there(name), "aria-current": name === current && "page" }, title),
  );
  const togglePause = () => {
    isPaused = !isPaused;
    draw();
    refreshIfSeen();
  };
  const state = isPaused ? "Paused" : failure ? "Retrying" : "Live";
  const title = isPaused ? "Refresh again" : "Stop refreshing";
  return [
    h("a.brand", { href: "#/" }, h("img", { src: "web/icon.svg", alt: "" }), "ReckonDB"),
    h("nav", { "aria-label": "Views" }, tabs),
    h("button.quiet.pulse", { onclick: togglePause, "data-state": state, title }, state),
    themeButton(),
  ];
}

addEventListener("hashchange", refresh);
addEventListener("refresh", refresh);
addEventListener("redraw", draw);
document.addEventListener("visibilitychange", refreshIfSeen);
update(header, drawHeader());
refresh();

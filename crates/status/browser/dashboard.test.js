// The dashboard in a real browser, on the demo. The tests share one server, and run in order.

import assert from "node:assert/strict";
import { after, afterEach, before, test } from "node:test";

import { eventually, openPage, startBrowser, startDemo } from "./harness.js";

let demo, browser, page, sql;

before(async () => {
  [demo, browser] = await Promise.all([
    startDemo().then((it) => (demo = it)),
    startBrowser().then((it) => (browser = it)),
  ]);
  [page, sql] = await Promise.all([openPage(browser), demo.connect()]);
});
afterEach(() => assert.deepEqual(page.faults.splice(0), []));
after(() => Promise.all([sql?.destroy(), browser?.close(), demo?.stop()]));

const open = (fragment) => page.goto(`${demo.url}/#/${fragment}`);
const card = (name) => page.getByRole("region", { name, exact: true });
const button = (name, within = page) => within.getByRole("button", { name });
const rows = async (...query) => (await sql.query(...query))[0];

test("the bad query is at the top, shows its plan and flame graph, and is refused", async () => {
  await open("");
  const top = card("Costliest first").locator("tbody tr").first();
  await top
    .filter({ hasText: "join order_items" })
    .filter({ hasText: "plan regressed" })
    .getByRole("link")
    .click();
  await card("Plans")
    .locator("article", { hasText: "regressed" })
    .getByText("TableFullScan")
    .first()
    .waitFor();
  await page.locator(".mark").first().waitFor();
  await card("Flame graph").locator("button[title*=reckon]").first().click();
  await card("Slow runs").getByText("JOIN order_items").first().waitFor();

  await button("Add a watch").click();
  await button("Add the watch").click();
  await page.getByText("a watch refuses this statement").waitFor();
  await eventually("a refusal", () =>
    demo.output.includes("refuses support's query, with error 8254"),
  );
  await page.getByRole("link", { name: "See what it caught" }).click();
  await card("Runaway statements")
    .locator("tr", { hasText: "JOIN order_items" })
    .getByText("a watch")
    .first()
    .waitFor();
});

test("a dragged range has its own URL, and the figures of the SQL table", async () => {
  await open("top-sql");
  const box = await page.locator(".plot").boundingBox();
  await page.mouse.move(box.x + 5, box.y + 50);
  await page.mouse.down();
  await page.mouse.move(box.x + box.width * 0.9, box.y + 50);
  await page.mouse.up();
  await page.getByRole("link", { name: "User", exact: true }).click();
  await page.waitForURL(/from=.*by=user/);
  await page.reload();
  const range = new URLSearchParams(page.url().split("?")[1]);
  const expected = await rows(
    `SELECT user, SUM(cpu_ns) AS CPU, SUM(exec_count) AS Runs, SUM(processed_keys) AS \`Keys\`
     FROM information_schema.top_sql
     WHERE kind = 'statement' AND time >= FROM_UNIXTIME(?) AND time < FROM_UNIXTIME(?) GROUP BY user`,
    [Number(range.get("from")), Number(range.get("to"))],
  );
  assert.ok(expected.length > 0);
  for (const { user, ...figures } of expected) {
    const row = page.locator("tbody tr", {
      has: page.getByRole("link", { name: user, exact: true }),
    });
    for (const [title, figure] of Object.entries(figures)) {
      assert.equal(await row.locator(`[data-title=${title}]`).getAttribute("data-value"), figure);
    }
  }
});

test("the keyboard chooses a range and sorts", async () => {
  await open("top-sql?last=300");
  await page.getByRole("link", { name: "Statement", exact: true }).nth(1).waitFor();
  await page.locator(".plot").focus();
  for (const key of ["Shift+ArrowLeft", "Shift+ArrowLeft", "Enter"]) await page.keyboard.press(key);
  await page.locator("a.chip").waitFor();
  await page.getByRole("link", { name: "Runs", exact: true }).press("Enter");
  await page.locator("th[aria-sort=descending]", { hasText: "Runs" }).waitFor();
  const runs = await page
    .locator("[data-title=Runs]")
    .evaluateAll((cells) => cells.map((it) => Number(it.dataset.value)));
  assert.deepEqual(
    runs,
    runs.toSorted((a, b) => b - a),
  );
});

test("markup and escapes in a name show as text, and the kill button kills", async () => {
  const name = "<script>alert(1)</script>\x1b[2J";
  const shown = "<script>alert(1)</script>␛[2J";
  await sql.query(`CREATE TABLE shop.\`${name}\` (a INT)`);
  await sql.query(`INSERT INTO shop.\`${name}\` VALUES (1)`);
  const victim = await demo.connect();
  const outcome = victim
    .query(`SELECT BENCHMARK(1e11, a + 1) FROM shop.\`${name}\``)
    .catch((error) => error.errno);

  await open("top-sql");
  await page.locator("tbody tr", { hasText: "benchmark" }).getByText(shown).click();
  await card("Plans").getByText(shown).first().waitFor();
  const svg = await page.request.get(
    `${demo.url}/debug/flamegraph?sql_digest=${page.url().split("digest=")[1]}`,
  );
  assert.ok(svg.ok() && !(await svg.text()).includes("alert(1)"));
  await open("now");
  await button("Kill", card("Running statements").locator("tr", { hasText: shown })).click();
  await button("Kill the statement").click();
  assert.equal(await outcome, 1317);
  victim.destroy();
  await open("statistics");
  await card("Table health").getByText(shown).waitFor();
  assert.equal(await page.locator("body script").count(), 0);
});

test("every view fits a phone, and a wrong address says what is wrong", async () => {
  const [{ watch_text }] = await rows("SELECT watch_text FROM information_schema.runaway_watches");
  await page.setViewportSize({ width: 375, height: 700 });
  for (const [fragment, text] of [
    ["top-sql?by=plan&metric=keys&last=86400", "Keys read a second"],
    [`statement?digest=${watch_text}`, "TableFullScan"],
    ["now", "Running statements"],
    ["memory", "block cache"],
    ["storage", "What the store keeps on disk"],
    ["groups", "low priority"],
    ["statistics", "shop.order_items"],
    ["top-sql?from=60&to=600", "Nothing ran in this range"],
    ["statement?digest=abc", "64 hexadecimal digits"],
    ["nowhere", "There is no such view"],
  ]) {
    await open(fragment);
    await page.getByText(text).first().waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375, fragment);
  }
});

test("a failing store is named on every view, as text, until it is well again", async () => {
  const reason = "<b>No space</b> left";
  const files = { disk_bytes: 3 << 20, pinned_bytes: 0, free_bytes: 0, capacity_bytes: 1 << 30 };
  const merges = { compaction_debt_bytes: 5 << 20, sorted_runs: 9 };
  const stalls = { stalled_commits: 2, stalls: 7, stall_ns: 4e9 };
  const json = { status: "failing", reason, ...files, ...merges, ...stalls };
  await page.route("**/api/store", (route) => route.fulfill({ json }));
  const banner = page.getByRole("alert").getByText(`The store is failing: ${reason}`);
  for (const [view, text] of [
    ["now", "Running statements"],
    ["storage", "5 MiB"],
  ]) {
    await open(view);
    await page.getByText(text).first().waitFor();
    await banner.waitFor();
  }
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375);
  await page.unroute("**/api/store");
  await banner.waitFor({ state: "detached" });
});

test("the theme is remembered, and a lost server is reported", async () => {
  await open("memory");
  await button("Switch between light and dark").click();
  await page.reload();
  await page.locator("html[data-theme=dark] .stack").waitFor();
  sql.destroy();
  assert.deepEqual(await demo.stop(), [0, null]);
  await page.getByRole("alert").getByText("The server does not answer").waitFor();
});

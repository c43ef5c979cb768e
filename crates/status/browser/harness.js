// Runs `reckondb demo`, and opens its dashboard in headless Chromium.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import mysql from "mysql2/promise";
import { chromium } from "playwright-core";

const PATIENCE_MS = 90_000;

export async function eventually(what, holds) {
  for (const deadline = Date.now() + PATIENCE_MS; !(await holds()); await sleep(200)) {
    if (Date.now() > deadline) throw new Error(`never happened: ${what}`);
  }
}

export async function startDemo() {
  const binary = process.env.RECKON_BINARY ?? "target/debug/reckondb";
  const flags = ["--port", "0", "--status-port", "0", "--seconds", "600"];
  const child = spawn(binary, ["demo", ...flags], { stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const demo = { output: "", stop: () => child.kill() && exited };
  child.stdout.setEncoding("utf8").on("data", (text) => (demo.output += text));
  await eventually("the demo opens", () => child.exitCode !== null || /Ctrl-C/.test(demo.output));
  demo.url = demo.output.match(/dashboard: (\S+)/)[1];
  const port = Number(demo.output.match(/ -P(\d+)/)[1]);
  demo.connect = () => mysql.createConnection({ host: "127.0.0.1", port, user: "root" });
  return demo;
}

export function startBrowser() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath) throw new Error("Install chromium, or name it in CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Uncaught errors and breaches of the content security policy gather in `page.faults`. */
export async function openPage(browser, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1360, height: 860 }, ...options });
  page.setDefaultTimeout(PATIENCE_MS);
  page.faults = [];
  page.on("pageerror", (error) => page.faults.push(error.message));
  page.on(
    "console",
    (line) => /Security Policy/.test(line.text()) && page.faults.push(line.text()),
  );
  return page;
}

// What the page's tests share. `WHYFAIL` names the command that the page is compared with.

import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { IS_FIREFOX, launch, open, PAGE } from "./browser.js";
import { inRepository } from "./repository.js";

/** @typedef {import("puppeteer-core").Page} Page */

const browser = await launch();
const folder = mkdtempSync(join(tmpdir(), "whyfail-"));
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/**
 * A test on a fresh page, which must also make no request, store nothing and raise no error.
 * @param {string} name
 * @param {(page: Page) => Promise<void>} body
 * @param {(page: Page) => Promise<unknown>} [prepare]
 */
export function visit(name, body, prepare) {
  test(name, async () => {
    /** @type {string[]} */
    const troubles = [];
    const page = await open(browser, async (page) => {
      page.on("request", (request) => {
        const url = request.url();
        return url === PAGE || /^(blob|data):/.test(url) || troubles.push(url);
      });
      page.on("pageerror", (error) => troubles.push(String(error)));
      await prepare?.(page);
    });
    try {
      await body(page);
      assert.deepEqual(troubles, []);
      assert.match(await page.evaluate(() => location.href), /whyfail\.html(#(catalogue|cause\/[a-z0-9.-]+)?)?$/);
      const stored = await page.evaluate(async () => [
        ...Object.keys(localStorage),
        ...Object.keys(sessionStorage),
        ...(await indexedDB.databases()),
        ...document.cookie,
      ]);
      assert.deepEqual(stored, []);
    } finally {
      await page.close();
    }
  });
}

/**
 * The same for a test that picks a folder.
 * @param {string} name
 * @param {(page: Page) => Promise<void>} body
 */
export function visitWithFolders(name, body) {
  if (IS_FIREFOX) {
    test(name, { skip: "Firefox's driver cannot pick a folder" });
  } else {
    visit(name, body);
  }
}

/**
 * What the command prints, in English.
 * @param {string} input
 * @param {string[]} options
 * @returns {Promise<string>}
 */
export function whyfail(input, ...options) {
  const program = process.env.WHYFAIL ?? inRepository("target/debug/whyfail");
  return new Promise((resolve, reject) => {
    const child = execFile(program, [...options, "--lang", "en"], { maxBuffer: 1 << 26 }, (error, printed) =>
      error && error.code !== 1 ? reject(error) : resolve(printed),
    );
    input ? child.stdin?.end(input) : child.stdin?.destroy();
  });
}

/**
 * @param {string} name
 * @returns {string}
 */
export function example(name) {
  return readFileSync(inRepository(`examples/${name}.log`), "utf8");
}

/**
 * Writes a temporary file and gives its path.
 * @param {string} name
 * @param {string | Uint8Array} content
 * @returns {string}
 */
export function file(name, content) {
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

/**
 * @param {Page} page
 * @param {string} selector
 * @returns {Promise<string>}
 */
export async function text(page, selector) {
  await page.waitForSelector(selector);
  return page.$eval(selector, (element) => element.textContent);
}

/**
 * @param {Page} page
 * @returns {Promise<(string | null)[]>}
 */
export function findings(page) {
  return page.$$eval("[data-finding]", (cards) => cards.map((card) => card.getAttribute("data-finding")));
}

/**
 * Picks a folder that `file` has filled.
 * @param {Page} page
 * @param {string} name
 * @param {string} [within] Selects the picker's part of the page.
 * @returns {Promise<void>}
 */
export async function pickFolder(page, name, within = ".paste-tools") {
  const picker = await page.waitForSelector(`${within} input[webkitdirectory]`);
  await picker?.uploadFile(join(folder, name));
}

/**
 * Runs a script in the folder that `file` writes to, and gives the path of a file that it made.
 * @param {string} script
 * @param {string} name
 * @returns {string}
 */
export function made(script, name) {
  execFileSync("bash", ["-ec", script], { cwd: folder });
  return join(folder, name);
}

/**
 * Chooses the option that holds this text.
 * @param {Page} page
 * @param {string} name
 * @param {string} wanted
 * @returns {Promise<void>}
 */
export async function choose(page, name, wanted) {
  const option = await page.waitForSelector(`select[name=${name}] option::-p-text(${wanted})`);
  await page.select(`select[name=${name}]`, (await option?.evaluate((it) => it.getAttribute("value"))) ?? "");
}

/**
 * Pastes the real clipboard into the paste box, with the keyboard.
 * @param {Page} page
 * @returns {Promise<void>}
 */
export async function pressPaste(page) {
  await page.focus("textarea");
  await page.keyboard.down("Control");
  await page.keyboard.press("v");
  await page.keyboard.up("Control");
}

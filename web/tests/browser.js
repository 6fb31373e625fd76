// Opens the built page from `file://` in a real browser: Chromium, or Firefox with `BROWSER=firefox`.

import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";
import { inRepository } from "./repository.js";

/** @typedef {import("puppeteer-core").Browser} Browser */
/** @typedef {import("puppeteer-core").Page} Page */

export const PAGE = pathToFileURL(inRepository("dist/whyfail.html")).href;
export const IS_FIREFOX = process.env.BROWSER === "firefox";

/**
 * @param {string} name
 * @returns {string}
 */
function onPath(name) {
  return execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim();
}

/** @returns {Promise<Browser>} */
export function launch() {
  if (IS_FIREFOX) {
    return puppeteer.launch({ browser: "firefox", executablePath: onPath("firefox-esr") });
  }
  const quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
  // Chromium refuses to start its sandbox as root.
  const asRoot = process.getuid?.() === 0 ? ["--no-sandbox"] : [];
  return puppeteer.launch({ executablePath: onPath("chromium"), args: [...quiet, ...asRoot] });
}

/**
 * @param {Browser} browser
 * @param {(page: Page) => unknown} [prepare] Runs before the page loads.
 * @returns {Promise<Page>}
 */
export async function open(browser, prepare) {
  const page = await browser.newPage();
  await page.setViewport({ width: 1360, height: 900 });
  await prepare?.(page);
  await page.goto(PAGE);
  await page.waitForSelector("textarea");
  return page;
}

/**
 * Puts text in a box as a paste does.
 * @param {Page} page
 * @param {string} text
 * @param {string} [selector]
 * @returns {Promise<void>}
 */
export function paste(page, text, selector = "textarea") {
  return page.$eval(
    selector,
    (box, text) => {
      /** @type {HTMLTextAreaElement} */ (box).value = text;
      box.dispatchEvent(new InputEvent("input", { bubbles: true, inputType: "insertFromPaste" }));
    },
    text,
  );
}

/**
 * @param {Page} page
 * @param {string[]} paths
 * @returns {Promise<void>}
 */
export async function pickFiles(page, ...paths) {
  const picker = await page.$("input[type=file]");
  await picker?.uploadFile(...paths);
}

// The viewer shows a log as it was given, and finds places in it.

import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { paste, pickFiles } from "./browser.js";
import { choose, example, file, text, visit } from "./visit.js";

const DISK_FULL = "OSError: [Errno 28] No space left on device: 'ckpt.pt'";

/**
 * @param {import("puppeteer-core").Page} page
 * @param {string} name
 * @param {string} words
 * @returns {Promise<void>}
 */
async function enter(page, name, words) {
  await paste(page, words, `input[name=${name}]`);
  await page.focus(`input[name=${name}]`);
  await page.keyboard.press("Enter");
}

visit("text is shown as it was given, and a cut is shown too", async (page) => {
  const given = "C:\\new\\table Foo<b>::run [text](https://example.org) &amp;";
  await paste(page, `\x1b[31m${given}\x1b[0m\n${"well ".repeat(400)}${DISK_FULL}${" well".repeat(400)}`);
  assert.equal(await text(page, "[data-line='1'] .text"), given);
  assert.match(await text(page, ".culprit .text"), /^… .*No space left.* …/);
});

visit("a notice's evidence is marked, in a file whose name has an invisible character", async (page) => {
  const harmless = "nvidia: module verification failed: signature and/or required key missing - tainting kernel\n";
  await pickFiles(page, file("first.log", "all is well\n"), file("kern\u200b\u202e.log", harmless));
  await page.locator(".notices summary").click();
  await page.locator(".notice .quote").click();
  await page.waitForSelector(".focused mark ::-p-text(verification)");
});

visit("find goes from match to match, and a line is reached by its number or its mark", async (page) => {
  const noise = "all is well\n".repeat(30_000);
  await pickFiles(page, file("long.log", `${noise}a Needle\n${noise}${DISK_FULL}\n${noise}a needle\n`));
  await page.waitForSelector(".focused");
  for (const line of [30_001, 90_003, 30_001]) {
    await enter(page, "find", "NEEDLE");
    await page.waitForSelector(`.focused[data-line='${line}'] mark.sought`);
  }
  await enter(page, "find", "haystack");
  await page.waitForSelector(".log-tools ::-p-text(Not found)");
  await enter(page, "line", "777");
  await page.waitForSelector(".focused[data-line='777']");
  await page.click(".marks .culprit");
  await page.waitForSelector(".focused[data-line='60002']");
});

visit("the outline leads to commands, boots and the ending", async (page) => {
  const boot = "[    0.000000] Linux version 6.1.0-18-amd64 (debian-kernel@lists.debian.org) #1 SMP";
  await paste(page, `$ dmesg\n${boot}\n${example("glibc")}\n$ python3 plot.py\nKeyError: 'labels'`);
  for (const [part, line] of [
    ["Boot", "Linux version"],
    ["plot.py", "python3 plot.py"],
    ["Ending", "KeyError"],
  ]) {
    await choose(page, "outline", part);
    await page.waitForSelector(`.focused ::-p-text(${line})`);
  }
});

visit("a file that has grown shows its lines, or says that it has changed", async (page) => {
  const path = file("growing.log", "all is well\n".repeat(500));
  await pickFiles(page, path);
  await page.waitForSelector(".row");
  appendFileSync(path, "more\n");
  await enter(page, "line", "400");
  await page.waitForFunction(() =>
    /has changed|400all is well/.test(document.querySelector(".screen")?.textContent ?? ""),
  );
});

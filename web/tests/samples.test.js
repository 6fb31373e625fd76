// The page and the command give the same report.

import assert from "node:assert/strict";
import { samples } from "./samples.js";
import { visit, whyfail } from "./visit.js";

/**
 * Runs in the page: drops the text as a file, and gives the ids on the screen, what "Save as JSON" saves, and what the
 * Markdown copy replaces.
 * @param {string} text
 * @returns {Promise<{ shown: (string | null)[], saved: string, replaced: string[] }>}
 */
async function diagnose(text) {
  /** @param {() => unknown} holds */
  const until = (holds) =>
    new Promise((resolve) => {
      const observer = new MutationObserver(() => holds() && resolve(observer.disconnect()));
      holds() ? resolve(undefined) : observer.observe(document.body, { childList: true, subtree: true });
    });
  document.getElementById("clear")?.click();
  await until(() => !document.getElementById("save"));
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], "stdin"));
  document.body.dispatchEvent(new DragEvent("drop", { bubbles: true, dataTransfer }));
  await until(() => document.getElementById("save"));

  const shown = [...document.querySelectorAll("[data-finding]")].map((card) => card.getAttribute("data-finding"));
  /** @type {Promise<string>} */
  const saved = new Promise((resolve) => {
    URL.createObjectURL = (blob) => {
      resolve(/** @type {Blob} */ (blob).text());
      return "";
    };
  });
  HTMLAnchorElement.prototype.click = () => {};
  document.getElementById("save")?.click();
  document.getElementById("preview")?.click();
  await until(() => document.querySelector(".replaced"));
  const replaced = [...document.querySelectorAll(".replaced code:first-child")].map((code) => code.textContent);
  return { shown, saved: await saved, replaced };
}

visit("the findings and the saved JSON equal the command's on every rule's sample", async (page) => {
  const all = samples("sample");
  assert.ok(all.length > 200);
  for (const { file, text } of all) {
    const [{ shown, saved, replaced }, printed] = await Promise.all([
      page.evaluate(diagnose, text),
      whyfail(text, "--format", "json"),
    ]);
    /** @type {{ findings: { id: string }[] }} */
    const expected = JSON.parse(printed);
    const ids = expected.findings.map(({ id }) => id);
    assert.deepEqual({ file, shown, report: JSON.parse(saved) }, { file, shown: ids, report: expected });
    // Redaction must leave the rules' own words and commands alone.
    const notFromInput = replaced.filter((original) => !text.includes(original.replace("…", "")));
    assert.deepEqual({ file, notFromInput }, { file, notFromInput: [] });
  }
});

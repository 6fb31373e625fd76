// Drives the built page as a visitor would.

import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import axe from "axe-core";
import { paste } from "./browser.js";
import { choose, example, file, findings, pressPaste, text, visit, whyfail } from "./visit.js";

/**
 * Waits for a copy, then empties the page and pastes what was copied.
 * @param {import("puppeteer-core").Page} page
 * @returns {Promise<string>}
 */
async function takeClipboard(page) {
  await page.waitForFunction(() => document.body.textContent.includes("Copied"));
  await page.click("#clear");
  await pressPaste(page);
  return page.$eval("textarea", (box) => box.value);
}

visit("the first screen is ready for a paste", async (page) => {
  assert.match(await text(page, "main"), /Nothing leaves your browser/);
  await page.waitForFunction(() => document.activeElement === document.querySelector("textarea"));
  await page.keyboard.type("Bus error (core dumped)");
  await page.waitForSelector("[data-finding='crash.bus-error']");
});

visit("each example gives its cause and its picture", async (page) => {
  for (const [label, id, picture, shown] of /** @type {const} */ ([
    ["glibc", "loader.glibc-too-old", ".versions", /2\.28.*2\.34/],
    ["AVX2", "cpu.isa-masked-by-vm", ".extensions .needed", /avx2/],
    ["NVLink", "fabric.access-link-failure", ".gpus .degraded", /GPU 2.*4 of 6/],
    ["NVLink", "fabric.access-link-failure", ".timeline", /09:31:06.*09:41:07/],
    ["NVLink", "fabric.access-link-failure", ".chain li", /ALLREDUCE/],
    ["NVSwitch", "fabric.trunk-link-failure", ".chain", /error 802/],
    ["cuDNN", "cudnn.version-skew", ".row mark", /libcudnn/],
  ])) {
    await page.locator(`.examples ::-p-text(${label})`).click();
    await page.waitForSelector(`[data-finding='${id}']`);
    await page.waitForSelector(picture);
    assert.match(await text(page, picture), shown);
  }
});

visit("the output of the next step turns a symptom into a confirmed cause", async (page) => {
  const [crash, cpu] = example("avx2")
    .replace("Gold 6230", "E5-2670 0")
    .replace(/Hypervisor.*\n| hypervisor| tsc_reliable/g, "")
    .split("$ lscpu");
  await paste(page, "Illegal instruction (core dumped)");
  await page.waitForSelector("[data-finding='cpu.illegal-instruction']");
  await paste(page, crash, ".add-output textarea");
  await page.waitForSelector(".likely[data-finding='cpu.missing-isa']");
  await paste(page, cpu, ".add-output textarea");
  await page.waitForSelector(".confirmed[data-finding='cpu.missing-isa']");
  await page.click("[aria-label='Remove output (2)']");
  await page.waitForSelector(".likely[data-finding='cpu.missing-isa']");
});

visit("the policy forbids every connection", async (page) => {
  const policy = await page.$eval("meta[http-equiv=Content-Security-Policy]", (meta) => meta.content);
  assert.match(policy, /^default-src 'none'/);
  assert.doesNotMatch(policy, /connect-src|https?:|\*|'self'/);
  const blocked = await page.evaluate(
    () =>
      new Promise((resolve) => {
        document.addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
        fetch("data:,x").catch(() => {});
      }),
  );
  assert.equal(blocked, "connect-src");
});

visit(
  "the language follows the browser, and the switch",
  async (page) => {
    await paste(page, example("glibc"));
    await page.waitForSelector("[lang=zh-Hans] [data-finding] h2 ::-p-text(需要)");
    await page.click("#language");
    await page.waitForSelector("[lang=en] [data-finding] h2 ::-p-text(needs)");
  },
  (page) => page.evaluateOnNewDocument(() => Object.defineProperty(navigator, "language", { value: "zh-CN" })),
);

visit("commands and the Markdown report reach the clipboard", async (page) => {
  await paste(page, example("glibc"));
  await page.locator(".command button").click();
  const command = await text(page, ".command code");
  assert.equal(await takeClipboard(page), command);
  await paste(page, example("glibc"));
  await page.waitForSelector("[data-finding='loader.glibc-too-old']");
  await page.locator("button::-p-text(Copy as Markdown)").click();
  assert.equal(
    await takeClipboard(page),
    (await whyfail(example("glibc"), "--format", "markdown")).replaceAll("stdin:", "paste:"),
  );
});

visit("the Markdown copy is redacted, and the page shows what was replaced", async (page) => {
  const log = [
    "wang_li@login3.example.org:~$ /scratch/wang_li/solver",
    "terminate called after throwing an instance of 'std::runtime_error'",
    "  what():  /scratch/wang_li/key refused by 10.20.30.40, ask first_last@example.org",
    "Jun 11 09:31:06 tower12 kernel: NVRM: Xid (PCI:0000:86:00): 79, pid=0, GPU has fallen off the bus.",
  ];
  await paste(page, log.join("\n"));
  await page.locator("button::-p-text(Copy as Markdown)").click();
  const listed = await text(page, ".replaced ul");
  const preview = await page.$eval(".replaced textarea", (box) => box.value);
  const copied = await takeClipboard(page);
  assert.equal(copied, preview);
  assert.match(copied, /refused by/);
  for (const detail of ["wang_li", "10.20.30.40", "first_last@example.org", "tower12"]) {
    assert.ok(listed.includes(`${detail} → `), `${detail} in ${listed}`);
    assert.ok(!copied.replaceAll("\\", "").includes(detail), `${detail} in ${copied}`);
  }
  assert.ok(copied.includes(listed.match(/tower12 → (host-[0-9a-f]{10})/)?.[1] ?? "no pseudonym"));
});

visit("with no finding, the next steps need no whyfail command", async (page) => {
  await paste(page, "all is well");
  assert.match(await text(page, ".nothing h2"), /No known cause/);
  const commands = await page.$$eval(".command code", (codes) => codes.map((code) => code.textContent));
  assert.ok(commands.includes("sudo dmesg -T"));
  assert.ok(commands.includes("sh whyfail-collect.sh > machine.txt"));
  assert.doesNotMatch(commands.join("\n"), /whyfail( |$)|^COMMAND$/m);
});

visit("with no finding, the page leads with how the run ended, as text", async (page) => {
  await paste(page, 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\nKeyError: <img src=x>');
  assert.match(await text(page, ".nothing h2"), /The run ended with an exception/);
  assert.equal(await text(page, ".nothing mark"), "KeyError: <img src=x>");
  assert.deepEqual(await findings(page), []);
  assert.equal(await page.$(".verdicts img, .command"), null);
});

visit("an ending that no finding quotes stands below the findings", async (page) => {
  await paste(page, `${example("glibc")}\n$ python3 plot.py\nKeyError: 'labels'`);
  await page.waitForSelector("[data-finding='loader.glibc-too-old'] ~ .ending");
  assert.equal(await text(page, ".ending mark"), "KeyError: 'labels'");
});

visit("a copy that the browser saved works too", async (page) => {
  const saved = await page.browser().newPage();
  await saved.goto(pathToFileURL(file("saved.html", await page.content())).href);
  await saved.waitForFunction(() => document.activeElement?.tagName === "TEXTAREA");
  await paste(saved, example("glibc"));
  await saved.waitForSelector("[data-finding='loader.glibc-too-old']");
  assert.equal((await saved.$$("main")).length, 1);
  await saved.close();
});

visit("the catalogue can be searched, and each cause has a link", async (page) => {
  await paste(page, example("glibc"));
  await page.locator("[data-finding] a").click();
  await page.waitForSelector(".cause .sources li");
  await page.click("nav a[href='#catalogue']");
  await page.waitForSelector(".areas a");
  assert.equal(
    (await page.$$(".areas a")).length,
    JSON.parse(await whyfail("", "rules", "list", "--format", "json")).length,
  );
  await page.type("input[type=search]", "trunk-link");
  await page.waitForFunction(() => document.querySelectorAll(".areas a").length < 5);
  await paste(page, "./a: /lib/libc.so.6: version `GLIBC_2.99' not found (required by ./a)", "input[type=search]");
  await page.waitForSelector(".areas a[href='#cause/loader.glibc-too-old']");
  await paste(page, "trunk-link", "input[type=search]");
  await page.locator("a[href='#cause/fabric.trunk-link-failure']").click();
  await page.waitForSelector(".cause h1 ::-p-text(NVSwitch)");
  await page.click("nav a[href='#']");
  assert.deepEqual(await findings(page), ["loader.glibc-too-old"]);
});

visit("a search puts the cause of a message first, and outlives a look at a cause", async (page) => {
  await page.click("nav a[href='#catalogue']");
  await page.waitForSelector(".areas");
  for (const [query, id] of [
    ["cannot open shared object file", "loader.library-not-found"],
    ['"fallen off the bus"', "gpu.fell-off-bus"],
    ["illegal memory access", "cuda.kernel-fault"],
    ["libGL.so.1", "loader.library-not-found"],
    ["显存不足", "memory.gpu-oom"],
  ]) {
    await paste(page, query, "input[type=search]");
    await page.waitForSelector(`.ranked li:first-child a[href='#cause/${id}']`);
  }
  await page.click(".ranked a");
  await page.waitForSelector(".cause");
  assert.match(await page.title(), /memory.* · whyfail$/);
  await page.goBack();
  await page.waitForSelector(".ranked a[href='#cause/memory.gpu-oom']:focus");
  assert.equal(await page.$eval("input[type=search]", (box) => box.value), "显存不足");
});

visit("the commands follow the setting that the visitor chooses", async (page) => {
  await paste(page, "ImportError: libGL.so.1: cannot open shared object file: No such file or directory");
  await page.locator(".setting summary").click();
  await choose(page, "installer", "dnf");
  await page.waitForSelector(".command ::-p-text(sudo dnf install)");
  await choose(page, "privilege", "root");
  await page.waitForFunction(() =>
    [...document.querySelectorAll(".command code")].some((code) => code.textContent.startsWith("dnf install")),
  );
});

visit("the grid of hosts marks the culprit", async (page) => {
  const [timeout, , , , xid] = example("nvlink").split("\n");
  await paste(page, [xid, ...[11, 13, 14].map((n) => timeout.replace("gpu12", `gpu${n}`))].join("\n"));
  assert.equal(await text(page, ".hosts ul"), "gpu11✕ gpu12gpu13gpu14");
});

visit("of two hosts' NVLinks, those of the failing one are drawn and named", async (page) => {
  const failing = example("nvlink").slice(example("nvlink").indexOf("root@gpu12:~# nvidia-smi"));
  await paste(page, failing.replace("gpu12", "gpu11").replaceAll("<inactive>", "25.781 GB/s") + failing);
  assert.match(await text(page, "figure:has(.gpus)"), /gpu12.*GPU 2.*4 of 6/);
});

visit("a deadlock is drawn as a cycle of waits", async (page) => {
  const dump = [
    "watched process 812 (bank), a child of process 700, with 2 threads, as asked",
    "thread 813 of process 812 (bank) waits for a mutex (savings), held by thread 814",
    "thread 814 of process 812 (bank) waits for a mutex (checking), held by thread 813",
  ];
  await paste(page, `${dump.join("\n")}\n`);
  assert.match(
    await text(page, ".waits.cycle"),
    /813 bank waits for a mutex savings.*814 bank waits for a mutex checking/,
  );
});

visit("axe finds nothing serious, and nothing overflows, in any view, theme or width", async (page) => {
  await page.evaluate(axe.source);
  /** @param {string} view */
  const check = async (view) => {
    for (const width of [1360, 320]) {
      await page.setViewport({ width, height: 800 });
      for (const _theme of ["light", "dark"]) {
        const { violations } = await page.evaluate(() => axe.run());
        const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
        assert.deepEqual(
          serious.map(({ id, nodes }) => `${view}: ${id}: ${nodes[0].html}`),
          [],
        );
        await page.click("#theme");
      }
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${view} at ${width}`);
    }
  };
  await check("first screen");
  const harmless = "nvidia: module verification failed: signature and/or required key missing - tainting kernel\n";
  await paste(
    page,
    harmless +
      `./a: symbol lookup error: ./a: undefined symbol: ${"x".repeat(200)}\n` +
      example("glibc") +
      example("avx2") +
      example("nvlink"),
  );
  await page.waitForSelector(".row mark");
  await page.click(".notices summary");
  await page.click("#preview");
  await page.click(".setting summary");
  await check("findings");
  await page.click("nav a[href='#catalogue']");
  await page.waitForSelector(".areas");
  await check("catalogue");
  await page.click(".areas a");
  await page.waitForSelector(".cause");
  await check("cause");
});

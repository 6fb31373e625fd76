// Files and pastes of every size and state.

import assert from "node:assert/strict";
import { truncateSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { paste, pickFiles } from "./browser.js";
import { inRepository } from "./repository.js";
import {
  example,
  file,
  findings,
  made,
  pickFolder,
  pressPaste,
  text,
  visit,
  visitWithFolders,
  whyfail,
} from "./visit.js";

const DISK_FULL = "OSError: [Errno 28] No space left on device: 'ckpt.pt'\n";
const FALLEN = "[ 90.1] NVRM: Xid (PCI:0000:86:00): 79, pid=0, GPU has fallen off the bus.\n";

visit("dropped files are diagnosed together", async (page) => {
  await page.evaluate(() => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File(["   U __libc_start_main@GLIBC_2.34\n"], "symbols.txt"));
    dataTransfer.items.add(new File(["ldd (GNU libc) 2.17\n"], "版本（1）.txt"));
    document.body.dispatchEvent(new DragEvent("drop", { bubbles: true, cancelable: true, dataTransfer }));
  });
  await page.waitForSelector("[data-finding='loader.glibc-too-old']");
  await page.locator(".quote ::-p-text(版本)").click();
  await page.waitForSelector(".focused ::-p-text(2.17)");
});

visit("a click on evidence goes to its line in a large log, of which only a screenful is drawn", async (page) => {
  const noise = "step done, all is well\n".repeat(400_000);
  const log = `${noise}${DISK_FULL}${noise}${example("glibc")}`;
  for (const [name, content] of /** @type {const} */ ([
    ["big.log", log],
    ["big.log.gz", Buffer.concat([gzipSync(log.slice(0, 99)), gzipSync(log.slice(99))])],
    ["wide.log", Buffer.from(`\ufeff${log}`, "utf16le")],
  ])) {
    await pickFiles(page, file(name, content));
    await page.waitForSelector(".focused[data-line='800003'] mark ::-p-text(GLIBC_2.34)");
    await page.click("[data-finding='system.disk-full'] .quote");
    await page.waitForSelector(".focused[data-line='400001'] mark ::-p-text(No space)");
    assert.ok((await page.$$(".row")).length < 100);
    await page.$eval(".scroller", (scroller) => scroller.scrollTo(0, scroller.scrollHeight));
    await page.waitForSelector("[data-line='800005']");
    await page.click("#clear");
  }
});

visit("a damaged, foreign or oversized file is named, and the other inputs are kept", async (page) => {
  const huge = file("huge.log", "");
  truncateSync(huge, 2 ** 30 + 1);
  const cut = gzipSync(`${DISK_FULL}${Array.from({ length: 9000 }, (_, n) => n).join("\n")}`).subarray(0, 5000);
  await paste(page, example("glibc"));
  await pickFiles(page, file("cut.gz", cut), file("logs.zip", "PK\x03\x04...."), huge);
  await page.waitForSelector("[data-finding='system.disk-full']");
  await page.waitForSelector("[data-finding='loader.glibc-too-old']");
  assert.match(
    await text(page, "[role=alert]"),
    /cut\.gz is damaged.*logs\.zip is damaged.*no log could be read.*huge\.log is larger than 1 GiB/,
  );
});

visit("what is no log is named with the reason, not reported as free of known causes", async (page) => {
  const noise = Uint8Array.from({ length: 4096 }, (_, n) => (n * n * 31 + n * 7 + 3) % 251);
  const journal = file("system.journal", "LPKSHHRH\0\0\0\0");
  await pickFiles(page, file("empty.log", ""), file("noise", noise), journal, inRepository("docs/images/page.png"));
  await page.waitForSelector(".problem:nth-child(4)");
  assert.match(
    await text(page, "[role=alert]"),
    /empty\.log is empty.*noise holds no text.*journalctl --file.*page\.png is a picture/,
  );
  assert.equal(await page.$(".verdicts"), null);
});

visit("a complaint is in sight among many inputs", async (page) => {
  await page.setViewport({ width: 1366, height: 650 });
  const logs = Array.from({ length: 10 }, (_, n) => file(`a-rather-long-name-${n}.log`, n < 9 ? "fine\n" : DISK_FULL));
  await pickFiles(page, ...logs, inRepository("docs/images/page.png"));
  await page.waitForSelector(".focused mark");
  assert.equal(await page.$eval("[name=source]", (list) => Reflect.get(list, "value")), "a-rather-long-name-9.log");
  const isSeen = await page.$eval(".problem", (problem) => {
    const { x, bottom } = problem.getBoundingClientRect();
    return document.elementFromPoint(x + 20, bottom - 4) === problem;
  });
  assert.ok(isSeen);
});

visitWithFolders("folders and every kind of archive are read, with each host kept apart", async (page) => {
  file("job/node1/dmesg", FALLEN);
  file("job/node2/run.log", `fine\n${DISK_FULL}`);
  file("job/node2/train.py", "print('Bus error (core dumped)')\n");
  const check = async () => {
    assert.match(await text(page, "[data-finding='gpu.fell-off-bus'] .tags"), /node1/);
    assert.match(await text(page, "[data-finding='system.disk-full'] .tags"), /node2/);
    assert.equal((await findings(page)).length, 2);
    await page.click("[data-finding='system.disk-full'] .quote");
    await page.waitForSelector(".focused[data-line='2'] mark ::-p-text(No space)");
    await page.click("#clear");
  };
  for (const name of ["job.tar", "job.tar.gz", "job.tar.xz", "job.tar.bz2", "job.tar.zst", "job.zip"]) {
    await pickFiles(
      page,
      made(name.endsWith("zip") ? `python3 -m zipfile -c ${name} job` : `tar -caf ${name} job`, name),
    );
    await check();
  }
  await pickFolder(page, "job");
  await check();
});

visit("a summary is merged", async (page) => {
  await pickFiles(page, file("node7.whyfail", await whyfail(FALLEN, "summarise", "--host", "node7")));
  assert.match(await text(page, "[data-finding='gpu.fell-off-bus'] .tags"), /node7/);
});

visit("files of one name are those of two hosts, and the same file counts once", async (page) => {
  const first = file("one/dmesg", FALLEN);
  await pickFiles(page, first, first);
  await page.waitForSelector("[data-finding]");
  assert.equal((await page.$$(".inputs li")).length, 1);
  await pickFiles(page, file("two/dmesg", DISK_FULL));
  assert.match(await text(page, "[data-finding='system.disk-full'] .tags"), /host2/);
  assert.match(await text(page, "[data-finding='gpu.fell-off-bus'] .tags"), /host1/);
});

visitWithFolders("site rules count only when they are added as such, and a mistake in them is placed", async (page) => {
  const rule = [
    'kind = "cause"',
    'blame = "environment"',
    'name.en = "no licence"',
    'title.en = "the licence server is down"',
    'cause.en = "It does not answer."',
    "[[match]]",
    'lines = ["meshlic: the licence server does not answer"]',
  ].join("\n");
  file("good/site/licence/rule.toml", rule);
  file("bad/site/licence/rule.toml", "kind = \n");
  await paste(page, "meshlic: the licence server does not answer");
  await pickFolder(page, "good");
  await page.waitForSelector(".inputs .hint");
  await page.waitForSelector(".verdicts[aria-busy=false]");
  assert.deepEqual(await findings(page), []);
  await pickFolder(page, "bad", ".setting");
  assert.match(await text(page, "[role=alert] .problem"), /bad\/site\/licence\/rule\.toml:1:/);
  await pickFolder(page, "good", ".setting");
  await page.waitForSelector("[data-finding='site.licence']");
});

visit("a large compressed file shows its progress, and Clear stops it", async (page) => {
  const member = gzipSync(Array.from({ length: 50_000 }, (_, n) => `step ${n * n} is done\n`).join(""));
  await pickFiles(page, file("endless.gz", Buffer.concat(Array(600).fill(member))));
  await page.waitForFunction(() => (document.querySelector("progress")?.value ?? 0) > 0);
  await page.click("#clear");
  await paste(page, DISK_FULL);
  await page.waitForSelector("[data-finding='system.disk-full']");
});

visit("an example gives way to the visitor's own input, wherever that is pasted or dropped", async (page) => {
  await page.locator(".examples ::-p-text(NVLink)").click();
  await page.waitForSelector("[data-finding]");
  await page.click("nav a[href='#catalogue']");
  await page.evaluate((text) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], "own.log"));
    document.body.dispatchEvent(new DragEvent("drop", { bubbles: true, cancelable: true, dataTransfer }));
  }, DISK_FULL);
  await page.waitForSelector("[data-finding='system.disk-full']", { visible: true });
  assert.deepEqual(await findings(page), ["system.disk-full"]);
  await page.click("#clear");
  await page.locator(".examples ::-p-text(glibc)").click();
  await page.locator("[data-finding] h2").click();
  await page.evaluate(() => navigator.clipboard.writeText("Bus error (core dumped)"));
  await page.keyboard.down("Control");
  await page.keyboard.press("v");
  await page.keyboard.up("Control");
  await page.waitForSelector("[data-finding='crash.bus-error']");
  assert.deepEqual(await findings(page), ["crash.bus-error"]);
});

visit("a bundle is read like any file, and one that was cut off is named", async (page) => {
  const bundle = "whyfail-bundle 1\nhost: node7\n\n=== libc: getconf\nglibc 2.17\n\n=== end of bundle\n";
  await paste(page, "./a: /lib64/libc.so.6: version `GLIBC_2.34' not found (required by ./a)");
  await pickFiles(page, file("node7.txt", bundle));
  assert.match(await text(page, ".versions"), /2\.17.*2\.34/);
  assert.equal(await page.$(".problem"), null);
  await pickFiles(page, file("cut.txt", bundle.slice(0, -9)));
  assert.match(await text(page, ".problem"), /cut\.txt.*cut off/);
  assert.deepEqual(await findings(page), ["loader.glibc-too-old"]);
});

visit("markup in a log stays text", async (page) => {
  await paste(
    page,
    `terminate called after throwing an instance of 'E'\n  what():  <img src=x onerror="document.title=1">`,
  );
  await page.waitForSelector(".row ::-p-text(onerror)");
  assert.match(await text(page, "[data-finding] p"), /<img src=x/);
  assert.deepEqual([await page.$("img"), await page.title()], [null, "whyfail"]);
});

visit("on a phone, a click brings evidence into sight even below long lines", async (page) => {
  await page.setViewport({ width: 360, height: 700 });
  await paste(page, `${"all is well ".repeat(55)}\n`.repeat(9) + DISK_FULL);
  await page.locator(".quote").click();
  await page.waitForFunction(() => {
    const mark = document.querySelector(".focused mark")?.getBoundingClientRect();
    return mark && document.elementFromPoint(mark.x + 20, mark.y + 8)?.closest(".focused");
  });
});

visit("the arrow keys and the wheel skip no line of a large log", async (page) => {
  await pickFiles(page, file("long.log", "all is well\n".repeat(2_000_000)));
  await page.locator(".row[data-line='1']").click();
  await page.keyboard.press("ArrowDown");
  await page.waitForSelector(".row:first-child[data-line='2']");
  await page.mouse.move(1000, 600);
  await page.mouse.wheel({ deltaY: 100 });
  await page.waitForSelector(".row:first-child[data-line='7']");
});

visit("a paste too large for the box becomes an input of its own", async (page) => {
  await paste(page, DISK_FULL);
  await page.click("textarea");
  await page.$eval("textarea", (box) => box.select());
  await page.evaluate(() => navigator.clipboard.writeText(`${"all is well\n".repeat(99_999)}Bus error (core dumped)`));
  await pressPaste(page);
  await page.waitForSelector(".focused[data-line='100000']");
  assert.deepEqual(await findings(page), ["crash.bus-error"]);
  assert.equal(await page.$eval("textarea", (box) => box.value), "");
});

visit("a notice shows its next step", async (page) => {
  await paste(page, "$ sudo ln -sf /opt/glibc-2.34/lib/libc.so.6 /lib64/libc.so.6\n");
  await page.waitForSelector("[data-notice='notice.glibc-replaced'] .steps:last-child li");
});

// Programs, libraries and packages, built by the real compiler.

import assert from "node:assert/strict";
import { pickFiles } from "./browser.js";
import { choose, file, findings, made, text, visit, whyfail } from "./visit.js";

const APP = `
  mkdir -p app
  echo 'int mesh(void) { return 0; }' | cc -shared -x c - -o app/libmesh.so
  echo 'int mesh(void); int main(void) { return mesh(); }' | cc -x c - -o app/solver -Lapp -lmesh -Wl,-rpath,'$ORIGIN'`;

visit("a tarball shows what it requires, and its tree against a named system", async (page) => {
  const tarball = made(`${APP}; tar -czf app.tar.gz app`, "app.tar.gz");
  await pickFiles(page, tarball);
  assert.match(await text(page, ".requirements"), /glibc 2\.\d+/);
  await choose(page, "target", "CentOS 7");
  await page.waitForSelector("[data-finding='loader.glibc-too-old']");
  assert.match(await text(page, ".tree .inner.fails"), /libc\.so\.6/);
  assert.match(await text(page, ".tree .inner:not(.fails)"), /libmesh\.so/);
  await page.waitForSelector(".focused mark");
});

visit("a wheel is held to its own tags, as the command holds it", async (page) => {
  const name = "mesh-1.0-cp311-cp311-manylinux2014_aarch64.whl";
  const script = `mkdir -p mesh; echo 'void PyInit__core(void) {}' | cc -shared -x c - -o mesh/_core.so
    python3 -m zipfile -c ${name} mesh`;
  const wheel = made(script, name);
  await pickFiles(page, wheel);
  await page.waitForSelector("[data-finding='wheel.wrong-tag']");
  const expected = JSON.parse(await whyfail("", "check", wheel, "--against", "tags", "--format", "json"));
  assert.deepEqual(
    await findings(page),
    expected.findings.map((/** @type {{ id: string }} */ it) => it.id),
  );
});

visit("a program is checked against the bundle beside it", async (page) => {
  const program = made(APP, "app/solver");
  await pickFiles(page, program, file("machine.txt", await whyfail("", "collect")));
  await page.waitForSelector("[data-finding='loader.library-not-found']");
  assert.match(await text(page, ".tree .inner.fails"), /libmesh\.so/);
});

visit("a library gives meaning to an address in a log", async (page) => {
  const script = `echo 'int divide_cells(int *p) { return *p; }' | cc -shared -x c - -o libcells.so
    printf '[ 90.1] solver[812]: segfault at 0 ip 00007f3a1c2b%04x sp 00007ffd1c2b1100 error 4 in libcells.so[7f3a1c2b1000+1000]' \\
      0x$(objdump -d libcells.so | awk '/mov +\\(%rax\\),%eax/ { sub(":", ""); print $1 }' | tail -n 1) > crash.log`;
  const log = made(script, "crash.log");
  await pickFiles(page, log, log.replace("crash.log", "libcells.so"));
  await page.waitForSelector("[data-finding] ::-p-text(divide_cells)");
});

visit("a core file is diagnosed, packed or not, and the program beside it names the function", async (page) => {
  const script = `echo 'int refine(int *p) { return *p; } int main(void) { return refine(0); }' | cc -x c - -o crasher
    gdb -q -batch -ex run -ex 'gcore core' ./crasher > /dev/null 2>&1; gzip -k core`;
  const program = made(script, "crasher");
  for (const core of ["core", "core.gz"]) {
    await pickFiles(page, program.replace("crasher", core));
    await page.waitForSelector("[data-finding='crash.null-dereference']");
    await pickFiles(page, program);
    await page.waitForSelector("[data-finding] ::-p-text(refine)");
    await page.waitForSelector(".row ::-p-text(refine)");
    await page.click("#clear");
  }
});

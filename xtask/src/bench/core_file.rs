//! A core file of 2 GB, beside gdb. The kernel must write core files into the current folder, as `core`.

use std::fs;

use anyhow::{Result, ensure};
use whyfail_needs::{Need, named};

use super::timing::{GNU_TIME, once};
use super::{WHYFAIL, folder};
use crate::setup::require;
use crate::shell::{command, run as execute};

const PROGRAM: &str = "
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
void *idle(void *unused) { for (;;) pause(); }
int main(void) {
    pthread_t thread;
    for (int count = 0; count < 64; count++) pthread_create(&thread, 0, idle, 0);
    memset(malloc(2000000000), 1, 2000000000);
    return *(volatile int *)0;
}";

pub fn run() -> Result<()> {
    require(&[Need::apt("hyperfine", "hyperfine"), GNU_TIME, named("gdb")])?;
    let folder = folder("core")?;
    fs::write(folder.join("solver.c"), PROGRAM)?;
    let crash = "gcc -g solver.c -o solver && ulimit -c unlimited && ! ./solver";
    execute(command("bash -c").arg(crash).current_dir(&folder))?;
    let (ours, gdbs) = (&*format!("{WHYFAIL} core --lang en"), "gdb -q -batch -ex bt solver core");
    let timing = once(command(ours).current_dir(&folder))?;
    ensure!(timing.printed.starts_with("error[crash.null-dereference]"), "whyfail printed: {}", timing.printed);
    println!("{} MiB", timing.mebibytes);
    execute(command("hyperfine --shell none --ignore-failure --warmup 1").args([ours, gdbs]).current_dir(&folder))?;
    Ok(fs::remove_dir_all(folder)?)
}

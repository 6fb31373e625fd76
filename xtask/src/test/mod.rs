//! Everything that a change must pass.

mod lint;
mod tally;

use std::path::Path;
use std::thread;

use anyhow::{Result, bail};
use tempfile::NamedTempFile;
use whyfail_needs::{SKIPPED_FILE, TABLE};

use self::tally::Tally;
use crate::dist::install;
use crate::setup::Plan;
use crate::shell::{cargo, run as execute, target_dir};
use crate::{deny, web};

pub fn run(arguments: &[String]) -> Result<()> {
    let plan = match arguments {
        [] => Plan::new(TABLE).confirm()?,
        [flag] if flag == "--no-install" => Plan::new(TABLE).cancel("--no-install was given"),
        _ => bail!("the only option of `cargo xtask test` is --no-install"),
    };
    // Installing mostly waits for the network, so it shares its time with the compiler.
    // The tests are built with the programs, so that no dependency is built twice with different features.
    let (obstacles, built) = side_by_side(
        || plan.install(),
        || execute(&mut cargo("build --locked --workspace --exclude xtask --bins --tests")),
    );
    built?;

    let tally = Tally::default();
    let program = target_dir()?.join("debug/whyfail");
    lint::all(&tally);
    tally.check("licences and banned crates", &["cargo-deny"], deny::check);
    // The page's link step uses one core, and the page's tests mostly wait for the browser.
    let (has_page, _) = side_by_side(
        || tally.check("building the page", &[web::TARGET.name], web::build),
        || tally.check("the Rust tests", &[], || rust_tests(&program, &tally)),
    );
    side_by_side(|| installs(&program, &tally), || page_tests(&program, has_page, &tally));
    tally.finish(&obstacles)
}

/// Only the last part of [`run`].
pub fn run_installs() -> Result<()> {
    let obstacles = Plan::new(&["git", "venv", "wheel", "python3.8"].map(whyfail_needs::named)).confirm()?.install();
    execute(&mut cargo("build --locked --package whyfail"))?;
    let tally = Tally::default();
    installs(&target_dir()?.join("debug/whyfail"), &tally);
    tally.finish(&obstacles)
}

fn rust_tests(program: &Path, tally: &Tally) -> Result<()> {
    let skipped = NamedTempFile::new()?;
    let mut tests = cargo("test --locked --no-fail-fast --workspace --exclude xtask");
    let result = execute(tests.env("WHYFAIL", program).env(SKIPPED_FILE, skipped.path()));
    for (need, test) in std::fs::read_to_string(skipped.path())?.lines().filter_map(|line| line.split_once('\t')) {
        tally.skip(whyfail_needs::named(need), test);
    }
    result
}

fn installs(program: &Path, tally: &Tally) {
    tally.check("installing from git", &["git"], install::from_git);
    tally.check("installing from packaged crates", &[], install::from_packages);
    tally.check("installing from a wheel", &["venv", "wheel", "python3.8"], || install::from_new_wheel(program));
}

fn page_tests(program: &Path, has_page: bool, tally: &Tally) {
    let needs = [web::TARGET.name, "npm", "node", "node_modules", "chromium", "bzip2", "gdb", "python3", "xz", "zstd"];
    tally.check("the page's tests", &needs, || if has_page { web::test(program) } else { bail!("there is no page") });
}

fn side_by_side<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let (first, second) = (scope.spawn(first), second());
        (first.join().expect("a task does not panic"), second)
    })
}

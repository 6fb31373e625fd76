//! Build tasks: `cargo xtask TASK`.

mod bench;
mod cross;
mod deny;
mod dist;
mod fuzz;
mod setup;
mod shell;
mod tables;
mod test;
mod web;

use anyhow::{Result, bail};

const USAGE: &str = "\
usage: cargo xtask TASK

  test             install what the tests need, run the linters and all tests, and list what could not run
                   (with --no-install it installs nothing; with CI=true a test that cannot run is a failure)
  installs         only the last of those tests: install from a wheel, from packaged crates and from git
  dist             write a whole release to dist/, and try each program in it
  web              write only the page, dist/whyfail.html
  static           write only the static dist/whyfail, to carry onto a closed host
  bench [NAME...]  time the release build: paste, logs, redact, live, core, bot, page; and, only if named, check, wheels and ranks (large downloads)
                   (--program PATH times that whyfail instead; for logs, --logs DIR adds your own, and --only A,B picks workloads)
  fuzz [NAME...]   fuzz text, parsers, rules, bundle, resolver, unpack and core, each for 300 s or for --seconds N
  catalogue        write docs/catalogue.md from the rules
  tables KIND DIR  write the tables of one kind from the copies of their sources in DIR (see docs/tables.md)";

fn main() -> Result<()> {
    std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))?;
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.first().map(String::as_str) {
        Some("test") => test::run(&arguments[1..]),
        Some("installs") => test::run_installs(),
        Some("web") => web::build(),
        Some("static") => dist::build_static(),
        Some("dist") => dist::build(),
        Some("bench") => bench::run(&arguments[1..]),
        Some("fuzz") => fuzz::run(&arguments[1..]),
        Some("tables") => tables::write(&arguments[1..]),
        Some("catalogue") => {
            shell::run(&mut shell::cargo("run --quiet -- rules list --format markdown --lang en -o docs/catalogue.md"))
        }
        _ => bail!(USAGE),
    }
}

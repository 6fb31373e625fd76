//! The linters of each language in the repository.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use whyfail_needs::named;

use super::tally::Tally;
use crate::shell::{cargo, command, run};

pub fn all(tally: &Tally) {
    tally.check("rustfmt", &["rustfmt"], || run(&mut cargo("fmt --all --check")));
    tally.check("clippy", &["clippy"], || {
        run(&mut cargo("clippy --locked --workspace --all-targets -- --deny warnings"))
    });
    tally.check("linting the shell scripts", &["shellcheck"], || {
        run(command("shellcheck .ci/run tests/deploy/slurm.sh xtask/src/dist/static-pie.sh core/src/bundle/collect.sh")
            .args(files("deploy/slurm")?))
    });
    tally.check("linting the workflows", &["actionlint"], || {
        run(named("actionlint").command().args(files(".github/workflows")?))
    });
    tally.check("validating the Kubernetes manifest", &["kubernetes-validate"], || {
        run(named("kubernetes-validate").command().args(["--strict", "deploy/kubernetes/whyfail-health.yaml"]))
    });
    tally.check("linting the Python package", &["ruff", "mypy"], || {
        let ruff = |arguments: &str| run(named("ruff").command().args(arguments.split(' ')).current_dir("python"));
        ruff("check --no-cache")?;
        ruff("format --check --no-cache")?;
        run(named("mypy").command().arg("--cache-dir=/dev/null").current_dir("python"))
    });
    tally.check("linting the page's scripts and styles", &["npm", "node", "node_modules"], || {
        run(command("npm run --silent lint").current_dir("web"))
    });
}

fn files(folder: &str) -> Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

//! The code keeps the shape that `docs/architecture.md` describes: rooms, and layers inside each.

mod cycles;
mod made_up_crates;
mod modules;

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use whyfail_tests::{outcome, root};

const LIBRARIES: &[&str] = &["core", "rules", "elf", "host", "unpack"];

/// Each crate's folder, and the folders of the crates that it may use.
const ROOMS: &[(&str, &[&str])] = &[
    ("core", &[]),
    ("rules", &["core"]),
    ("elf", &["core", "unpack"]),
    ("host", &["core", "elf"]),
    ("unpack", &["core"]),
    ("cli", LIBRARIES),
    ("web", LIBRARIES),
    ("web/loader", &[]),
    ("bot", LIBRARIES),
    ("fuzz", LIBRARIES),
    ("tests/needs", &[]),
    ("tests", &["tests/needs"]),
    ("xtask", &["tests/needs"]),
];

/// The workspace's crates, as Cargo describes them.
fn packages() -> Vec<Value> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--no-deps", "--format-version", "1"]).current_dir(root());
    let (status, metadata, errors) = outcome(&mut cargo, "");
    assert_eq!(status, 0, "{errors}");
    list(&serde_json::from_str::<Value>(&metadata).unwrap()["packages"]).to_vec()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn path(value: &Value) -> &Path {
    Path::new(value.as_str().unwrap()).strip_prefix(root()).unwrap()
}

#[test]
fn no_crate_has_a_cycle_of_modules() {
    let is_library_or_program = |target: &&Value| {
        list(&target["kind"]).iter().any(|kind| ["lib", "cdylib", "bin"].contains(&kind.as_str().unwrap()))
    };
    let mut complaints = String::new();
    for package in packages() {
        let targets: Vec<&Value> = list(&package["targets"]).iter().filter(is_library_or_program).collect();
        assert!(!targets.is_empty(), "{} has no code to check", package["name"]);
        for file in targets.into_iter().map(|target| path(&target["src_path"])) {
            for (edge, places) in cycles::edges_on_cycles(&root().join(file)) {
                complaints += &format!("{}: {edge}, as {} (places: {})\n", file.display(), places[0], places.len());
            }
        }
    }
    assert!(complaints.is_empty(), "these edges lie on cycles:\n{complaints}");
}

#[test]
fn each_crate_uses_only_the_rooms_that_it_may() {
    for package in packages() {
        let folder = path(&package["manifest_path"]).parent().unwrap().to_str().unwrap();
        let Some((_, allowed)) = ROOMS.iter().find(|(room, _)| *room == folder) else {
            panic!("{folder}/ is a new room: add it here and to docs/architecture.md");
        };
        for dependency in list(&package["dependencies"]).iter().filter(|dependency| dependency["kind"] != "dev") {
            if dependency["path"].is_string() {
                let used = path(&dependency["path"]).to_str().unwrap();
                assert!(allowed.contains(&used), "{folder}/ uses {used}/, but may use only {allowed:?}");
            }
            let is_clap = dependency["name"].as_str().unwrap().starts_with("clap");
            assert!(!(is_clap && LIBRARIES.contains(&folder)), "{folder}/ is a library, and must not know of clap");
        }
    }
}

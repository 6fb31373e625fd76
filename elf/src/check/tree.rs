//! Which file asks for which library, as data that a front end can draw.

use serde::{Deserialize, Serialize};
use whyfail_core::input::mask_controls;

use super::survey::Verdict;
use crate::loader::fault::Fault;
use crate::loader::process::Content;
use crate::paths::name_of;

/// An environment has thousands of files, whose trees nobody would look at.
const MAX_ROOTS: usize = 20;

/// A file in a [`Resolution`](super::Resolution)'s tree. It is asked for by the nearest one above it that is less deep.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Dependency {
    /// The name by which it is asked for, or the file's own.
    pub name: String,
    /// 0 for a file that was checked.
    pub depth: usize,
    /// Whether it is missing or too old, or a checked file that will not load.
    pub fails: bool,
}

pub fn tree(verdicts: &[Verdict]) -> Vec<Dependency> {
    let mut outcomes: Vec<_> = verdicts.iter().filter(|it| it.counts).map(|it| &it.outcome).collect();
    outcomes.sort_by_key(|outcome| outcome.faults.is_empty());
    let mut tree = Vec::new();
    for outcome in outcomes.into_iter().take(MAX_ROOTS) {
        let mut add = |name: &str, depth, fails| tree.push(Dependency { name: mask_controls(name), depth, fails });
        add(&name_of(&outcome.path), 0, !outcome.faults.is_empty());
        let objects = outcome.process.as_ref().map_or(&[][..], |process| &process.objects);
        let children = |parent: usize, depth: usize| {
            (0..objects.len()).rev().filter(move |&it| objects[it].parent == Some(parent)).map(move |it| (it, depth))
        };
        let root = objects.iter().position(|object| object.path == outcome.path).unwrap_or(outcome.first);
        let mut stack: Vec<(usize, usize)> = children(root, 1).collect();
        while let Some((index, depth)) = stack.pop() {
            let object = &objects[index];
            let is_old = |fault: &Fault| matches!(fault, Fault::Version { library, .. } if library.path == object.path);
            let fails = matches!(object.content, Content::Failed) || outcome.faults.iter().any(is_old);
            add(object.names.first().map_or(&name_of(&object.path), String::as_str), depth, fails);
            stack.extend(children(index, depth + 1));
        }
    }
    tree
}

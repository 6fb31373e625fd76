//! The named systems that reach the floors.

use whyfail_core::Catalogue;

use super::sheet::{Floor, SystemFit};
use crate::loader::system::{Libraries, System};

pub fn fits(catalogue: &Catalogue, floors: &[Floor], has_musl: bool) -> Vec<SystemFit> {
    // Beside files for glibc, those for musl are for other systems.
    let needs_musl = has_musl && floors.iter().all(|floor| floor.runtime != "glibc");
    let fit = |system: System| {
        let answers: Vec<(&Floor, Option<bool>)> =
            floors.iter().map(|floor| (floor, reaches(&system, floor))).collect();
        let lacking = answers.iter().filter(|(_, answer)| *answer == Some(false)).map(|(floor, _)| floor.tag.clone());
        let lacks: Vec<String> = if needs_musl { vec!["musl".into()] } else { lacking.collect() };
        let is_known = !lacks.is_empty() || answers.iter().all(|(_, answer)| answer.is_some());
        SystemFit { name: system.name, serves: is_known.then_some(lacks.is_empty()), lacks }
    };
    System::all_named(catalogue).into_iter().map(fit).collect()
}

fn reaches(system: &System, floor: &Floor) -> Option<bool> {
    let Libraries::Listed { offers, .. } = &system.libraries else { return None };
    offers.values().find_map(|library| library.defines(&floor.tag))
}

//! The resolution as text: what `--tree` shows, what a bundle carries, and what the rules read.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use whyfail_core::bundle::quoted;

use super::install::top_package;
use super::load::{LoadContext, LoadResult, Role};
use super::survey::Verdict;
use super::{beside, copies, cuda};
use crate::archive::Container;
use crate::loader::fault::Fault;
use crate::loader::link::{some_symbols, symbols_of_version};
use crate::loader::process::{Content, Object, Process};
use crate::loader::search::Via;
use crate::paths::{name_of, plain_lines};

/// Deeper libraries are not indented further.
const MAX_INDENT: usize = 16;

pub fn text(context: &LoadContext, target: &Path, container: Container, verdicts: &[Verdict]) -> String {
    let system = context.system;
    let mut lines =
        vec![format!("whyfail worked out from the files how {} would load; nothing was run", quoted(target))];
    lines.extend(system.arch.iter().map(|arch| format!("judged for the architecture {arch} of {}", system.name)));
    lines.extend(system.glibc.iter().map(|glibc| format!("judged for the glibc {glibc} of {}", system.name)));
    if system.is_musl {
        lines.push(format!("judged for the musl of {}", system.name));
    }

    let (counted, optional): (Vec<&Verdict>, Vec<&Verdict>) = verdicts.iter().partition(|verdict| verdict.counts);
    let faults: Vec<&Fault> = counted.iter().flat_map(|verdict| &verdict.outcome.faults).collect();
    let mut notes: Vec<String> = faults.iter().flat_map(|fault| fault.lines()).collect();
    notes.extend(counted.iter().flat_map(|verdict| search_notes(&verdict.outcome)));
    if let Some(local) = system.local() {
        let mut copies = copies::find(context.files, &local.environment, target, &faults);
        // No search path or link can lead into an archive.
        if container.is_archive() {
            copies.retain(|path| !path.starts_with(target));
        } else {
            notes.extend(beside::copies(context.files, target, &faults).iter().map(|path| beside::line(path)));
            notes.extend(beside::unlinked(context.files, target, &faults));
        }
        notes.extend(copies.iter().map(|path| copy_note(path)));
    }
    // Whoever asks about a kind of system, or about an archive on this one, is likely to be the one who builds it.
    if !system.is_machine || container.is_archive() && system.local().is_some() {
        notes.extend(faults.iter().filter_map(|fault| floor_note(context, fault)));
    }
    notes.extend(gpu_notes(&counted));
    let packages = context.install.packages.iter().filter(|(_, package)| !package.files.is_empty());
    let releases = packages.filter_map(|(name, package)| Some((name, package.version.as_ref()?)));
    notes.extend(releases.map(|(name, release)| format!("the install holds release {release} of {name}")));
    notes.extend(optional.iter().map(|Verdict { outcome, .. }| {
        format!("taken as optional is {}, held back by {}", quoted(&outcome.path), outcome.faults[0].obstacle())
    }));
    let mut said = HashSet::new();
    lines.extend(notes.into_iter().filter(|note| said.insert(note.clone())));

    let mut shown = HashSet::new();
    counted.iter().for_each(|verdict| tree(&verdict.outcome, &mut shown, &mut lines));
    plain_lines(&lines)
}

/// Why the search for a missing library ends sooner than one would think.
fn search_notes(outcome: &LoadResult) -> Vec<String> {
    let mut notes = Vec::new();
    for fault in &outcome.faults {
        let (Fault::Missing { name, by, .. }, Some(process)) = (fault, &outcome.process) else { continue };
        let (search, asked) = (&process.search, quoted(name));
        let (cached, fs) = (search.cached(name), search.files.fs);
        if let Some(gone) = cached.first().filter(|path| !search.loader.is_musl && !fs.exists(path)) {
            notes.push(format!("the cache gives {} for {asked}, and that file is gone", quoted(gone)));
            notes.extend(cached.iter().find(|path| fs.exists(path)).map(|path| copy_note(path)));
        }
        if let Some(program) = &search.privileged {
            let mut unprivileged = process.clone();
            unprivileged.search.privileged = None;
            let by = process.objects.iter().position(|object| object.path == *by);
            if let Some(index) = unprivileged.try_load(name, by) {
                notes.push(format!("the search for {asked} is restricted by the privileges of {}", quoted(program)));
                notes.push(copy_note(&unprivileged.objects[index].path));
            }
        }
    }
    notes
}

/// The symbols for which a file needs a version that is missing.
fn floor_note(context: &LoadContext, fault: &Fault) -> Option<String> {
    let Fault::Version { by, tag, .. } = fault else { return None };
    let elf = &context.files.open(by).ok()?.elf;
    let needs = elf.dynamic.needs.values().filter(|need| need.tag == *tag);
    let symbols: Vec<&[u8]> = needs.flat_map(|need| symbols_of_version(elf, &need.library, tag)).collect();
    let note = format!("{} was built to use {} for {}", quoted(by), quoted(tag), some_symbols(&symbols));
    (!symbols.is_empty()).then_some(note)
}

fn copy_note(path: &Path) -> String {
    format!("also on this disk is {} at {}", quoted(name_of(path)), quoted(path))
}

/// What each package asks of the driver and the GPU. It may ship variants, so any of its files may serve.
fn gpu_notes(verdicts: &[&Verdict]) -> Vec<String> {
    let mut code: BTreeMap<_, (&Object, BTreeSet<&(u32, String)>)> = BTreeMap::new();
    let mut runtimes = BTreeMap::new();
    let mut seen = HashSet::new();
    for Verdict { outcome, package, .. } in verdicts {
        let Some(process) = &outcome.process else { continue };
        for (index, object) in process.objects.iter().enumerate().skip(outcome.first) {
            let targets = object.elf().map(|elf| &elf.gpu_code.0).filter(|targets| !targets.is_empty());
            if let Some(targets) = targets.filter(|_| !cuda::is_from_nvidia(&object.path) && seen.insert(&object.path))
            {
                // A file that the user named is judged alone, and not with the rest of its package.
                let is_asked = verdicts.len() == 1 && index == outcome.first;
                let owner = top_package(&object.path).unwrap_or_else(|| (*package).to_owned());
                code.entry((!is_asked, owner)).or_insert((object, BTreeSet::new())).1.extend(targets);
            }
        }
        let is_meant = outcome.role != Role::Library || verdicts.len() == 1;
        if let Some((by, release)) = cuda::runtime(process).filter(|_| is_meant) {
            let key = (release, by);
            let oldest = runtimes.entry(package).or_insert_with(|| key.clone());
            *oldest = key.min(oldest.clone());
        }
    }
    let code = code.into_values().map(|(object, targets)| {
        let targets: Vec<&str> = targets.into_iter().map(|(_, name)| name.as_str()).collect();
        format!("{} carries GPU code for {}", quoted(&object.path), targets.join(" "))
    });
    let runtimes =
        runtimes.into_values().map(|(release, by)| format!("{} links the runtime of CUDA {release}", quoted(by)));
    code.chain(runtimes).collect()
}

/// Each library stands under the file that first asks for it, and only once in the whole text.
fn tree(outcome: &LoadResult, shown: &mut HashSet<String>, lines: &mut Vec<String>) {
    let role = match outcome.role {
        Role::Program => "program",
        Role::Extension => "extension",
        Role::Library => "library",
    };
    lines.push(format!("{role} {}", quoted(&outcome.path)));
    let Some(process) = &outcome.process else { return };
    let children = |parent: Option<usize>, depth: usize| {
        let objects = process.objects.iter().enumerate().rev();
        objects.filter(move |(_, object)| object.parent == parent).map(move |(index, _)| (index, depth))
    };
    let mut stack: Vec<(usize, usize)> = children(None, 0).collect();
    while let Some((index, depth)) = stack.pop() {
        let entry = entry(process, index);
        let depth = depth + usize::from(entry.is_some());
        if let Some(entry) = entry.filter(|entry| shown.insert(entry.clone())) {
            lines.push(format!("{}{entry}", "  ".repeat(depth.min(MAX_INDENT))));
        }
        stack.extend(children(Some(index), depth));
    }
}

fn entry(process: &Process, index: usize) -> Option<String> {
    let object = &process.objects[index];
    let name = object.names.first().filter(|_| object.parent.is_some() || object.via != Via::Path).map(quoted)?;
    Some(match &object.content {
        Content::File(_) => format!("{name} resolves to {} ({})", quoted(&object.path), object.via),
        Content::Listed(_) => format!("{name} is offered by {}", process.search.system.name),
        Content::Assumed => format!("{name} is taken on trust"),
        Content::Failed => format!("{name} stays unresolved"),
    })
}

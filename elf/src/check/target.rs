//! From a path that the user names to the verdicts on its files.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use whyfail_core::library::is_library_file;

use super::deb::Deb;
use super::install::Install;
use super::load::{LoadContext, LoadResult, Role};
use super::resolution::Resolution;
use super::summary::Summary;
use super::survey::{Verdict, start_python, survey};
use super::{render, wheel};
use crate::archive::{Container, Unpacked};
use crate::format::{Damage, Depth, SCRIPT};
use crate::fs::FileSystem;
use crate::loader::fault::Fault;
use crate::loader::files::{Files, OpenError};
use crate::loader::link::Linker;
use crate::loader::system::System;
use crate::paths::{is_library_or_addon, name_of, tidy};
use crate::python::WheelName;
use crate::tags::TAG_LEVEL;

/// What to do if the named file itself is damaged.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum OnDamage {
    /// Return an error.
    Refuse,
    /// Report the damage as a fault, as a bundle should.
    Describe,
}

/// What a path is held to.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Standard<'a> {
    /// The loader and the libraries of a system.
    System(&'a System),
    /// The tags in a wheel's own name.
    Tags,
}

/// Works out how files would load on one system. It reads each file only once, however many paths lead to it.
pub struct Resolver<'a> {
    files: Files<'a>,
    system: System,
}

impl<'a> Resolver<'a> {
    /// A resolver for the files in `fs`.
    pub fn new(fs: &'a dyn FileSystem, system: System) -> Self {
        Self { files: Files::new(fs, Depth::for_cpu(system.level)), system }
    }

    /// Resolves a program, library, wheel, tarball, Debian package, Python environment or other folder.
    ///
    /// It fails if the path cannot be read, or is none of these.
    pub fn resolve(&self, path: &Path, on_damage: OnDamage) -> Result<Resolution> {
        open(&self.files, path, on_damage, false, |opened| resolve(&self.system, opened))
            .flatten()
            .with_context(|| cannot_check(path))
    }
}

/// Holds a path to each of several standards, and reads it only once.
///
/// It fails if the path cannot be read. One result fails if that standard does not apply to it.
pub fn resolve_against(fs: &dyn FileSystem, path: &Path, standards: &[Standard]) -> Result<Vec<Result<Resolution>>> {
    let resolve_all = |opened: OpenedTarget| {
        let resolve = |standard: &Standard| match standard {
            Standard::System(system) => resolve(system, opened),
            Standard::Tags if opened.container == Container::Wheel => {
                wheel::hold_to_tags(opened.files, opened.install, opened.target)
            }
            Standard::Tags => bail!("only a wheel has tags to check against"),
        };
        standards.iter().map(|standard| resolve(standard).with_context(|| cannot_check(path))).collect()
    };
    let is_tags = standards.iter().all(|standard| matches!(standard, Standard::Tags));
    let level =
        |standard: &Standard| if let Standard::System(system) = standard { system.level } else { Some(TAG_LEVEL) };
    let files = Files::new(fs, Depth::for_cpu(standards.iter().filter_map(level).min()));
    open(&files, path, OnDamage::Refuse, is_tags, resolve_all).with_context(|| cannot_check(path))
}

fn cannot_check(path: &Path) -> String {
    format!("cannot check {}", path.display())
}

/// A path that is ready to be judged. An archive has become a folder in `files`.
#[derive(Clone, Copy)]
struct OpenedTarget<'a> {
    files: &'a Files<'a>,
    install: &'a Install<'a>,
    target: &'a Path,
    container: Container,
}

fn open<T>(
    files: &Files,
    path: &Path,
    on_damage: OnDamage,
    may_skim: bool,
    work: impl FnOnce(OpenedTarget) -> T,
) -> Result<T> {
    let fs = files.fs;
    let container = match Container::of(fs, path)? {
        // A download of a library may have given an archive instead.
        Container::Tarball if is_library_file(&name_of(path)) => Container::File,
        container => container,
    };
    let target = &if container == Container::Folder { fs.canonicalize(path)? } else { tidy(fs, &fs.absolute(path)?) };
    if !container.is_archive() {
        return Ok(work(OpenedTarget { files, install: &install(files, target, on_damage)?, target, container }));
    }
    let unpacked = Unpacked::read(fs, target, container, files.depth, may_skim)?;
    let files = &unpacked.files();
    let mut install = match container {
        Container::Wheel => wheel::install(files, target, &unpacked.requires)?,
        _ => Install::folder(files, target)?,
    };
    if container == Container::Deb {
        install.deb = Some(Deb::new(&unpacked, target, &unpacked.requires, install.libraries()));
    }
    Ok(work(OpenedTarget { files, install: &install, target, container }))
}

fn resolve(system: &System, OpenedTarget { files, install, target, container }: OpenedTarget) -> Result<Resolution> {
    let is_wheel = container == Container::Wheel;
    let carried = if container == Container::File { target.parent().unwrap_or(target) } else { target };
    let mut context = LoadContext { system, files, install, carried, python: None, linker: Linker::default() };

    let mut verdicts = Vec::from_iter(start_python(&mut context));
    if container != Container::File {
        verdicts.extend(survey(&context, target, is_wheel || !install.is_python || system.local().is_none()));
        ensure!(is_wheel || !verdicts.is_empty(), "it holds no program or library");
    } else {
        verdicts.retain(|python| !python.outcome.faults.is_empty());
        verdicts.push(Verdict { outcome: context.load(target), package: "", counts: true });
    }
    if let Some(glibc) = WheelName::parse(&name_of(target)).and_then(|name| name.glibc())
        && is_wheel
        && system.glibc_is_at_least(&glibc) == Some(false)
    {
        let faults = vec![Fault::Tagged { wheel: target.to_owned(), glibc }];
        let outcome = LoadResult::without_process(target, Role::Library, faults);
        verdicts.push(Verdict { outcome, package: "", counts: true });
    }
    let mut summary = Summary::default();
    summary.add(&verdicts);
    summary.closed.extend(files.closed.take().iter().map(|folder| format!("`{}`", folder.display())));
    let counted = verdicts.iter().filter(|verdict| verdict.counts);
    let faults = counted.flat_map(|verdict| verdict.outcome.faults.clone()).collect();
    Ok(Resolution {
        text: render::text(&context, target, container, &verdicts),
        faults,
        tree: super::tree::tree(&verdicts),
        summary,
    })
}

fn install<'a>(files: &'a Files<'a>, target: &Path, on_damage: OnDamage) -> Result<Install<'a>> {
    if files.fs.is_dir(target) {
        return Install::around(files, target)?.map_or_else(|| Install::folder(files, target), Ok);
    }
    let is_library = is_library_or_addon(target);
    match files.open(target) {
        Ok(binary) if binary.elf.is_program => return Ok(Install::new(files)),
        Ok(_) => {}
        Err(OpenError::Damaged(damage))
            if on_damage == OnDamage::Describe && (is_library || !matches!(damage, Damage::Other(_))) => {}
        Err(OpenError::Damaged(Damage::Other(SCRIPT))) => {
            bail!("it is a script; name its interpreter, or the environment that it runs in")
        }
        Err(OpenError::Damaged(damage @ Damage::Other(_))) => {
            bail!("it is {damage}, not a Linux program, library or wheel, a tarball or a .deb")
        }
        Err(OpenError::Damaged(damage)) => bail!("the ELF file is {damage}"),
        Err(OpenError::Denied | OpenError::Absent) => bail!("this user may not read it"),
    }
    Ok(Install::around(files, target)?.unwrap_or_else(|| {
        // An extension outside any environment is imported after the PyTorch that it was built for.
        let mut install = Install::new(files);
        let elf = files.open(target).ok();
        let uses_torch =
            elf.as_ref().is_some_and(|file| file.elf.dynamic.needed.iter().any(|name| name == "libc10.so"));
        if uses_torch && Role::of(target, elf.as_ref().map(|file| &file.elf)) == Role::Extension {
            install.requires.push("torch".into());
        }
        install
    }))
}

//! From a path that the user names to the verdicts on its files.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use whyfail_core::library::is_library_file;

use super::deb::Deb;
use super::install::{Install, is_addon};
use super::load::{LoadContext, LoadResult, Role};
use super::summary::Summary;
use super::survey::{Verdict, start_python, survey};
use super::{render, wheel};
use crate::archive::{Container, Unpacked};
use crate::format::{Damage, Depth, SCRIPT};
use crate::fs::FileSystem;
use crate::loader::fault::Fault;
use crate::loader::files::{Files, Refusal};
use crate::loader::link::Linker;
use crate::loader::system::System;
use crate::paths::{name_of, tidy};
use crate::python::WheelName;

/// What to do if the named file itself is damaged.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OnDamage {
    /// Return an error.
    Refuse,
    /// Report the damage as a fault, as a bundle should.
    Describe,
}

/// How one path would load.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Resolution {
    /// The whole account, with where each library comes from. The rules read it like any other input.
    pub text: String,
    /// The faults of the files that are needed. Files that look optional are left out.
    pub faults: Vec<Fault>,
    /// What was covered, and what was not.
    pub summary: Summary,
}

/// Works out how files would load on one system. It reads each file only once, however many paths lead to it.
pub struct Resolver<'a> {
    files: Files<'a>,
    system: System,
}

impl<'a> Resolver<'a> {
    /// A resolver for the files in `fs`.
    pub fn new(fs: &'a dyn FileSystem, system: System) -> Self {
        Self { files: Files::new(fs, Depth::Everything), system }
    }

    /// Resolves a program, library, wheel, tarball, Debian package, Python environment or other folder.
    ///
    /// It fails if the path cannot be read, or is none of these.
    pub fn resolve(&self, path: &Path, on_damage: OnDamage) -> Result<Resolution> {
        let resolved = || {
            let (fs, system) = (self.files.fs, &self.system);
            let container = Container::of(fs, path)?;
            let target = match container {
                Container::Folder => fs.canonicalize(path)?,
                _ => tidy(fs, &fs.absolute(path)?),
            };
            // A download of a library may have given an archive instead.
            if !container.is_archive() || is_library_file(&name_of(path)) {
                let container = if container.is_archive() { Container::File } else { container };
                return resolve(system, &self.files, &install(&self.files, &target, on_damage)?, &target, container);
            }
            let unpacked = Unpacked::read(fs, &target, container)?;
            let files = unpacked.files();
            let mut install = match container {
                Container::Wheel => wheel::install(&files, &target, &unpacked.requires)?,
                _ => Install::folder(&files, &target)?,
            };
            if container == Container::Deb {
                install.deb = Some(Deb::new(&unpacked, &target, &unpacked.requires, install.libraries()));
            }
            resolve(system, &files, &install, &target, container)
        };
        resolved().with_context(|| format!("cannot check {}", path.display()))
    }
}

fn resolve(
    system: &System,
    files: &Files,
    install: &Install,
    target: &Path,
    container: Container,
) -> Result<Resolution> {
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
    let tag = WheelName::parse(&name_of(target))
        .and_then(|name| name.glibc())
        .filter(|glibc| is_wheel && system.glibc_is_at_least(glibc) == Some(false));
    verdicts.extend(tag.map(|glibc| {
        let faults = vec![Fault::Tagged { wheel: target.to_owned(), glibc }];
        let outcome = LoadResult {
            path: target.to_owned(),
            role: Role::Library,
            process: None,
            first: 0,
            faults,
            left_to_host: Vec::new(),
        };
        Verdict { outcome, package: "", counts: true }
    }));
    let mut summary = Summary::default();
    summary.add(&verdicts);
    summary.closed.extend(files.closed.take().iter().map(|folder| format!("`{}`", folder.display())));
    let counted = verdicts.iter().filter(|verdict| verdict.counts);
    let faults = counted.flat_map(|verdict| verdict.outcome.faults.clone()).collect();
    Ok(Resolution { text: render::text(&context, target, container, &verdicts), faults, summary })
}

fn install<'a>(files: &'a Files<'a>, target: &Path, on_damage: OnDamage) -> Result<Install<'a>> {
    if files.fs.is_dir(target) {
        return Install::around(files, target)?.map_or_else(|| Install::folder(files, target), Ok);
    }
    let is_library = is_library_file(&name_of(target)) || is_addon(target);
    match files.open(target) {
        Ok(binary) if binary.elf.is_program => return Ok(Install::new(files)),
        Ok(_) => {}
        Err(Refusal::Damaged(damage))
            if on_damage == OnDamage::Describe && (is_library || !matches!(damage, Damage::Other(_))) => {}
        Err(Refusal::Damaged(Damage::Other(SCRIPT))) => {
            bail!("it is a script; name its interpreter, or the environment that it runs in")
        }
        Err(Refusal::Damaged(damage @ Damage::Other(_))) => {
            bail!("it is {damage}, not a Linux program, library or wheel, a tarball or a .deb")
        }
        Err(Refusal::Damaged(damage)) => bail!("the ELF file is {damage}"),
        Err(Refusal::Denied | Refusal::Absent) => bail!("this user may not read it"),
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

//! From paths to the sheet.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use whyfail_core::Catalogue;

use super::sheet::Requirements;
use super::{cpu, gpu, libraries, systems};
use crate::archive::{Container, elf_files};
use crate::format::{self, Damage, Depth, Elf};
use crate::fs::FileSystem;

impl Requirements {
    /// One sheet for all of these programs, libraries, folders, wheels, tarballs and Debian packages. Nothing is run.
    ///
    /// ```
    /// use whyfail_elf::{MemoryFileSystem, Requirements};
    ///
    /// let mut files = MemoryFileSystem::default();
    /// files.add("/app/env", &std::fs::read("/usr/bin/env")?);
    /// let sheet = Requirements::read(&files, &whyfail_rules::catalogue(), &["/app".into()]);
    /// assert_eq!((sheet.files, sheet.floors[0].runtime.as_str()), (1, "glibc"));
    /// # anyhow::Ok(())
    /// ```
    pub fn read(fs: &dyn FileSystem, catalogue: &Catalogue, paths: &[PathBuf]) -> Self {
        let (mut files, mut read, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        for path in paths {
            match native_files(fs, path, &mut errors) {
                Ok(found) => {
                    files.extend(found);
                    read.push(path.as_path());
                }
                Err(error) => errors.push(format!("cannot read {}: {error:#}", path.display())),
            }
        }
        files.sort_by(|one, other| one.0.cmp(&other.0));
        files.dedup_by(|one, other| one.0 == other.0);
        let architectures: BTreeSet<&str> = files.iter().map(|(_, elf)| elf.arch).collect();
        let floors = libraries::floors(catalogue, &files, &read);
        let musl = libraries::linked_against_musl(&files);
        Self {
            schema: 1,
            paths: read.iter().map(|path| path.display().to_string()).collect(),
            files: files.len(),
            architectures: architectures.into_iter().map(str::to_owned).collect(),
            systems: systems::fits(catalogue, &floors, !musl.is_empty()),
            floors,
            musl,
            cpu: cpu::needs(&files),
            libraries: libraries::outside(&files),
            cuda: gpu::needs(catalogue, &files),
            errors,
        }
    }
}

/// A damaged file in a folder or an archive adds to `errors`, and the others are still read.
fn native_files(fs: &dyn FileSystem, path: &Path, errors: &mut Vec<String>) -> Result<Vec<(PathBuf, Elf)>> {
    let (mut files, known_errors) = (Vec::new(), errors.len());
    let listing = elf_files(fs, path, &mut |member, content| {
        match format::parse(content, Depth::Code(1)) {
            Ok(elf) => files.push((member.to_owned(), elf)),
            // Such as an object file.
            Err(Damage::Other(_)) => {}
            Err(damage) if member == path => bail!("the ELF file is {damage}"),
            Err(damage) => errors.push(format!("cannot read {}: the ELF file is {damage}", member.display())),
        }
        Ok(())
    })?;
    errors.extend(listing.unread.iter().map(|path| format!("cannot read {}: it could not be opened", path.display())));
    if let (Container::File, true) = (listing.container, files.is_empty()) {
        let damage = format::parse(&mut fs.open(path)?, Depth::Headers).err().unwrap_or(Damage::Other("unknown"));
        bail!("it is {damage}, not a Linux program, library or wheel, a tarball or a .deb");
    }
    let is_explained = listing.container == Container::Wheel || errors.len() > known_errors;
    ensure!(is_explained || !files.is_empty(), "it holds no program or library");
    Ok(files)
}

//! Answers a log's addresses from the binaries that are given beside it.

mod source;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use whyfail_core::code::{Address, Answer, Difference, Location, Position};
use whyfail_core::library::stem;

use crate::format::{self, Depth, LEAD_BYTES, starts_instruction};
use crate::fs::FileSystem;
use crate::module::Module;
use crate::paths::name_of;
pub(crate) use source::Sources;

const PAGE_BYTES: u64 = 0x1000;

/// Programs, libraries and their separate debug files, for [`Analysis::locate`](whyfail_core::Analysis::locate).
#[derive(Default)]
pub struct Binaries(Vec<Binary>);

struct Binary {
    path: PathBuf,
    module: Module,
    /// The stems of the names by which a log may know it.
    names: Vec<String>,
    build_id: Option<String>,
    is_arm: bool,
    sources: Sources,
    is_used: bool,
}

impl Binaries {
    /// Fails unless the file is a whole program or library for x86-64 or 64-bit Arm.
    pub fn add(&mut self, fs: &dyn FileSystem, path: &Path) -> Result<()> {
        let module = Module::open(fs, path).context("it is not a regular file; save it first")?;
        // A debug file keeps the headers of tables that it no longer holds.
        let soname = match format::parse(&mut fs.open(path)?, Depth::Headers) {
            Ok(elf) => elf.dynamic.soname,
            Err(_) if module.is_debug_file() => None,
            Err(damage) => bail!("the ELF file is {damage}"),
        };
        let arch = module.architecture();
        ensure!(arch.is_some(), "addresses are looked up only in files for x86-64 and 64-bit Arm");
        let names = [Some(name_of(path)), fs.canonicalize(path).ok().map(|real| name_of(&real)), soname];
        self.0.push(Binary {
            path: path.to_owned(),
            names: names.iter().flatten().map(|name| stem(name.trim_end_matches(".debug")).to_owned()).collect(),
            build_id: module.build_id(),
            is_arm: arch == Some("aarch64"),
            module,
            sources: Sources::default(),
            is_used: false,
        });
        Ok(())
    }

    /// The path of the binary that the address is in, and what it holds there. Nothing if no binary is meant, or if
    /// several builds fit and disagree.
    pub fn look_up(&mut self, address: &Address) -> Option<(String, Answer)> {
        let is_meant = |binary: &Binary| {
            binary.names.iter().any(|name| name == stem(&address.file))
                || address.build_id.is_some() && binary.build_id == address.build_id
        };
        let ids: Vec<_> = self.0.iter().filter(|it| is_meant(it)).filter_map(|it| it.build_id.clone()).collect();
        let is_companion = |binary: &Binary| binary.build_id.as_ref().is_some_and(|id| ids.contains(id));
        let mut meant: Vec<&mut Binary> = self.0.iter_mut().filter(|it| is_meant(it) || is_companion(it)).collect();
        meant.iter_mut().for_each(|binary| binary.is_used = true);
        // The file with the code can tell more builds apart, so it speaks for its debug file.
        meant.sort_by_key(|binary| (binary.build_id.clone(), binary.module.is_debug_file()));
        let builds = meant.chunk_by(|one, other| one.build_id.is_some() && one.build_id == other.build_id);
        let answers: Vec<(&Binary, _)> = builds.map(|build| (&*build[0], location(build, address))).collect();
        let mut found = answers.iter().filter_map(|(binary, answer)| Some((*binary, answer.as_ref().ok()?)));
        let (binary, answer) = match found.next() {
            Some((binary, first)) if found.all(|(_, other)| other == first) => (binary, Answer::Found(first.clone())),
            Some(_) => return None,
            None => {
                let (binary, answer) = answers.first()?;
                (*binary, Answer::OtherBuild(answer.clone().err()?))
            }
        };
        Some((binary.path.display().to_string(), answer))
    }

    /// The files that no address was looked up in.
    pub fn unused(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().filter(|binary| !binary.is_used).map(|binary| binary.path.as_path())
    }
}

/// `build` is one file, or a stripped file with its debug file.
fn location(build: &[&mut Binary], address: &Address) -> Result<Location, Difference> {
    let binary = &*build[0];
    let mut location = Location::default();
    if let Some((logged, own)) = address.build_id.as_ref().zip(binary.build_id.as_ref()) {
        if logged != own {
            return Err(Difference::BuildId(own.clone()));
        }
        location.is_same_build = true;
    }
    let own = binary.own_address(&address.position)?;
    if address.page_offset.is_some_and(|offset| offset != own % PAGE_BYTES) {
        return Err(Difference::Layout);
    }
    let bytes = binary.module.instruction_at(own);
    if bytes.iter().zip(&address.bytes).any(|(own, logged)| own != logged) {
        return Err(Difference::Bytes);
    }
    // The sanitizers print the last byte of a call, and not the address after it.
    let is_exact = binary.has_instruction_at(own);
    let is_from_kernel = matches!(address.position, Position::InMapping { .. });
    if !is_exact && !location.is_same_build && (is_from_kernel || !binary.has_instruction_at(own.wrapping_add(1))) {
        return Err(Difference::Layout);
    }
    // A return address may lie just past its function or its line; the call itself does not.
    let inside = own.saturating_sub(u64::from(is_exact && !address.is_stop));
    let (function, source) = build.iter().find_map(|it| it.sources.find(&it.module, inside)).unzip();
    location.function = function.flatten().or_else(|| build.iter().find_map(|it| it.module.function_at(inside)));
    (location.address, location.source, location.is_arm) = (own, source, binary.is_arm);
    location.bytes = if is_exact && address.is_stop { bytes } else { Vec::new() };
    Ok(location)
}

impl Binary {
    fn own_address(&self, position: &Position) -> Result<u64, Difference> {
        let module = &self.module;
        let own = match position {
            &Position::InMapping { offset, size, file_offset } => {
                let other_size = || module.mappings().first().map_or(0, |pages| pages.end - pages.start);
                let own = module.mapped_address(offset, size).ok_or_else(|| Difference::Size(other_size()))?;
                let by_file = file_offset.filter(|_| !module.is_debug_file());
                by_file.is_none_or(|offset| module.address_of(offset) == Some(own)).then_some(own)
            }
            &Position::InFile(offset) if module.is_code(offset) => Some(offset),
            &Position::InFile(offset) => module.base().and_then(|base| base.checked_add(offset)),
            Position::InSymbol(name, offset) => {
                module.symbol_address(name).and_then(|start| start.checked_add(*offset))
            }
            _ => None,
        };
        own.filter(|&own| module.is_code(own) || module.is_code(own.wrapping_sub(1))).ok_or(Difference::Layout)
    }

    /// Also true where the file has no code to tell by.
    fn has_instruction_at(&self, address: u64) -> bool {
        if self.is_arm {
            return address.is_multiple_of(4);
        }
        let Some(segment) = self.module.code_segment_at(address) else { return true };
        let start = self.module.function_start(address).unwrap_or(address.saturating_sub(LEAD_BYTES));
        let start = start.max(segment.address);
        let bytes = self.module.code_at(start, address - start + LEAD_BYTES);
        starts_instruction(&bytes, (address - start) as usize)
    }
}

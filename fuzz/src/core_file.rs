//! Core files, with the program that they name.

use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result};
use whyfail_elf::{CoreFile, MemoryFileSystem, SearchPaths};

use crate::{Target, common};

pub const TARGET: Target = Target { name: "core", run, seeds, code: &["elf/src/core_file"] };

/// An input starts with the program, in this many bytes.
const PROGRAM_BYTES: usize = 2048;

fn run(input: &[u8]) {
    let (program, core) = input.split_at(input.len().min(PROGRAM_BYTES));
    let (mut fs, path) = (MemoryFileSystem::default(), Path::new("/solver"));
    fs.add(path, program);
    if let Ok(core) = CoreFile::open(Box::new(Cursor::new(core.to_vec()))) {
        common::assert_is_plain(&core.describe(&SearchPaths {
            fs: &fs,
            program: Some(path),
            binaries: &[],
            folder: path,
        }));
    }
}

/// A program without a C library has a small core. gdb writes it wherever the kernel sends its own.
const BUILD: &str = "
echo 'void put(int *to) { *to = 1; } void _start(void) { put(0); }' > solver.c
gcc -static -nostdlib -Wl,--build-id,-z,noseparate-code solver.c -o solver
env -i $(command -v gdb) -q -batch -ex run -ex 'gcore core' ./solver > /dev/null 2>&1
";

fn seeds() -> Result<Vec<Vec<u8>>> {
    let files = common::made_by(BUILD)?;
    let file = |name: &str| files.iter().find(|(own, _)| own == name).map(|(_, bytes)| bytes.clone());
    let (mut program, core) = file("solver").zip(file("core")).context("gdb wrote no core file")?;
    program.resize(PROGRAM_BYTES, 0);
    Ok(vec![[program, core].concat()])
}

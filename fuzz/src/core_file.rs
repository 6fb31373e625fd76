//! Core files and their stacks, and the addresses that a log has in a binary, with its unwind and debug tables.
//!
//! An input is a program, a core file and a log. Any of them may be empty.

use std::io::Cursor;
use std::path::Path;

use anyhow::Result;
use whyfail_core::Analysis;
use whyfail_elf::{Binaries, CoreFile, MemoryFileSystem, SearchPaths};

use crate::Target;
use crate::common::{self, CATALOGUE};

const CODE: &[&str] = &["elf/src/core_file", "elf/src/stack", "core/src/code"];

pub const TARGET: Target = Target { name: "core", run, seeds, code: CODE };

fn run(input: &[u8]) {
    let [program, core, log] = common::parts(input);
    let (mut fs, path) = (MemoryFileSystem::default(), Path::new("/solver"));
    fs.add(path, program);
    if let Ok(core) = CoreFile::open(Box::new(Cursor::new(core.to_vec()))) {
        let text = core.describe(&SearchPaths { fs: &fs, program: Some(path), binaries: &[], folder: Path::new("/") });
        common::assert_is_plain(&text);
        common::assert_is_plain(&whyfail_host::run::short_crash(&text));
    }
    let mut binaries = Binaries::default();
    if !log.is_empty() && binaries.add(&fs, path).is_ok() {
        let mut analysis = Analysis::new(&CATALOGUE);
        analysis.feed(log);
        analysis.locate(|address| binaries.look_up(address));
        common::assert_is_plain(&common::report(&analysis.finish(), input.len()).to_markdown());
    }
}

/// A program without a C library has a small core. gdb writes it wherever the kernel sends its own.
const BUILD: &str = r#"
echo 'struct { int size; char text[20]; } said = { 24, "free(): bad" }; void *__abort_msg = &said;
    static inline __attribute__((always_inline)) void put(int *to) { FAULT; }
    void solve(int *to) { put(to); } void _start(void) { solve(0); }' > solver.c
dump() {
    gcc -g -nostdlib -Wl,--build-id,-z,noseparate-code,-z,norelro,-z,max-page-size=4096 $2 "-DFAULT=$3" solver.c -o $1
    env -i $(command -v gdb) -q -batch -ex run -ex "gcore $1.core" ./$1 > /dev/null 2>&1
    at=$((0x$(nm $1 | sed -n 's/ T solve$//p') % 4096 + 4))
    printf 'traps: solver[7] trap invalid opcode ip:%x sp:7ffc00 error:0 in solver[400000+1000]\n' $((0x400000 + at)) > $1.log
    printf 'Segmentation fault\n./solver(solve+0x4)[0x%x]\n./solver(+0x%x)[0x55%03x]\n' $((0x400000 + at)) $at $at >> $1.log
    printf '    #0 0x%x  (/solver+0x%x)\n' $((0x400000 + at)) $((0x400000 + at)) >> $1.log
}
dump null -static '*to = 1'
dump trap '-static -fomit-frame-pointer -gdwarf-4' '__builtin_trap()'
dump jump '-static-pie -fno-asynchronous-unwind-tables' '((void (*)(void))to)()'
dump abort -static 'asm("mov $39,%eax; syscall; mov %eax,%edi; mov $6,%esi; mov $62,%eax; syscall")'
"#;

fn seeds() -> Result<Vec<Vec<u8>>> {
    let (files, mut seeds) = (common::made_by(BUILD)?, Vec::new());
    for name in ["null", "trap", "jump", "abort"] {
        let [program, core, log] = ["", ".core", ".log"].map(|end| common::chosen(&files, &format!("{name}{end}")));
        // QEMU lists no files. Taken for Arm's, the registers are wrong but are read.
        let mut arm = smaller(&core, true);
        arm[MACHINE_AT] = 183;
        seeds.extend([smaller(&core, true), smaller(&core, false), arm].map(|core| common::joined(&[&program, &core])));
        seeds.push(common::joined(&[&program, b"", &log]));
    }
    Ok(seeds)
}

const MACHINE_AT: usize = 18;
const HEADER_BYTES: usize = 64;
const SEGMENT_BYTES: usize = 56;

/// The core file without what nobody reads, which would take most of the mutations: the notes that are not the
/// kernel's usual ones, and the zeros at both ends of each segment.
fn smaller(core: &[u8], lists_files: bool) -> Vec<u8> {
    let number = |at: usize, len: usize| core[at..at + len].iter().rfold(0, |sum, &byte| sum << 8 | usize::from(byte));
    let table_end = HEADER_BYTES + SEGMENT_BYTES * number(56, 2);
    let mut small = core[..table_end].to_vec();
    for header in (HEADER_BYTES..table_end).step_by(SEGMENT_BYTES) {
        let [offset, address, len, size] = [8, 16, 32, 40].map(|field| number(header + field, 8));
        let (start, mut skipped, is_notes) = (small.len(), 0, core[header] == 4);
        let (bytes, mut at) = (&core[offset..offset + len], offset);
        while is_notes && at < offset + len {
            let note = &core[at..][..12 + number(at, 4).next_multiple_of(4) + number(at + 4, 4).next_multiple_of(4)];
            if note[12..].starts_with(b"CORE") && (lists_files || !note[8..].starts_with(b"ELIF")) {
                small.extend(note);
            }
            at += note.len();
        }
        if let Some(last) = bytes.iter().rposition(|&byte| byte != 0).filter(|_| !is_notes) {
            skipped = bytes.iter().take_while(|&&byte| byte == 0).count().saturating_sub(64) / 64 * 64;
            small.extend(&bytes[skipped..len.min(last.next_multiple_of(64) + 64)]);
        }
        for (field, value) in [(8, start), (16, address + skipped), (32, small.len() - start), (40, size - skipped)] {
            small[header + field..][..8].copy_from_slice(&(value as u64).to_le_bytes());
        }
    }
    small
}

//! What the notes of a core file say of the process. The offsets are those of Linux's 64-bit structures.

use std::ops::Range;

use object::LittleEndian as LE;
use object::elf::{FileHeader64, NT_AUXV, NT_FILE, NT_PRPSINFO, NT_PRSTATUS, NT_SIGINFO};
use object::read::elf::NoteIterator;

/// In `struct elf_prstatus`.
const SIGNAL_AT: usize = 12;
const THREAD_AT: usize = 32;
const REGISTERS_AT: usize = 112;

/// In `struct elf_prpsinfo`. The arguments that follow the name may hold secrets.
const PROCESS_AT: usize = 24;
const NAME: Range<usize> = 40..56;

/// Where x86-64's `user_regs_struct` has each of DWARF's registers. The last is the program counter.
const X86_ORDER: [usize; 17] = [10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16];

/// Arm's has them in order, and then the program counter.
const ARM_REGISTERS: usize = 32;

pub(super) struct Thread {
    pub id: i32,
    pub signal: i32,
    pub program_counter: u64,
    pub registers: Vec<u64>,
}

#[derive(Clone, Copy)]
pub(super) struct SignalInfo {
    pub code: i32,
    /// The faulting address, or in its lower half the process that sent the signal.
    pub detail: u64,
}

pub(super) struct FileMapping {
    pub addresses: Range<u64>,
    pub offset: u64,
    pub path: String,
}

#[derive(Default)]
pub(super) struct Notes {
    pub process: i32,
    pub program: String,
    /// The first is the one that got the signal.
    pub threads: Vec<Thread>,
    pub signal: Option<SignalInfo>,
    /// QEMU and kernels before 3.7 write none.
    pub files: Vec<FileMapping>,
    auxiliary: Vec<u64>,
}

impl Notes {
    /// Reads up to the first note that is damaged or cut off.
    pub fn parse(bytes: &[u8], is_arm: bool) -> Self {
        let mut notes = Self::default();
        let all = NoteIterator::<FileHeader64<LE>>::new(LE, 4, bytes).into_iter().flatten().map_while(Result::ok);
        for note in all.filter(|note| note.name() == b"CORE") {
            let data = note.desc();
            match note.n_type(LE) {
                NT_PRSTATUS => notes.threads.extend(thread(data, is_arm)),
                NT_PRPSINFO => {
                    notes.process = int(data, PROCESS_AT).unwrap_or(0);
                    notes.program = texts(data.get(NAME).unwrap_or_default()).next().unwrap_or_default();
                }
                NT_SIGINFO if notes.signal.is_none() => {
                    notes.signal =
                        int(data, 8).zip(words(data).nth(2)).map(|(code, detail)| SignalInfo { code, detail });
                }
                NT_AUXV => notes.auxiliary = words(data).collect(),
                NT_FILE => notes.files = files(data).unwrap_or_default(),
                _ => {}
            }
        }
        notes.files.sort_by_key(|file| file.addresses.start);
        notes
    }

    /// A value of the auxiliary vector, which the kernel gave the program at its start.
    pub fn auxiliary(&self, key: u64) -> Option<u64> {
        self.auxiliary.as_chunks().0.iter().find(|[own, _]| *own == key).map(|[_, value]| *value)
    }
}

fn thread(data: &[u8], is_arm: bool) -> Option<Thread> {
    let saved: Vec<u64> = words(data.get(REGISTERS_AT..)?).collect();
    let (registers, program_counter) = if is_arm {
        (saved.get(..ARM_REGISTERS)?.to_vec(), *saved.get(ARM_REGISTERS)?)
    } else {
        let registers: Vec<u64> = X86_ORDER.iter().map(|&at| saved.get(at).copied()).collect::<Option<_>>()?;
        let program_counter = *registers.last()?;
        (registers, program_counter)
    };
    Some(Thread { id: int(data, THREAD_AT)?, signal: int(data, SIGNAL_AT)? & 0xffff, program_counter, registers })
}

/// A count and the size of a page; each mapping's start, end and page in its file; and then each one's path.
fn files(data: &[u8]) -> Option<Vec<FileMapping>> {
    let (count, page) = (usize::try_from(words(data).next()?).ok()?, words(data).nth(1)?);
    let (table, paths) = data.get(16..)?.split_at_checked(count.checked_mul(24)?)?;
    let numbers: Vec<u64> = words(table).collect();
    let mapping = |(&[start, end, pages], path): (&[u64; 3], String)| FileMapping {
        addresses: start..end,
        offset: pages.wrapping_mul(page),
        path: path.trim_end_matches(" (deleted)").into(),
    };
    Some(numbers.as_chunks().0.iter().zip(texts(paths)).map(mapping).collect())
}

fn int(data: &[u8], at: usize) -> Option<i32> {
    Some(i32::from_le_bytes(*data.get(at..)?.first_chunk()?))
}

pub(super) fn words(data: &[u8]) -> impl Iterator<Item = u64> {
    data.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word))
}

fn texts(data: &[u8]) -> impl Iterator<Item = String> {
    data.split(|&byte| byte == 0).map(|text| String::from_utf8_lossy(text).into_owned())
}

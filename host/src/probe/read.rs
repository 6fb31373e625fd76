//! Reads a file or a command's output within limits of time and size.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use whyfail_core::bundle::{ProbeStatus, thinned};
use whyfail_core::input::decode;

/// How a probe ended, and what it read.
pub type Reading = (ProbeStatus, String);

pub const SECTION_BYTES: usize = 1 << 20;
/// A log is read further, since `health` judges all of it, and a section has room for all that is not repetition.
pub(super) const LOG_BYTES: usize = 64 << 20;
const EXIT_POLL: Duration = Duration::from_millis(2);

pub(super) fn failure(error: io::Error) -> Reading {
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => (ProbeStatus::Absent, String::new()),
        ErrorKind::PermissionDenied => (ProbeStatus::Denied, String::new()),
        _ => (ProbeStatus::Failed, error.to_string()),
    }
}

/// The section of a probe that has nothing to say is marked as absent.
pub(super) fn absent_if_empty(text: String) -> io::Result<String> {
    if text.is_empty() { Err(ErrorKind::NotFound.into()) } else { Ok(text) }
}

/// The reading for a text that a probe has worked out itself.
pub(super) fn finish(text: io::Result<String>) -> Reading {
    text.map_or_else(failure, |text| end_of(text, SECTION_BYTES))
}

/// Keeps the end of a long text, where a log has its latest lines.
fn end_of(text: String, limit: usize) -> Reading {
    if text.len() <= limit {
        return (ProbeStatus::Complete, text);
    }
    let end = &text[text.ceil_char_boundary(text.len() - limit)..];
    (ProbeStatus::Cut, end.split_once('\n').map_or(end, |(_, lines)| lines).to_owned())
}

/// Makes room in a log that has passed its limit, and says whether it had.
pub(super) fn make_room(log: &mut Vec<u8>) -> bool {
    let is_full = log.len() > LOG_BYTES;
    if is_full {
        let unfinished = log.split_off(log.iter().rposition(|&byte| byte == b'\n').map_or(log.len(), |end| end + 1));
        *log = thinned(&String::from_utf8_lossy(log), LOG_BYTES / 8).into_bytes();
        log.extend(unfinished);
    }
    is_full
}

pub(super) fn file(path: &Path) -> Reading {
    end_of_file(path, SECTION_BYTES)
}

pub(super) fn end_of_file(path: &Path, most_bytes: usize) -> Reading {
    let read = || {
        let (mut file, mut bytes) = (File::open(path)?, Vec::new());
        let limit = most_bytes as u64 + 1;
        if let Some(skipped) = file.metadata()?.len().checked_sub(limit) {
            file.seek(SeekFrom::Start(skipped))?;
        }
        file.take(limit).read_to_end(&mut bytes)?;
        // The kernel's own files have no encoding to guess. A log on disk may be in any.
        Ok(if path.starts_with("/proc") { String::from_utf8_lossy(&bytes).into_owned() } else { decode(&bytes) })
    };
    read().map_or_else(failure, |text| end_of(text, most_bytes))
}

/// A short file's text; nothing if it cannot be read.
pub fn text_of(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap_or_default().trim().to_owned()
}

/// The value of a `Name: value` line.
pub fn field<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    text.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
}

/// A folder's entries in order; none if it cannot be read.
pub fn entries(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let mut entries: Vec<PathBuf> = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    entries.sort();
    entries
}

pub(super) fn lines_where(text: String, is_kept: impl Fn(&str) -> bool) -> String {
    text.split_inclusive('\n').filter(|line| is_kept(line)).collect()
}

pub fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// Runs a line whose words are separated by spaces. For a word that may hold one, such as a path, use [`run_words`].
pub fn run(line: &str, deadline: Instant) -> Reading {
    run_words(&words(line), deadline)
}

pub(super) fn words(line: &str) -> Vec<String> {
    line.split(' ').map(str::to_owned).collect()
}

pub(super) fn run_words(words: &[String], deadline: Instant) -> Reading {
    try_to_run(words, deadline, false).unwrap_or_else(failure)
}

/// The same, and then from each of `folders`: a vendor's tools are seldom on the search path of a service.
pub(super) fn run_installed(line: &str, folders: &[&str], deadline: Instant) -> Reading {
    let lines = [line.to_owned()].into_iter().chain(folders.iter().map(|folder| format!("{folder}/{line}")));
    let mut readings = lines.map(|line| run(&line, deadline));
    readings.find(|(outcome, _)| *outcome != ProbeStatus::Absent).unwrap_or((ProbeStatus::Absent, String::new()))
}

/// All the entries that `journalctl` prints for `words`, which must ask for the newest first: if time runs out, it is
/// the oldest that are missing. They are returned in the order in which they were written.
pub(super) fn journal(words: &[String], deadline: Instant) -> Reading {
    let (outcome, text) = try_to_run(words, deadline, true).unwrap_or_else(failure);
    let (mut entries, mut end) = (String::with_capacity(text.len()), text.rfind('\n').map_or(0, |last| last + 1));
    // The further lines of an entry are indented.
    for start in text.rmatch_indices('\n').map(|(at, _)| at + 1).chain([0]).filter(|&at| !text[at..].starts_with(' ')) {
        entries += &text[start.min(end)..end];
        end = start.min(end);
    }
    (if outcome == ProbeStatus::Stuck && !entries.is_empty() { ProbeStatus::Cut } else { outcome }, entries)
}

fn try_to_run(words: &[String], deadline: Instant, is_log: bool) -> io::Result<Reading> {
    let (mut output, writer) = io::pipe()?;
    let (program, arguments) = words.split_first().ok_or(ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    command.args(arguments).env("LC_ALL", "C").env_remove("LD_PRELOAD").env_remove("LD_DEBUG");
    // NVIDIA's and Huawei's tools need `LD_LIBRARY_PATH` to find a container's driver. Others run without it: if a
    // bad path broke them, their errors would be mistaken for the failure that is being diagnosed.
    if !program.starts_with("nv") && !program.ends_with("npu-smi") {
        command.env_remove("LD_LIBRARY_PATH");
    }
    let mut child = command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).spawn()?;
    drop(command);

    let (mut bytes, mut chunk, mut is_open) = (Vec::new(), [0; 1 << 16], true);
    let mut success = ProbeStatus::Complete;
    let outcome = loop {
        let left = deadline.saturating_duration_since(Instant::now());
        if is_log && make_room(&mut bytes) {
            success = ProbeStatus::Cut;
        } else if !is_log && bytes.len() > SECTION_BYTES {
            bytes.truncate(bytes.iter().rposition(|&byte| byte == b'\n').unwrap_or(SECTION_BYTES));
            break ProbeStatus::Cut;
        } else if left.is_zero() {
            break ProbeStatus::Stuck;
        } else if is_open {
            let timeout = Timespec::try_from(left).unwrap_or_default();
            if poll(&mut [PollFd::new(&output, PollFlags::IN)], Some(&timeout)).is_ok_and(|ready| ready > 0) {
                let len = output.read(&mut chunk)?;
                bytes.extend_from_slice(&chunk[..len]);
                is_open = len > 0;
            }
        } else if let Some(status) = child.try_wait().transpose() {
            // While `run` waits for any child, it may take the status first.
            let has_failed = status.is_ok_and(|status| !status.success());
            return Ok((if has_failed { ProbeStatus::Failed } else { success }, decode(&bytes)));
        } else {
            thread::sleep(EXIT_POLL);
        }
    };
    // Not waited for: a process that is stuck in the driver does not die.
    let _ = child.kill();
    Ok((outcome, decode(&bytes)))
}

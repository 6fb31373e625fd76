//! The kernel's log of this boot.

use std::collections::HashSet;
use std::fs::OpenOptions;
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};
use whyfail_core::bundle::ProbeStatus;

use super::gather::Probe;
use super::machine::{Machine, ago};
use super::read;
use super::trap::InstructionFinder;

/// The device gives one record for each read, and refuses a smaller buffer.
const RECORD_BYTES: usize = 8192;

/// The journal selects by the wall clock, which may have been set meanwhile.
const CLOCK_MARGIN: Duration = Duration::from_secs(60);

/// One line of the log.
struct Record {
    /// Since boot.
    time: Duration,
    message: String,
}

/// The time since boot, by the clock that stamps the log.
pub fn uptime() -> Duration {
    clock_gettime(ClockId::Monotonic).try_into().unwrap_or_default()
}

impl Machine {
    /// The kernel's log from `earliest`, a time since boot. Its messages also go to `listener`.
    ///
    /// With `known_files`, each illegal instruction is read from its file, which is first sought among and beside them.
    pub(crate) fn kernel_log(
        &self,
        earliest: Duration,
        known_files: Option<Vec<PathBuf>>,
        listener: Option<Sender<HashSet<String>>>,
    ) -> Probe {
        let machine = self.clone();
        let age = (!earliest.is_zero()).then(|| uptime().saturating_sub(earliest) + CLOCK_MARGIN);
        let journal = self.whole_journal("--dmesg --boot --output=short-monotonic", age);
        Probe::new("kernel", "/dev/kmsg, or else the journal's copy", move |deadline| {
            let mut finder = known_files.map(|known| InstructionFinder::new(&machine, known));
            let (mut log, mut messages, mut is_cut, now) = (Vec::new(), HashSet::new(), false, uptime());
            let mut keep = |Record { time, message }| {
                if time < earliest {
                    return;
                }
                // With both clocks, a line can be compared with the journal and with `dmesg`.
                let (age, seconds, micros) = (now.saturating_sub(time), time.as_secs(), time.subsec_micros());
                let mut text = format!("{:.0} kernel: [{seconds:5}.{micros:06}] {message}\n", ago(age));
                text.extend(finder.as_mut().and_then(|finder| finder.describe(&message, age)));
                log.extend_from_slice(text.as_bytes());
                messages.insert(message.trim().to_owned());
                if read::make_room(&mut log) {
                    is_cut = true;
                    messages.clear();
                }
            };
            let outcome = match read_device(&machine.path("/dev/kmsg"), deadline, &mut keep) {
                Ok(outcome) => outcome,
                // Members of `adm` may read the journal but not the device; others get an empty answer.
                Err(error) => match read::journal(&journal, deadline) {
                    (outcome @ (ProbeStatus::Complete | ProbeStatus::Cut), text) if !text.is_empty() => {
                        journal_records(&text).into_iter().for_each(keep);
                        outcome
                    }
                    _ => return read::failure(error),
                },
            };
            if let Some(listener) = listener {
                // It may have given up.
                let _ = listener.send(messages);
            }
            (if is_cut { ProbeStatus::Cut } else { outcome }, String::from_utf8_lossy(&log).into_owned())
        })
    }
}

fn read_device(device: &Path, deadline: Instant, keep: &mut dyn FnMut(Record)) -> io::Result<ProbeStatus> {
    let file = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(device)?;
    let mut reader = BufReader::with_capacity(RECORD_BYTES, file);
    let mut record = Vec::new();
    while Instant::now() < deadline {
        record.clear();
        match reader.read_until(b'\n', &mut record) {
            Ok(0) => return Ok(ProbeStatus::Complete),
            Ok(_) => {}
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(ProbeStatus::Complete),
            // Records were overwritten while we read.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => continue,
            Err(error) => return Err(error),
        }
        if let Some((time, message)) = parse(&String::from_utf8_lossy(&record)) {
            message.split("\\x0a").for_each(|line| keep(Record { time, message: line.to_owned() }));
        }
    }
    Ok(ProbeStatus::Cut)
}

/// `4,1021,5620273119,-;text`. Priorities from 8 on are lines that programs wrote.
fn parse(record: &str) -> Option<(Duration, &str)> {
    let (fields, message) = record.trim_end().split_once(';')?;
    let mut fields = fields.split(',').map(|field| field.parse::<u64>().ok());
    fields.next()?.filter(|&priority| priority < 8)?;
    Some((Duration::from_micros(fields.nth(1)??), message))
}

/// `[ 5620.273119] gpu7 kernel: text`. The further lines of a message are only indented.
fn journal_records(text: &str) -> Vec<Record> {
    let first_line = |line: &str| {
        let (seconds, rest) = line.strip_prefix('[')?.split_once(']')?;
        let time = Duration::try_from_secs_f64(seconds.trim().parse().ok()?).ok()?;
        Some(Record { time, message: rest.split_once(" kernel: ")?.1.to_owned() })
    };
    let mut records: Vec<Record> = Vec::new();
    for line in text.lines() {
        let further =
            || Some(Record { time: records.last()?.time, message: line.strip_prefix(' ')?.trim_start().to_owned() });
        let record = first_line(line).or_else(further);
        records.extend(record);
    }
    records
}

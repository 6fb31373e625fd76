//! Keeps the lines of a log that are recent enough.

use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use whyfail_core::bundle::ProbeStatus;

use super::machine::ago;
use super::read::Reading;

/// Drops the lines that are older than `age`. A line with no time goes with the one above it.
pub(super) fn within(age: Option<Duration>, reading: Reading, time_of: impl Fn(&str) -> Option<Timestamp>) -> Reading {
    let (outcome, text) = reading;
    let (Some(age), ProbeStatus::Complete | ProbeStatus::Cut) = (age, &outcome) else { return (outcome, text) };
    let earliest = ago(age).as_second();
    let is_recent = |line: &str| time_of(line).map(|time| time.as_second() >= earliest);
    let mut is_kept = text.lines().find_map(is_recent).unwrap_or(true);
    let mut kept = String::new();
    for line in text.split_inclusive('\n') {
        is_kept = is_recent(line).unwrap_or(is_kept);
        if is_kept {
            kept += line;
        }
    }
    (outcome, kept)
}

/// The text from the start of the line that holds the offset `at`.
pub(super) fn from_line(text: &str, at: usize) -> String {
    text[text[..at].rfind('\n').map_or(0, |end| end + 1)..].to_owned()
}

pub(super) fn local_time(format: &str, text: &str, zone: &TimeZone) -> Option<Timestamp> {
    zone.to_timestamp(DateTime::strptime(format, text).ok()?).ok()
}

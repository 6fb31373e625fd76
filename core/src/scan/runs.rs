//! What a segment shows of runs beyond their own lines: where an appended run starts, and which writers go on.

use memchr::memmem;

use crate::facts::story::{StoryRestart, may_end_a_run, sounds_like_an_end};
use crate::facts::{Fact, Place};
use crate::segment::{AHEAD_BYTES, Cursor, Rows, has_shape_of};
use crate::text::elapsed;

/// A process that still logs this many seconds after a line has outlived it, whatever it says then.
const OUTLIVED_SECONDS: i64 = 60;

/// Lines tried that hold a writer's id, since the same digits stand in other lines too.
const MAX_CANDIDATES: usize = 16;

const BLOCK_BYTES: usize = 4096;

/// The rows that repeat the input's opening line: the first in the segment, and the first after each possible end of
/// a run. `found` has the segment's facts with their rows, in order.
pub(super) fn restarts<'a>(rows: &Rows, found: impl Iterator<Item = (usize, &'a Fact)>) -> Vec<(usize, Fact)> {
    let Some(opening) = &rows.segment.opening else { return Vec::new() };
    let mut ends = found.filter(|(_, fact)| may_end_a_run(fact)).map(|(row, _)| row).peekable();
    let mut restarts = Vec::new();
    let mut may_have_ended = rows.segment.first_line > 1;
    for row in rows.body().filter(|&row| has_shape_of(rows.raw(row), opening)) {
        // A line that is itself an end, such as a loader's error, is the same failure again.
        while ends.next_if(|&end| end < row).is_some() {
            may_have_ended = true;
        }
        if may_have_ended && ends.peek() != Some(&row) {
            restarts.extend(rows.cursors(row).next().map(|line| (row, line.fact(StoryRestart { is_present: true }))));
            may_have_ended = false;
        }
    }
    restarts
}

/// Whether the process that a syslog tag names at `place`, which lies in `row`, logs on as if nothing had happened.
pub(super) fn writer_goes_on(rows: &Rows, row: usize, place: &Place) -> bool {
    let (Some(_), Some(pid)) = (place.origin.logger.as_ref().filter(|_| !place.origin.is_kernel()), place.origin.pid)
    else {
        return false;
    };
    let is_writer = |line: &Cursor| (&line.origin.logger, line.origin.pid) == (&place.origin.logger, Some(pid));
    let own = &rows.rows[row].bytes;
    let ahead = own.end..(own.start + AHEAD_BYTES).clamp(own.end, rows.segment.bytes.len());
    let digits = pid.to_string();
    let finder = memmem::Finder::new(&digits);
    // Only a search forwards is vectorised, so the last places are found block by block.
    let in_block = |start: usize| {
        let block = &rows.segment.bytes[start..ahead.end.min(start + BLOCK_BYTES + digits.len() - 1)];
        finder.find_iter(block).map(|at| start + at).collect::<Vec<_>>().into_iter().rev()
    };
    let last = ahead.clone().step_by(BLOCK_BYTES).rev().flat_map(in_block).take(MAX_CANDIDATES).find_map(|at| {
        let later = rows.at(at);
        rows.cursors(later).rfind(|line| is_writer(line) && !line.message().is_empty())
    });
    let Some(last) = last else { return false };
    let seconds = elapsed(&place.origin, &last.origin).map_or(0, |gap| gap.seconds);
    // The rest of a message of many lines comes at once, with nobody else's line in between.
    let is_another_message = seconds > 1
        || (row + 1..last.row)
            .take(MAX_CANDIDATES)
            .any(|between| rows.cursors(between).any(|line| line.origin.logger.is_some() && !is_writer(&line)));
    seconds >= OUTLIVED_SECONDS || seconds >= 0 && is_another_message && !sounds_like_an_end(last.message())
}

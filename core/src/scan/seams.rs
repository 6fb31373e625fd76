//! Finds the anchors that a wrap has cut in two, without reading any prefix.
//!
//! Whatever puts a prefix before one line of a message puts a like one before the next. So the message goes on at the
//! start of the next line, or about where that line stops being like the one above it.

use super::shapes::Shapes;
use super::skeletons::Skeletons;
use crate::index::{Index, LONGEST_ANCHOR, START_BYTES};

/// Two messages start with this many equal letters by chance.
const CHANCE_BYTES: usize = 3;

/// What a prefix usually ends with. The `z` is a time's.
const PREFIX_ENDS: &[u8] = b":]|>)z";

/// Lines above a seam that can show what the prefix is.
const LINES_ABOVE: usize = 2;

/// Reports the shape in which each cut anchor starts, the anchor, and whether its rest was seen too.
pub(super) fn find(index: &Index, skeletons: &Skeletons, shapes: &Shapes, mut found: impl FnMut(usize, u32, bool)) {
    let pieces_of = |row| skeletons.pieces_of(shapes.of(row)).map(move |piece| (shapes.of(row), piece));
    let pieces: Vec<(usize, usize)> = shapes.near_new(LINES_ABOVE).into_iter().flat_map(pieces_of).collect();
    let text = |at: usize| Some(skeletons.piece(pieces.get(at)?.1));
    // For each piece, the one that last followed it.
    let mut followers = vec![usize::MAX; skeletons.count_of_pieces()];
    for (at, pair) in pieces.windows(2).enumerate() {
        let [(shape, piece), (_, follower)] = [pair[0], pair[1]];
        if std::mem::replace(&mut followers[piece], follower) == follower {
            continue;
        }
        let line = skeletons.piece(piece);
        let end = End::new(index, line);
        end.long_starts.iter().for_each(|&(anchor, _)| found(shape, anchor, false));
        for (next_at, next) in (at + 1..at + 3).filter_map(|next_at| Some((next_at, text(next_at)?))) {
            let alike = alike_len(line, next);
            let others = (at.saturating_sub(LINES_ABOVE)..at).chain([next_at + 1]).filter_map(text);
            let second_guess =
                second_guess(next, alike, others).into_iter().flat_map(|len| messages(next, len).skip(1));
            for message in messages(next, alike).chain(second_guess) {
                end.goes_on_in(index, message, |anchor| found(shape, anchor, true));
            }
            // The line after the next is tried if the next may be all prefix, or may stand in another pane.
            if !is_all_prefix(next, alike) && skeletons.pieces_of(shape).len() == 1 {
                break;
            }
        }
    }
}

/// The end of a line, as the start of an anchor.
struct End<'a> {
    /// The anchors of which it has enough to be found by that alone, with what is left of each.
    long_starts: Vec<(u32, &'a [u8])>,
    /// Its last few bytes, from the first at which another anchor may start.
    last: &'a [u8],
}

impl<'a> End<'a> {
    fn new(index: &'a Index, line: &'a [u8]) -> Self {
        let mut long_starts = Vec::new();
        index.find_cut(line, |anchor, rest| long_starts.push((anchor, rest)));
        let short = line.len().saturating_sub(START_BYTES - 1);
        let last = (short..line.len()).map(|start| &line[start..]).find(|last| index.may_start(last));
        Self { long_starts, last: last.unwrap_or_default() }
    }

    fn goes_on_in(&self, index: &Index, message: &[u8], mut found: impl FnMut(u32)) {
        self.long_starts.iter().filter(|(_, rest)| agree(rest, message)).for_each(|&(anchor, _)| found(anchor));
        let (seam, message) = (self.last.len(), &message[..message.len().min(LONGEST_ANCHOR)]);
        let mut joined = [0; START_BYTES + LONGEST_ANCHOR];
        joined[..seam].copy_from_slice(self.last);
        joined[seam..][..message.len()].copy_from_slice(message);
        index.find_starts(&joined[..seam + message.len()], 0..seam, |start, anchor| {
            if start + index.anchor(anchor).len() > seam {
                found(anchor);
            }
        });
    }
}

/// Whether one text is the start of the other.
fn agree(a: &[u8], b: &[u8]) -> bool {
    a.iter().zip(b).all(|(a, b)| a == b)
}

/// The length of a line's prefix by other lines, where the line above has none or starts with the same words.
fn second_guess<'a>(line: &[u8], alike: usize, others: impl Iterator<Item = &'a [u8]>) -> Option<usize> {
    if line[alike.saturating_sub(CHANCE_BYTES)..alike].iter().any(|byte| PREFIX_ENDS.contains(byte)) {
        return None;
    }
    let least = others.map(|other| alike_len(other, line)).filter(|&len| len > 0).min();
    least.filter(|&least| alike == 0 || least + CHANCE_BYTES < alike)
}

/// Whether `text` starts at the end of `line` and may go on in `next`, or after it if `is_between` says that `next` stands
/// between two lines of a message.
pub(super) fn is_cut_between(text: &[u8], line: &[u8], next: &[u8], is_between: impl Fn() -> bool) -> bool {
    let starts = (1..text.len()).map(|len| text.split_at(len));
    starts.filter(|(start, _)| line.last() == start.last() && line.ends_with(start)).any(|(_, rest)| {
        let alike = alike_len(line, next);
        let fields = (1..alike).filter(|&at| PREFIX_ENDS.contains(&next[at - 1])).map(|at| &next[at..]);
        is_all_prefix(next, alike) || messages(next, alike).chain(fields).any(|it| agree(it, rest)) || is_between()
    })
}

/// What the message in a line may be, if its first `alike` bytes are like those of the line above.
fn messages(line: &[u8], alike: usize) -> impl Iterator<Item = &[u8]> {
    let alike = if ends_in_path(&line[..alike]) { 0 } else { alike };
    let near = alike.saturating_sub(CHANCE_BYTES).max(1);
    let last_word = line[..alike].iter().rposition(|byte| !byte.is_ascii_alphabetic()).map(|at| at + 1);
    let starts = [0].into_iter().chain(last_word.filter(|&at| at < near)).chain(near..=alike);
    starts.map(|start| &line[start..]).filter(|message| !message.is_empty())
}

fn is_all_prefix(line: &[u8], alike: usize) -> bool {
    alike + 1 >= line.len() && !ends_in_path(line)
}

/// The rows of a listing are alike far into their paths, where no prefix ends.
fn ends_in_path(alike: &[u8]) -> bool {
    let field = alike.iter().rev().take_while(|byte| !b":]|".contains(byte));
    field.filter(|&&byte| byte == b'/').nth(2).is_some()
}

/// How much of `line` is like the start of `other`. Numbers may differ in length.
fn alike_len(other: &[u8], line: &[u8]) -> usize {
    let (mut len, mut other) = (0, other);
    loop {
        let rest = &line[len..];
        let words = other.as_chunks::<8>().0.iter().zip(rest.as_chunks::<8>().0).take_while(|(a, b)| a == b).count();
        let same = 8 * words + other[8 * words..].iter().zip(&rest[8 * words..]).take_while(|(a, b)| a == b).count();
        let digits = |text: &[u8]| text[same..].iter().take_while(|&&byte| byte == b'0').count();
        if !rest[..same].ends_with(b"0") || digits(other) + digits(rest) == 0 {
            return len + same;
        }
        (len, other) = (len + same + digits(rest), &other[same + digits(other)..]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_goes_on_only_where_the_next_message_can_start() {
        let is_cut = |line: &str, next: &str| is_cut_between(b"notfound", line.as_bytes(), next.as_bytes(), || false);
        assert!(is_cut("libz:n", "otfound"));
        assert!(is_cut("[rank0]:app[000]:filenot", "[rank00]:app[0]:found"));
        assert!(!is_cut("copy/usr/lib/python0/mesh/not", "copy/usr/lib/python0/mesh/found"));
        assert!(!is_cut("[rank0]:libz:not", "[rank0]:nothingfound"));
    }
}

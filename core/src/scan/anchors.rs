//! Finds the anchors that each shape of row holds. Digits count as alike, so all the rows of a shape hold the same ones.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::LazyLock;

use super::seams;
use super::shapes::Shapes;
use super::skeletons::Skeletons;
use crate::Catalogue;
use crate::index::{Index, Sieve, rarest_offsets};
use crate::parse::{PACKAGE_PARSER, PARSERS};
use crate::template::CONTINUATION_TAG;
use crate::text::{skeleton, squeeze};

static PARSER_ANCHORS: LazyLock<Vec<Vec<Vec<u8>>>> = LazyLock::new(|| {
    PARSERS.iter().map(|parser| parser.anchors.iter().map(|anchor| squeeze(anchor.as_bytes())).collect()).collect()
});

/// A parser's anchors, squeezed.
pub(super) fn of_parser(catalogue: &Catalogue, id: u32) -> impl Iterator<Item = &Vec<u8>> {
    let added: &[Vec<u8>] = if id == PACKAGE_PARSER { &catalogue.package_anchors } else { &[] };
    PARSER_ANCHORS[id as usize].iter().chain(added)
}

/// An anchor that the rows of a shape hold.
#[derive(Clone, Copy)]
pub(super) struct Sighting {
    shape: u32,
    pub anchor: u32,
    pub extent: Extent,
}

/// How much of an anchor was seen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    InLine,
    /// It starts at the end of a line, and goes on in the next.
    AcrossLines,
    /// Only its start, at the end of a line. The rest may follow after the lines of other processes.
    Start,
}

/// The sightings of each shape. The catalogue's anchors keep their numbers; the driver's tag and the parsers' follow.
pub(super) struct Sightings<'c> {
    pub index: Cow<'c, Index>,
    all: Vec<Sighting>,
    /// Where each shape's sightings start in `all`, and where the next one's would.
    starts: Vec<u32>,
    /// The number of the driver's tag.
    pub tag: u32,
    /// The parser of each anchor after it.
    parsers: Vec<u32>,
}

impl<'c> Sightings<'c> {
    pub fn find(catalogue: &'c Catalogue, skeletons: &Skeletons, shapes: &Shapes) -> Self {
        // Most runs read one paste, for which indexing every anchor would be most of the work.
        let index = if catalogue.index.was_used.set(()).is_ok() && skeletons.text.len() <= Sieve::MAX_BYTES {
            let sieve = Sieve::new(&skeletons.text);
            Cow::Owned(index(catalogue, |anchor| sieve.may_hold(anchor)))
        } else {
            Cow::Borrowed(catalogue.index.all.get_or_init(|| index(catalogue, |_| true)))
        };
        let mut all = in_lines(&index, skeletons);
        seams::find(&index, skeletons, shapes, |shape, anchor, is_whole| {
            let extent = if is_whole { Extent::AcrossLines } else { Extent::Start };
            all.push(Sighting { shape: shape as u32, anchor, extent });
        });
        all.sort_by_key(|sighting| sighting.shape);
        let mut starts = vec![0; shapes.count() + 1];
        all.iter().for_each(|sighting| starts[sighting.shape as usize + 1] += 1);
        (1..starts.len()).for_each(|shape| starts[shape] += starts[shape - 1]);
        let parsers = of_parsers(catalogue).map(|(id, _)| id).collect();
        Self { index, all, starts, tag: catalogue.anchors.len() as u32, parsers }
    }

    pub fn of(&self, shape: usize) -> &[Sighting] {
        &self.all[self.starts[shape] as usize..self.starts[shape + 1] as usize]
    }

    /// The parser that an anchor belongs to.
    pub fn parser_of(&self, anchor: u32) -> Option<u32> {
        anchor.checked_sub(self.tag + 1).map(|own| self.parsers[own as usize])
    }
}

fn of_parsers(catalogue: &Catalogue) -> impl Iterator<Item = (u32, &Vec<u8>)> {
    (0..PARSERS.len() as u32).flat_map(|id| of_parser(catalogue, id).map(move |anchor| (id, anchor)))
}

fn index(catalogue: &Catalogue, is_wanted: impl Fn(&[u8]) -> bool) -> Index {
    let mut parsers: Vec<(u32, Vec<u8>)> = of_parsers(catalogue).map(|(id, anchor)| (id, skeleton(anchor))).collect();
    // Anchors that differ only in their digits are one to the index.
    let mut seen = HashSet::new();
    parsers
        .iter_mut()
        .filter(|it| !is_wanted(&it.1) || !seen.insert((**it).clone()))
        .for_each(|(_, anchor)| anchor.clear());
    let parsers: Vec<&[u8]> = parsers.iter().map(|(_, anchor)| &anchor[..]).collect();

    let of_patterns = catalogue.anchors.all().map(|(anchor, offset)| (anchor, offset.filter(|_| is_wanted(anchor))));
    let of_parsers = parsers.iter().zip(rarest_offsets(&parsers));
    let of_parsers = of_parsers.map(|(&anchor, offset)| (anchor, Some(offset).filter(|_| !anchor.is_empty())));
    let mut all = Vec::with_capacity(catalogue.anchors.len() + 1 + parsers.len());
    all.extend(of_patterns.chain([(CONTINUATION_TAG.as_bytes(), Some(0))]).chain(of_parsers));
    Index::new(&all)
}

fn in_lines(index: &Index, skeletons: &Skeletons) -> Vec<Sighting> {
    let mut sightings = Vec::with_capacity(skeletons.text.len() / 32);
    // For each anchor, the end of the shape in which it was last found.
    let mut seen_before = vec![0_u32; index.len()];
    let mut shape = 0;
    index.find(&skeletons.text, |at, anchor| {
        if at < seen_before[anchor as usize] as usize {
            return;
        }
        // The index sweeps over the text several times.
        if at < skeletons.start_of(shape) {
            shape = 0;
        }
        while at >= skeletons.start_of(shape + 1) {
            shape += 1;
        }
        seen_before[anchor as usize] = skeletons.start_of(shape + 1) as u32;
        sightings.push(Sighting { shape: shape as u32, anchor, extent: Extent::InLine });
    });
    sightings
}

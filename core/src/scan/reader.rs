//! Reads one segment into facts.

use super::last_lines::last_lines;
use super::pass::{Pass, Read, Recogniser, kind_of_log};
use super::runs::{restarts, writer_goes_on};
use super::{boots, mail, select};
use crate::facts::without_restatements;
use crate::parse::{PARSERS, PROMPT_PARSER};
use crate::segment::{Rows, Segment};
use crate::{Catalogue, quoted};

/// The first lines of a source are read whatever they hold, to tell what kind of log it is.
const OPENING_ROWS: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct Reader<'c> {
    pub catalogue: &'c Catalogue,
    /// Without the scan, every template and parser sees every line.
    pub scans: bool,
}

impl<'c> Reader<'c> {
    pub fn read(self, segment: &Segment) -> Read<'c> {
        let rows = Rows::new(segment);
        let body = rows.body();
        let mut pass = Pass {
            catalogue: self.catalogue,
            rows: &rows,
            body: body.clone(),
            read: Read::default(),
            found: Vec::new(),
        };
        if self.scans {
            select::read_what_matters(&mut pass);
        } else {
            let patterns = (0..self.catalogue.patterns.len() as u32).map(Recogniser::Pattern);
            let recognisers: Vec<Recogniser> =
                (0..PARSERS.len() as u32).map(Recogniser::Parser).chain(patterns).collect();
            for row in body.clone() {
                pass.read_row(row, &recognisers, 1);
            }
        }

        let Pass { mut read, mut found, .. } = pass;
        found.extend(boots::by_id(&rows).into_iter().map(|(row, boot)| (row, Recogniser::Parser(PROMPT_PARSER), boot)));
        found.sort_by_key(|(row, recogniser, fact)| (*row, fact.place.quote.part, *recogniser));
        let restarts = restarts(&rows, found.iter().map(|(row, _, fact)| (*row, fact)));
        if !restarts.is_empty() {
            found.extend(restarts.into_iter().map(|(row, fact)| (row, Recogniser::Parser(PROMPT_PARSER), fact)));
            found.sort_by_key(|(row, recogniser, fact)| (*row, fact.place.quote.part, *recogniser));
        }
        // Only a rule's hit can have been survived.
        for (row, _, fact) in
            found.iter_mut().filter(|(_, recogniser, _)| !recogniser.traits(self.catalogue).is_mention)
        {
            fact.place.writer_goes_on = writer_goes_on(&rows, *row, &fact.place);
        }
        quoted::judge(self.catalogue, &rows, found.iter_mut().map(|(row, _, fact)| (*row, fact)));
        read.facts = without_restatements(found.into_iter().map(|(_, _, fact)| fact));
        read.facts.extend(last_lines(&rows, &read.facts));
        read.first_long_line = rows.rows[body.clone()].iter().find(|row| row.piece > 0).map(|row| row.number);
        read.first_encoded_part = mail::first_encoded_part(&rows);
        if segment.first_line == 1 {
            read.recognised.extend(body.take(OPENING_ROWS).flat_map(|row| rows.cursors(row)).filter_map(kind_of_log));
        }
        read
    }
}

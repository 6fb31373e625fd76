//! Every parser and template, and the story, combiners, rules and renderers behind them.

use std::time::Duration;

use anyhow::Result;
use whyfail_core::input::{LineStyle, opens_a_paste};
use whyfail_core::{Analysis, Follower, Options, Redactor, Report};
use whyfail_elf::System;

use crate::Target;
use crate::common::{self, CATALOGUE};

const CODE: &[&str] =
    &["core/src/parse", "core/src/combine", "core/src/cpu", "core/src/quoted", "core/src/story", "core/src/symbol.rs"];

pub const TARGET: Target = Target { name: "parsers", run, seeds, code: CODE };

const STYLES: [LineStyle; 5] =
    [LineStyle::Output, LineStyle::Source, LineStyle::Prose, LineStyle::Heading, LineStyle::Reply];

fn run(input: &[u8]) {
    let diagnosis = common::diagnose(&CATALOGUE, input);
    let report = common::report(&diagnosis, input.len());
    common::assert_is_plain(&report.to_markdown());
    common::assert_is_plain(&report.to_github());
    diagnosis.outline();

    // Half of the inputs also take one of the other ways in or out.
    let text = String::from_utf8_lossy(input);
    match input.len() % 10 {
        0 => read_as_a_post(&text),
        1 => follow(input),
        2 => drop(System::described(&CATALOGUE, "gpu7", text.into_owned())),
        3 => {
            let mut redactor = Redactor::new(&CATALOGUE, b"salt");
            redactor.learn(&text);
            let redacted = report.redacted(&mut redactor);
            assert_eq!(common::ids(&redacted), common::ids(&report));
            common::assert_is_sound(&redacted, input.len());
        }
        4 => {
            let json = serde_json::to_string(&report).unwrap();
            assert_eq!(serde_json::to_string(&serde_json::from_str::<Report>(&json).unwrap()).unwrap(), json);
        }
        5 => {
            let redacted = Redactor::new(&CATALOGUE, b"salt").redact(&whyfail_core::input::decode(input));
            let again = common::report(&common::diagnose(&CATALOGUE, redacted.as_bytes()), input.len());
            assert_eq!(common::ids(&again), common::ids(&report), "redacting changed the findings");
        }
        _ => {}
    }
}

fn read_as_a_post(text: &str) {
    let style = |line: &str| STYLES[(line.len() + usize::from(opens_a_paste(line))) % STYLES.len()];
    let mut analysis = Analysis::new(&CATALOGUE);
    analysis.begin_post("post", text.lines().map(style).collect());
    analysis.feed(text.as_bytes());
    common::report(&analysis.finish(), text.len() / 10);
}

fn follow(input: &[u8]) {
    let mut follower = Follower::new(&CATALOGUE);
    let log = follower.open("log");
    for piece in input.chunks(input.len() / 2 + 1) {
        follower.feed(log, piece);
        follower.flush();
        if follower.has_news() {
            common::assert_is_sound(&follower.report(&Options::default(), Duration::ZERO), 0);
        }
    }
}

/// The rules' samples, and the listings in the tests of the parsers, the story and pasted stacks.
pub fn seeds() -> Result<Vec<Vec<u8>>> {
    let tests =
        ["rules/tests/endings.rs", "rules/tests/quoted.rs", "rules/tests/story.rs", "tests/tests/pasted_stacks.rs"];
    let listings = crate::literals(&[CODE, &tests].concat())?.into_iter().filter(|literal| literal.len() > 30);
    Ok(common::samples()?.into_iter().map(|sample| sample.text).chain(listings).map(String::into_bytes).collect())
}

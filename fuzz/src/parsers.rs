//! Every parser and template, and the story, combiners, rules and renderers behind them.

use std::time::Duration;

use anyhow::Result;
use whyfail_core::input::{LineStyle, decode, opens_a_paste};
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
        5 => redact_the_log(input, &report),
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

/// A mutation can put a message's word where a name stands, as after `user:`, and then it is rightly replaced.
fn redact_the_log(input: &[u8], report: &Report) {
    let redacted = Redactor::new(&CATALOGUE, b"salt").redact(&decode(input));
    if common::evidence(report).all(|evidence| redacted.contains(evidence.split()[1])) {
        let again = common::report(&common::diagnose(&CATALOGUE, redacted.as_bytes()), input.len());
        assert_eq!(common::ids(&again), common::ids(report), "redacting changed the findings");
    }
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

/// Forms that no sample has.
const LISTINGS: [&str; 3] = [
    "GPU: 3\n  ECC:\n    TOTAL_UNCORRECTABLE_COUNT: 2\n  UMC:\n    CORRECTABLE_COUNT: 0\n    UNCORRECTABLE_COUNT: 2\n",
    "GPU[3]: RAS INFO\n  Block  Status  Correctable Error  Uncorrectable Error\n  UMC  ENABLED  0  2\n",
    "---------------\ngpu[01-03,07],login2 (5)\n---------------\nSegmentation fault\n",
];

/// The rules' samples, whyfail's own reports on some, and the listings in the tests of the parsers and the story.
pub fn seeds() -> Result<Vec<Vec<u8>>> {
    let tests =
        ["rules/tests/endings.rs", "rules/tests/quoted.rs", "rules/tests/story", "tests/tests/pasted_stacks.rs"];
    let listings = crate::literals(&[CODE, &tests].concat())?.into_iter().filter(|literal| literal.len() > 30);
    let mut seeds: Vec<String> = common::samples()?.into_iter().map(|sample| sample.text).collect();
    let reports =
        seeds.iter().step_by(200).map(|text| common::report(&common::diagnose(&CATALOGUE, text.as_bytes()), 0));
    let reports: Vec<String> = reports.flat_map(|report| [report.to_terminal(100), report.to_markdown()]).collect();
    seeds.extend(listings.chain(LISTINGS.map(str::to_owned)).chain(reports));
    Ok(seeds.into_iter().map(String::into_bytes).collect())
}

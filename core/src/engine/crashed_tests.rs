//! Lists the tests that crashed.

use crate::facts::{Fact, Facts, Kind, crash};
use crate::report::CrashedTest;

/// A broken library crashes every test, and the first few names say enough.
const MAX_TESTS: usize = 5;

pub(super) fn of(facts: &Facts) -> Vec<CrashedTest> {
    let mut tests: Vec<CrashedTest> = Vec::new();
    // A line that names a test counts as quoted, since the name may be that of an error.
    let kind = crash::CrashedTest::NAME;
    for found in facts.named(kind).iter().chain(facts.quoted(kind)).filter_map(Fact::as_kind::<crash::CrashedTest>) {
        // A runner gives the full name of a test that its stack also shows.
        let is_same = |test: &&mut CrashedTest| found.test.rsplit("::").next() == test.name.rsplit("::").next();
        if let Some(test) = tests.iter_mut().find(is_same) {
            if found.test.len() > test.name.len() {
                test.name = found.test;
            }
        } else if tests.len() < MAX_TESTS {
            tests.push(CrashedTest { name: found.test, file: found.file, line: found.file_line });
        }
    }
    tests
}

//! Runs the whole catalogue over every rule's samples, as they are and as people paste them.

mod support;

use std::collections::BTreeSet;

use fastrand::Rng;
use support::{CATALOGUE, SAMPLES, ids, report, report_in, report_of, report_without_scan, routine};
use whyfail_core::report::{Certainty, Finding};
use whyfail_core::{Lang, Report, Sample};

fn everything(report: Report) -> impl Iterator<Item = Finding> {
    report.findings.into_iter().chain(report.notices)
}

/// Fails with every complaint, not only the first.
#[track_caller]
fn for_each_sample(check: impl Fn(&str) -> Vec<String>) {
    let complaints = |sample: &'static Sample| {
        check(&sample.text).into_iter().map(move |text| format!("{}: {text}\n{}", sample.id, sample.text))
    };
    let complaints: Vec<String> = SAMPLES.iter().flat_map(complaints).collect();
    assert!(complaints.is_empty(), "{} complaints:\n{}", complaints.len(), complaints.join("\n"));
}

#[test]
fn every_sample_fires_its_rule_alone_and_every_near_miss_stays_quiet() {
    let run = whyfail_core::test_samples(&CATALOGUE, &whyfail_rules::sources());
    assert!(
        run.failures.is_empty(),
        "{}",
        run.failures.iter().map(|failure| format!("{failure}\n")).collect::<String>()
    );
    assert!(run.passed >= 2 * CATALOGUE.entries(Lang::En).len());
}

#[test]
fn the_scan_loses_nothing() {
    for_each_sample(|text| {
        let (scanned, exhaustive) = (report(text), report_without_scan(text));
        if scanned == exhaustive {
            return Vec::new();
        }
        vec![format!("{:?} with the scan, {:?} without", ids(&scanned), ids(&exhaustive))]
    });
}

/// Most samples are a few lines long, and a longer log is scanned in another way. Reading without the scan is slow, so
/// that side gets only two of the routine lines.
#[test]
fn the_scan_loses_nothing_below_300_routine_lines() {
    let titles = |report: Report| everything(report).map(|found| (found.title, found.certainty)).collect::<Vec<_>>();
    for Sample { text, .. } in SAMPLES.iter().step_by(20) {
        let (scanned, exhaustive) = (report(&(routine(300) + text)), report_without_scan(&(routine(2) + text)));
        assert_eq!(titles(scanned), titles(exhaustive), "{text}");
    }
}

#[test]
fn no_cut_of_a_sample_panics_or_leaves_a_finding_without_evidence() {
    for_each_sample(|text| {
        let cuts = (0..text.len())
            .step_by(text.len() / 12 + 1)
            .flat_map(|at| [&text.as_bytes()[..at], &text.as_bytes()[at..]]);
        cuts.flat_map(|cut| everything(report(cut)))
            .filter(|finding| finding.evidence.is_empty())
            .map(|finding| finding.id)
            .collect()
    });
}

#[test]
fn no_splice_of_samples_and_random_bytes_panics() {
    let mut rng = Rng::with_seed(3);
    let mut found = 0;
    for _ in 0..1500 {
        let mut bytes = Vec::new();
        for _ in 0..rng.usize(1..5) {
            let text = rng.choice(&*SAMPLES).unwrap().text.as_bytes();
            bytes.extend(&text[rng.usize(..=text.len() / 3)..rng.usize(text.len() / 2..=text.len())]);
        }
        for _ in 0..rng.usize(..6) {
            let (at, random) = (rng.usize(..=bytes.len()), rng.u64(..).to_le_bytes());
            let pieces: [&[u8]; 5] = [&random, b"99999999999999999999", b"\n", b"\x1b[", "段".as_bytes()];
            bytes.splice(at..at, rng.choice(pieces).unwrap().iter().copied());
        }
        let report = report_in(rng.choice([Lang::En, Lang::Zh]).unwrap(), &bytes);
        assert!(!report.to_markdown().contains('\x1b'), "{bytes:?}");
        found += report.findings.len();
    }
    assert!(found > 300, "the splices hardly reach the rules");
}

#[test]
fn the_order_of_files_changes_no_finding() {
    let essence = |files: [&Sample; 3]| {
        let findings = report_of(&files.map(|file| (&*file.id, &*file.text))).findings.into_iter();
        findings.map(|found| format!("{} {:?} {:?}", found.id, found.certainty, found.state)).collect::<BTreeSet<_>>()
    };
    let mut rng = Rng::with_seed(4);
    let mut complaints = String::new();
    // Neighbours in the catalogue are of one area, so their facts meet.
    for at in 0..SAMPLES.len() {
        let [a, b, c] = [at, at + rng.usize(1..60), rng.usize(..SAMPLES.len())].map(|at| &SAMPLES[at % SAMPLES.len()]);
        let (forward, backward) = (essence([a, b, c]), essence([c, b, a]));
        if forward != backward && a.id != b.id && b.id != c.id && a.id != c.id {
            complaints +=
                &format!("{forward:?}, but {backward:?} in reverse:\n{}\n--\n{}\n--\n{}\n\n", a.text, b.text, c.text);
        }
    }
    assert!(complaints.is_empty(), "{complaints}");
}

#[test]
fn a_proof_in_any_file_confirms_a_cause() {
    let guess = "NVRM: RmInitAdapter failed\n";
    let proof = "NVRM: GPU 0000:3b:00.0: RmInitAdapter failed! (0x23:0xffff:1195)\n";
    for [a, b] in [[guess, proof], [proof, guess]] {
        assert_eq!(report_of(&[("a", a), ("b", b)]).findings[0].certainty, Certainty::Confirmed);
    }
}

#[test]
fn a_worker_that_gave_its_own_error_is_not_lost() {
    let launcher = "Root Cause (first observed failure):\n[0]:\n  rank      : 2 (local_rank: 2)
  exitcode  : 1 (pid: 813)\n  error_file: <N/A>\n";
    assert_eq!(ids(&report(launcher)), ["crash.worker-died"]);
    for own in ["AssertionError\n", "[rank2]: Traceback (most recent call last):\n[rank2]: mesh.Diverged\n"] {
        assert!(report(&format!("{own}{launcher}")).findings.is_empty(), "{own}");
    }
}

#[test]
fn evidence_points_at_the_line_it_quotes() {
    let words = |text: &str| {
        text.split(|c: char| !c.is_ascii_alphabetic())
            .filter(|word| word.len() > 3)
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    for_each_sample(|text| {
        let evidence = everything(report(text)).flat_map(|finding| finding.evidence);
        let is_astray = |evidence: &whyfail_core::report::Evidence| {
            let line = text.lines().nth(evidence.line as usize - 1).unwrap_or_default();
            !words(evidence.split()[1]).iter().all(|word| line.contains(word))
        };
        evidence
            .filter(is_astray)
            .map(|evidence| format!("line {} is not `{}`", evidence.line, evidence.text))
            .collect()
    });
}

#[test]
fn redacting_changes_no_finding() {
    let essence = |text: &str| {
        let essence = |finding: Finding| {
            let lines: Vec<u64> = finding.evidence.iter().map(|evidence| evidence.line).collect();
            let explained: Vec<String> = finding.explains.into_iter().map(|symptom| symptom.id).collect();
            let sizes = [finding.hosts.len(), finding.fixes.len(), finding.next.len()];
            (finding.id, finding.certainty, finding.state, finding.blame, finding.ranks, lines, explained, sizes)
        };
        everything(report(text)).map(essence).collect::<Vec<_>>()
    };
    // People and machines also have names that messages use as words.
    let logins = "nvidia@gpu:~$ ls /home/torch /home/ana\n[memory@kernel ~]$ ssh python@a100\n";
    let redactor = std::cell::RefCell::new(whyfail_core::Redactor::new(&CATALOGUE, b"salt"));
    redactor.borrow_mut().learn(logins);
    for_each_sample(|text| {
        let redacted = redactor.borrow_mut().redact(text);
        (redacted != text && essence(&redacted) != essence(text)).then_some(redacted).into_iter().collect()
    });
}

#[test]
fn a_redacted_report_loses_nothing_but_what_its_input_held() {
    for_each_sample(|text| {
        let mut redactor = whyfail_core::Redactor::new(&CATALOGUE, b"salt");
        let copy = report(text).redacted(&mut redactor);
        let (copy, input) = (copy.to_markdown(), whyfail_core::input::plain_line(text.as_bytes()));
        let complaint = |replaced: whyfail_core::Replacement| {
            let is_secret = replaced.detail == whyfail_core::Detail::Secret;
            let is_left = replaced.detail == whyfail_core::Detail::Address && copy.contains(&replaced.original);
            (!is_secret && !input.contains(&replaced.original) || is_left).then(|| format!("{replaced:?}"))
        };
        redactor.replacements().into_iter().filter_map(complaint).collect()
    });
}

#[test]
fn all_that_a_build_requires_has_a_system_package() {
    let packaged = CATALOGUE.table("system-packages");
    let packaged: BTreeSet<(&str, &str)> = packaged.iter().map(|row| (row["kind"], row["name"])).collect();
    let builds = CATALOGUE.table("build-requirements");
    let mut required = BTreeSet::new();
    for (column, kind) in [("headers", "header"), ("modules", "pkg-config"), ("tools", "tool")] {
        let names = builds.iter().filter_map(|row| row.get(column)).flat_map(|cell| cell.split(' '));
        required.extend(names.map(|name| (kind, name)));
    }
    assert!(required.len() > 40);
    assert_eq!(&required - &packaged, BTreeSet::new());
}

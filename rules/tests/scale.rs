//! The short cuts for big inputs change no finding: counted repeats, the cuts between segments, and threads.

mod support;

use fastrand::Rng;
use support::{CATALOGUE, SAMPLES, analysis, ids, report, report_without_scan};
use whyfail_core::{Analysis, Options, Report};

const SEGMENT_BYTES: usize = 1 << 20;

fn some_samples(count: usize, rng: &mut Rng) -> Vec<String> {
    let texts = SAMPLES.iter().map(|sample| sample.text.clone());
    rng.choose_multiple(texts.filter(|text| text.len() < 900), count)
}

#[test]
fn counting_repeats_gives_what_reading_them_gives() {
    let mut rng = Rng::with_seed(1);
    for sample in some_samples(40, &mut rng) {
        // Most repeats are exact. One digit differs in a few, late enough that their shape is being passed over.
        let digits: Vec<usize> = sample.match_indices(|c: char| c.is_ascii_digit()).map(|(at, _)| at).collect();
        let repeat = |index: usize| {
            let mut text = sample.clone();
            if let Some(&at) = rng.choice(&digits).filter(|_| (20..26).contains(&index)) {
                text.replace_range(at..=at, &rng.digit(10).to_string());
            }
            text + "\n"
        };
        let text: String = (0..40).map(repeat).collect();
        assert_eq!(report(&text), report_without_scan(&text), "{sample}");
    }
}

#[test]
fn one_other_event_in_a_storm_is_not_lost() {
    let line = |index: usize| {
        let (host, code) = if index == 20_001 { ("gpu8", 79) } else { ("gpu7", 13) };
        format!(
            "Mar  2 10:{:02}:07 {host} kernel: NVRM: Xid (PCI:0000:3b:00): {code}, pid={}, Event\n",
            index % 60,
            1000 + index % 777
        )
    };
    let report = report(&(1..=30_000).map(line).collect::<String>());
    let found: Vec<_> =
        report.findings.iter().map(|found| (found.hosts[0].as_str(), found.count, found.evidence[0].line)).collect();
    assert_eq!(found, [("gpu8", 1, 20_001), ("gpu7", 29_999, 1)]);
}

#[test]
fn no_finding_changes_with_the_cuts_or_the_order_of_work() {
    let mut rng = Rng::with_seed(2);
    let routine = |lines: usize| "step 1000 loss 0.25 lr 3e-4 ...\n".repeat(lines);
    for sample in some_samples(60, &mut rng) {
        let words = |report: Report| {
            report.findings.into_iter().map(|found| (found.title, found.certainty, found.count)).collect::<Vec<_>>()
        };
        let whole = words(report(&format!("{}{sample}\n{}", routine(99), routine(99))));

        // The first segment ends inside the sample.
        let before = (SEGMENT_BYTES - rng.usize(..sample.len())) / routine(1).len();
        let text = format!("{}{sample}\n{}", routine(before), routine(50_000));
        let mut analysis = Analysis::new(&CATALOGUE);
        let mut tasks: Vec<_> =
            text.as_bytes().chunks(rng.usize(100..300_000)).flat_map(|chunk| analysis.split(chunk)).collect();
        tasks.extend(analysis.split_rest());
        assert!(tasks.len() > 2);
        rng.shuffle(&mut tasks);
        tasks.into_iter().for_each(|task| analysis.absorb(task.run()));
        assert_eq!(words(analysis.finish().report(&Options::default())), whole, "{sample}");
    }
}

#[test]
fn a_streak_of_mentions_gives_what_reading_it_gives() {
    let mut rng = Rng::with_seed(3);
    let mut paths = |python: &str, count: usize| -> String {
        let name = |_| std::iter::repeat_with(|| rng.lowercase()).take(8).collect::<String>();
        (0..count).map(name).map(|name| format!("copying /opt/lib/python{python}/{name}.txt to the image\n")).collect()
    };
    let fault = "./mesh: /lib64/libc.so.6: version `GLIBC_2.34' not found (required by ./mesh)\n";
    let platform = "Python platform: Linux-5.4.0-x86_64-with-glibc2.10\n";
    for odd_one in ["3.7", "3.11"] {
        let text =
            [&paths("3.11", 60), &paths(odd_one, 1), &paths("3.11", 60), platform, fault, &paths("3.11", 60)].concat();
        assert_eq!(report(&text), report_without_scan(&text), "{odd_one}");
        let facts = analysis(&[("log", &text)]).finish().list_facts();
        assert!(facts.len() < 40 && facts.iter().any(|fact| fact.ends_with(&format!("={odd_one}"))), "{facts:#?}");
    }
}

#[test]
fn a_message_is_found_among_the_lines_of_another_rank() {
    let mut rng = Rng::with_seed(4);
    let of_several_lines =
        SAMPLES.iter().map(|sample| &sample.text).filter(|text| (2..6).contains(&text.lines().count()));
    for sample in rng.choose_multiple(of_several_lines, 150) {
        let text: String = sample.lines().map(|line| format!("[rank0]: {line}\n[rank1]: step 12 is done\n")).collect();
        assert_eq!(ids(&report(&text)), ids(&report_without_scan(&text)), "{sample}");
    }
}

#[test]
fn a_message_between_rows_of_data_is_found() {
    let message = "NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off.\n";
    let dump = "40: 00 1f 00 00 00 00 00 00 10 b4 02 00 e0 8d 64 00\n";
    assert_eq!(message.len(), dump.len());
    assert_eq!(ids(&report(&[&dump.repeat(9), message, &dump.repeat(9)].concat())), ["gpu.fell-off-bus"]);
}

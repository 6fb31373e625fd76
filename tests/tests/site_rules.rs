//! Rules that a site wrote for release 0.1.0 keep working, whatever becomes of the built-in ones.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use whyfail_tests::{Scratch, outcome, root, whyfail};

/// Copies of the release's richest rules, and one rule that has every key of the language.
const RICH_RULES: &str = "tests/fixtures/site-rules-1";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Vocabulary {
    phrases: Vec<String>,
    true_conditions: Vec<String>,
    /// A template, a line that it matches, and a condition on what it captured.
    templates: Vec<[String; 3]>,
    facts: BTreeMap<String, Vec<String>>,
    tables: BTreeMap<String, Vec<String>>,
}

fn vocabulary() -> Vocabulary {
    toml::from_str(&fs::read_to_string(root().join("tests/fixtures/site-vocabulary-1.toml")).unwrap()).unwrap()
}

/// The JSON report with these site rules, which must compile.
#[track_caller]
fn report(rules: &Path, input: &str) -> Value {
    let (status, report, errors) = outcome(whyfail().args(["--format", "json", "--rules"]).arg(rules), input);
    assert!(status < 2 && errors.is_empty(), "a site's rules no longer compile:\n{errors}");
    serde_json::from_str(&report).unwrap()
}

fn ids(findings: &Value) -> Vec<&str> {
    findings.as_array().unwrap().iter().map(|finding| finding["id"].as_str().unwrap()).collect()
}

/// Writes the notice `site.NAME`, whose one match has these keys.
fn write_rule(scratch: &Scratch, name: &str, keys: &str) {
    let head = "kind = 'notice'\nname.en = 'a name'\ntitle.en = 'a title'\ncause.en = 'A cause.'";
    scratch.write(&format!("site/{}/rule.toml", name.to_lowercase()), format!("{head}\n[[match]]\n{keys}\n"));
}

/// A condition that names each field.
fn naming(fields: &[String], prefix: &str) -> String {
    fields.iter().map(|field| format!("known({prefix}{field}) and ")).collect::<String>() + "true"
}

#[test]
fn every_released_fact_table_and_phrase_can_still_be_named() {
    let (vocabulary, scratch) = (vocabulary(), Scratch::default());
    for (kind, fields) in &vocabulary.facts {
        write_rule(&scratch, &format!("fact-{kind}"), &format!("fact = '{kind}'\nwhere = '{}'", naming(fields, "")));
    }
    for (table, columns) in &vocabulary.tables {
        let query = format!("with.row = {{ table = '{table}', where = '{}' }}", naming(columns, "it."));
        write_rule(&scratch, &format!("table-{table}"), &format!("lines = ['ask table {table}']\n{query}"));
    }
    for phrase in &vocabulary.phrases {
        write_rule(&scratch, &format!("phrase-{phrase}"), &format!("lines = ['say the phrase {{@{phrase}}}']"));
    }
    let report = report(scratch.path(), "say the phrase 12 GiB\n");
    assert!(ids(&report["notices"]).contains(&"site.phrase-size"), "{report}");
}

#[test]
fn a_name_that_does_not_exist_would_be_noticed() {
    for keys in [
        "fact = 'NoSuchKind'",
        "fact = 'Xid'\nwhere = 'known(no_such_field)'",
        "fact = 'Xid'\nwith.row = { table = 'no-such-table' }",
        "fact = 'Xid'\nwith.row = { table = 'xid', where = 'known(it.no_such_column)' }",
        "lines = ['say the phrase {@no-such-phrase}']",
    ] {
        let scratch = Scratch::default();
        write_rule(&scratch, "mistaken", keys);
        let (status, _, errors) = outcome(whyfail().arg("--rules").arg(scratch.path()), "text\n");
        assert!(status == 2 && errors.to_lowercase().contains("such"), "{keys}: {errors}");
    }
}

#[test]
fn every_released_function_operator_and_template_keeps_its_meaning() {
    let vocabulary = vocabulary();
    let conditions = vocabulary.true_conditions.into_iter().map(|condition| ["on".into(), "on".into(), condition]);
    for [template, line, condition] in conditions.chain(vocabulary.templates) {
        let scratch = Scratch::default();
        write_rule(&scratch, "probe", &format!("lines = ['probe says {template}']\nwhere = '{condition}'"));
        let report = report(scratch.path(), &format!("probe says {line}\n"));
        assert!(ids(&report["notices"]).contains(&"site.probe"), "`{condition}` is not true of `{template}`");
    }
}

#[test]
fn a_file_of_facts_may_have_a_name_that_a_later_release_uses_too() {
    let scratch = Scratch::default();
    let fact = "[[fact]]\nkind = 'SiteQueue'\nlines = ['the queue {name:word} is closed']\nexamples = ['the queue a is closed']";
    scratch.write("facts/rocm.toml", fact);
    let (status, printed, errors) = outcome(whyfail().args(["rules", "test"]).arg(scratch.path()), "");
    assert_eq!((status, printed.as_str()), (0, "1 passed, 0 failed\n"), "{errors}");
}

#[test]
fn a_table_may_have_a_name_that_a_later_release_uses_too() {
    let scratch = Scratch::default();
    scratch.write("tables/questions.tsv", "queue\towner\nshort\tphysics\n");
    let query = "with.row = { table = 'questions', where = 'it.queue == name' }";
    write_rule(&scratch, "queue", &format!("lines = ['the queue {{name:word}} is closed']\n{query}"));
    assert_eq!(ids(&report(scratch.path(), "the queue short is closed\n")["notices"]), ["site.queue"]);

    // The built-in table still says what to ask for.
    let next = &report(scratch.path(), "[    0.000000] Command line: root=/dev/sda1 ro quiet\n")["next"];
    assert_eq!(next.as_array().unwrap().len(), 1, "{next}");
    assert_eq!(next[0]["command"], "whyfail run -- COMMAND");
}

#[test]
fn the_rich_rules_pass_their_samples() {
    let (status, printed, errors) = outcome(whyfail().args(["rules", "test", RICH_RULES]).current_dir(root()), "");
    assert!(status == 0 && printed.ends_with(" passed, 0 failed\n"), "{printed}{errors}");
}

#[test]
fn the_rich_rules_diagnose_the_examples_in_place_of_the_built_in_ones() {
    for (example, id, title) in [
        ("glibc", "site.loader-glibc-too-old", "needs glibc 2."),
        ("nvlink", "site.fabric-access-link-failure", "NVLink"),
    ] {
        let input = fs::read_to_string(root().join(format!("examples/{example}.log"))).unwrap();
        let report = report(&root().join(RICH_RULES), &input);
        assert_eq!(ids(&report["findings"]).first(), Some(&id));
        assert!(report["findings"][0]["title"].as_str().unwrap().contains(title), "{report}");
    }
}

#[test]
fn a_sample_can_check_the_chinese_finding() {
    let scratch = Scratch::default();
    let rule = fs::read_to_string(root().join(RICH_RULES).join("site/solver-stopped/rule.toml")).unwrap();
    scratch.write("site/stopped/rule.toml", rule.replace("cause.en", "title.zh = '求解器提前停止'\ncause.en"));
    for (says, wanted_status) in [("提前停止", 0), ("stopped early", 1)] {
        let sample = format!("[[sample]]\ntext = 'the solver stopped early'\nsays-zh = ['{says}']");
        scratch.write("site/stopped/samples.toml", format!("{sample}\n[[near-miss]]\ntext = 'the solver finished'"));
        let (status, printed, errors) = outcome(whyfail().args(["rules", "test"]).arg(scratch.path()), "");
        assert_eq!(status, wanted_status, "{printed}{errors}");
    }
}

#[test]
fn a_rule_can_ask_for_any_frame_of_a_crash() {
    let scratch = Scratch::default();
    write_rule(&scratch, "frame", "fact = 'StackFrame'\nwhere = 'base(library) == \"libacme.so.2\" and depth == 2'");
    let crash = "Program received signal SIGSEGV, Segmentation fault.\n#0  0x7f1c2a841931 in inflate () from /lib/libz.so.1\n\
                 #1  0x7f1c2a851000 in png_read_row () from /lib/libpng16.so.16\n\
                 #2  0x7f1c2a861000 in acme::load(char const*) () from /opt/acme/libacme.so.2\n";
    assert_eq!(ids(&report(scratch.path(), crash)["notices"]), ["site.frame"]);
    assert_eq!(ids(&report(scratch.path(), &crash.replace("libacme", "libother"))["notices"]), [""; 0]);
}

#[test]
fn a_rule_can_ask_for_the_version_of_any_package_in_any_spelling() {
    let scratch = Scratch::default();
    write_rule(&scratch, "old", "fact = 'Package'\nwhere = 'name == \"acme-mesh\" and version < 2.0'");
    for listing in [
        "Package    Version\n---------- -------\nAcme_Mesh  1.4.2\n",
        "acme-mesh==1.4.2\n",
        "Name: Acme-Mesh\nVersion: 1.4.2\n",
        "the install holds release 1.4.2 of Acme_Mesh\n",
    ] {
        assert_eq!(ids(&report(scratch.path(), listing)["notices"]), ["site.old"], "{listing}");
        assert_eq!(ids(&report(scratch.path(), &listing.replace("1.4", "2.4"))["notices"]), [""; 0], "{listing}");
    }
}

#[test]
fn a_sample_that_fails_names_the_match_and_the_condition() {
    for (keys, reason) in [
        ("lines = ['the solver gave up']", "match 1: no line fits its `lines`"),
        ("fact = 'Xid'", "match 1: the text yields no `Xid`"),
        (
            "name = 'late'\nlines = ['stopped at step {step:int}']\nwhere = 'step > 1 and step > 90'",
            "match `late`: at line 1, `step > 90` is not true: `step` is 7",
        ),
        (
            "lines = ['stopped at step']\nwith.system = { fact = 'Glibc', where = 'it.version < 2.28' }",
            "`with.system` finds no `Glibc` where `it.version < 2.28`",
        ),
        (
            "lines = ['{word=the solver} stopped', '{word=at step} 7']\nwhere = 'word == \"at step\"'\nwith.libc = { fact = 'Glibc' }",
            "`with.libc` finds no `Glibc`",
        ),
        ("lines = ['stopped at step']\nunless = [{ lines = ['the solver'] }]", "an `unless` finds a line"),
    ] {
        let scratch = Scratch::default();
        write_rule(&scratch, "stopped", keys);
        let samples = "[[sample]]\ntext = 'the solver stopped at step 7'\n[[near-miss]]\ntext = 'it finished'";
        scratch.write("site/stopped/samples.toml", samples);
        let (status, printed, errors) = outcome(whyfail().args(["rules", "test"]).arg(scratch.path()), "");
        assert!(status == 1 && format!("{printed}{errors}").contains(reason), "{printed}{errors}");
    }
}

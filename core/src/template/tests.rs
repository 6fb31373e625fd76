use super::*;

/// The captures of each match, as `name=value`.
fn matches(template: &str, text: &str) -> Vec<String> {
    let template = Template::parse(template, &[]).unwrap();
    let show = |captures: &[(&str, crate::Value)]| {
        captures.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>()
    };
    template
        .find_all(&Subject::new(text.into()), &[], &mut Vec::new())
        .iter()
        .map(|found| show(&found.captures).join(" "))
        .collect()
}

const VERSION: &str = "{lib:lib}: version `{tag:word}' not found{ (required by {by:path})|}";

#[test]
fn captures_are_typed_and_groups_optional() {
    assert_eq!(
        matches(VERSION, "x: /l/libc.so.6: version `G_2.3' not found (required by ./a)"),
        ["lib=/l/libc.so.6 tag=G_2.3 by=./a"]
    );
    assert_eq!(matches(VERSION, "libc.so.6: version `G_2.3' not found."), ["lib=libc.so.6 tag=G_2.3"]);
    assert_eq!(matches("at {at:hex} on {pci:pci}", "at 0x10 on 00000000:3B:00.0"), ["at=16 pci=0000:3b:00.0"]);
    assert_eq!(matches("instance of '{what:text}'", "instance of 'std::pair<a, b>' x"), ["what=std::pair<a, b>"]);
}

#[test]
fn case_quotes_spacing_and_wraps_make_no_difference() {
    for text in [
        "libc.so.6 : VERSION G_2.3\" not  found",
        "libc.so.6: vers\nion 'G_2.3' not\nNVRM: found",
        "报错libc.so.6:version `G_2.3' not found怎么办",
    ] {
        assert_eq!(matches(VERSION, text), ["lib=libc.so.6 tag=G_2.3"], "{text}");
    }
}

#[test]
fn a_wrapped_path_is_put_together() {
    let text = format!("{} /opt/app/libs\ntdc++.so.6: version `X' not found", "ImportError:".repeat(5));
    assert_eq!(matches(VERSION, &text), ["lib=/opt/app/libstdc++.so.6 tag=X"]);
}

#[test]
fn words_stay_whole() {
    for text in ["OutOfMemory", "timeout of memory", "out of memoryless", "out of mem ory"] {
        assert_eq!(matches("out of memory", text).len(), 0, "{text}");
    }
    assert_eq!(matches("Bus error", "loading modelBus error").len(), 1);
}

#[test]
fn gaps_and_line_marks_keep_to_their_lines() {
    assert_eq!(matches("first{*}second", "first a\nb second").len(), 0);
    assert_eq!(matches("first{**}second", "first a\nb second").len(), 1);
    assert_eq!(matches("{^}Killed{$}", "Killed\nnext").len(), 1);
    assert_eq!(matches("{^}Killed{$}", "Killed old server").len(), 0);
    assert_eq!(matches("{^}Killed{$}", "job Killed").len(), 0);
}

#[test]
fn a_line_may_hold_several_matches() {
    assert_eq!(matches("{lib:lib} not found", "a.so.1 not found b.so not found"), ["lib=a.so.1", "lib=b.so"]);
}

#[test]
fn anchors_span_neighbouring_groups() {
    let anchors = |source| Template::parse(source, &[]).unwrap().anchors(&[]);
    assert_eq!(anchors("{no|bad} GPU {n:word}").unwrap().sought, b"badgpu nogpu");
    let frame = anchors("python{:version}/{*}/importlib/").unwrap();
    assert_eq!(
        (frame.sought, frame.required, frame.opens_match),
        (b"python0".into(), vec![b"/importlib/".into()], true)
    );
    assert_eq!(anchors("bad address {{:hex}|(nil)}").unwrap().required, [b""; 0]);
    assert!(anchors("GPU {n:int}{**}is lost for good").is_err());
}

#[test]
fn a_probe_rules_a_line_out_only_if_no_prefix_or_next_line_could_help() {
    let probe = |line| Template::parse("{^}Python {v:version} is too old", &[]).unwrap().probe(line, false, &[]);
    for line in ["/opt/python3.8 is too old", "Python 3.8 is fine", "x-Python 3.8 is too old"] {
        assert_eq!(probe(line), Probe::NoMatch(Vec::new()), "{line}");
    }
    for line in ["[rank0]: Python 3.8 is too old", "Python 3.8 is", "Pyt"] {
        assert_eq!(probe(line), Probe::Unsure, "{line}");
    }
}

#[test]
fn a_program_may_have_any_letters_in_its_name() {
    for (line, program) in [("./größe: error", "./größe"), ("./目录/求解: error", "./目录/求解")] {
        assert_eq!(matches("{program:path}: error", line), [format!("program={program}")]);
    }
    assert_eq!(matches("ran {program:path}", "ran ./app报错: error"), ["program=./app"]);
}

#[test]
fn many_starts_that_lead_nowhere_do_not_hide_a_later_match() {
    let path = "/opt/a-b.c".repeat(60);
    let text = format!("{path}: no such file; {path}/x: bad magic");
    assert_eq!(matches("{file:path}: bad magic", &text), [format!("file={path}/x")]);
}

#[test]
fn a_group_leaves_out_an_opening_quotation_mark() {
    assert_eq!(matches("failed{*}{why=bad state|timeout}", "failed: 'bad state - see the log'"), ["why=bad state"]);
}

#[test]
fn the_zero_of_a_hexadecimal_prefix_is_significant() {
    let mut significant_spans = Vec::new();
    Template::parse("error {:hex},", &[]).unwrap().find_all(
        &Subject::new("error 0x60,".into()),
        &[],
        &mut significant_spans,
    );
    assert!(significant_spans.contains(&(6..7)));
}

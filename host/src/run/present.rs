//! Fits what a run recorded to a reader who has only the terminal, and not the bundle.

use whyfail_core::{Report, function_name};

use crate::evidence;

/// Enough to see where it crashed; a bundle has the whole backtrace.
const FRAMES_SHOWN: usize = 6;
const NAME_CHARS: usize = 80;

/// A crash from [`Run::first_crash`](super::Run::first_crash), with the frames that say where it happened.
pub fn short_crash(crash: &str) -> String {
    let (frames, others): (Vec<&str>, Vec<&str>) = crash.lines().partition(|line| line.starts_with("  #"));
    // An abort passes through the same few functions of the runtimes every time.
    let is_runtime =
        |frame: &str| ["/libc.so", "/libc-", "/libstdc++.so", "/ld-musl"].iter().any(|it| frame.contains(it));
    let first = frames.iter().position(|frame| !is_runtime(frame)).unwrap_or(0).saturating_sub(1);
    let shown =
        frames.iter().skip(first).take(FRAMES_SHOWN).map(|frame| short_frame(frame).unwrap_or(frame.to_string()));
    others.into_iter().map(str::to_owned).chain(shown).map(|line| line + "\n").collect()
}

/// `#2 0x7f10 in _ZN4mesh4loadEv (/opt/libmesh.so+0x11)` becomes `#2 mesh::load (libmesh.so+0x11)`.
fn short_frame(frame: &str) -> Option<String> {
    let words: Vec<&str> = frame.split_whitespace().collect();
    let place = words.last()?.rsplit_once('/')?.1;
    let mut function = if let [_, _, "in", symbol, _] = words[..] { function_name(symbol) } else { "??".into() };
    if let Some((end, _)) = function.char_indices().nth(NAME_CHARS) {
        function.replace_range(end.., "…");
    }
    Some(format!("  {} {function} ({place}", words[0]))
}

/// Makes each line of evidence point into its section of `bundle`, such as `what app printed`, counted from there.
pub fn name_sections(report: &mut Report, bundle: &str) {
    let headings: Vec<(u64, &str)> = (1..)
        .zip(bundle.lines())
        .filter_map(|(at, line)| Some((at, line.strip_prefix("=== ")?.split_once(": ")?.1)))
        .collect();
    let lines = report.findings.iter_mut().chain(&mut report.notices).flat_map(evidence::lines_mut);
    for line in lines.chain(report.ending.iter_mut().flat_map(|ending| &mut ending.evidence)) {
        if let Some((at, source)) = headings.iter().rfind(|(at, _)| *at < line.line) {
            (line.source, line.line) = (source.to_string(), line.line - at);
        }
    }
    for limit in &mut report.limits {
        if let Some((at, source)) = headings.iter().rfind(|(at, _)| *at <= limit.line) {
            (limit.source, limit.line) = (source.to_string(), (limit.line - at).max(1));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crash_starts_at_the_call_of_abort_and_is_demangled() {
        let crash = "process 7 (app) was ended by SIGABRT\n  #0 0x7f10 (/lib/libc.so.6+0x8a)\n  #1 0x7f20 in abort (/lib/libc.so.6+0x26)\n  \
                     #2 0x7f30 in _ZN4mesh4loadEv (/opt/libmesh.so+0x11)\n  #3 0x10 in ?? ()\n";
        let short = "process 7 (app) was ended by SIGABRT\n  #1 abort (libc.so.6+0x26)\n  #2 mesh::load (libmesh.so+0x11)\n  #3 0x10 in ?? ()\n";
        assert_eq!(short_crash(crash), short);
    }
}

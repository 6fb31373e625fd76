//! Adds what binaries say of a log's addresses to the facts, as if a debugger had printed it there.
//!
//! Each binary's answers also become a text, which evidence quotes and the rules read.

use std::collections::HashMap;

use super::address::{Address, Answer, Difference, Location, Position};
use crate::analysis::Analysis;
use crate::facts::address::{BuildId, CodeAddress};
use crate::facts::cpu::Instruction;
use crate::facts::crash::{CrashSite, StackFrame};
use crate::facts::{Fact, Facts, Kind, Place};
use crate::library::base;
use crate::parse::{decode_instruction, marked_bytes};
use crate::symbol::function_name;
use crate::text::{is_printable, read_line};
use crate::verbatim::quoted;

/// systemd lists a process's files at most this far from its backtrace.
const MODULE_LINES: u64 = 1000;
/// The kernel prints `Code:` at most this far below its report.
const CODE_LINES: u64 = 2;
/// Of a name or a path that a binary holds, this many characters are kept.
const MAX_NAME_CHARS: usize = 1000;

/// What is added to the frames on one line: the function, the source line, and the line that shows them.
type Naming = (Option<String>, Option<String>, Place);

impl Analysis<'_> {
    /// Asks `look_up` about each address of code in the inputs, and adds the answers. It gives the name of the binary
    /// that answers, which evidence then quotes like an input, or nothing if no binary is meant. Call this after the
    /// last input.
    pub fn locate(&mut self, mut look_up: impl FnMut(&Address) -> Option<(String, Answer)>) {
        self.settle();
        self.diagnosis.facts.sort();
        let mut answers: Vec<(String, Vec<_>)> = Vec::new();
        for (address, logged) in self.diagnosis.facts.of() {
            let address = question(address, &logged.place, &self.diagnosis.facts);
            let Some((binary, answer)) = look_up(&address) else { continue };
            match answers.iter_mut().find(|(known, _)| *known == binary) {
                Some((_, earlier)) => earlier.push((address, answer, logged.clone())),
                None => answers.push((binary, vec![(address, answer, logged.clone())])),
            }
        }
        let (mut namings, mut found) = (HashMap::new(), Vec::new());
        for (binary, mut answers) in answers {
            // One address that does not fit discredits the others of its input, which may fit by chance.
            let misfits = answers.iter().filter(|(_, answer, _)| matches!(answer, Answer::OtherBuild(_)));
            let doubted: Vec<usize> = misfits.map(|(.., logged)| logged.place.source).collect();
            answers.retain(|(_, answer, logged)| match answer {
                Answer::Found(location) => location.is_same_build || !doubted.contains(&logged.place.source),
                Answer::OtherBuild(_) => true,
            });
            self.begin(&binary);
            let mut lines = HashMap::new();
            for (address, answer, logged) in answers {
                let shown = self.show(account(&address, &answer), &mut lines);
                let (Answer::Found(location), Some(shown)) = (answer, shown) else { continue };
                let at_address = |fact: Fact| Fact { count: logged.count, support: vec![shown.clone()], ..fact };
                // The kernel's own `Code:` line has given the instruction already.
                let instruction = instruction(&location).filter(|_| address.bytes.is_empty());
                found.extend(instruction.map(|it| at_address(Fact::new(it, logged.place.clone()))));
                let function = location.function.map(|name| plain(&function_name(&name)));
                let source = location.source.as_deref().map(plain);
                if is_frame(&address) {
                    namings.insert(logged.place.line_key(), (function, source, shown));
                } else {
                    let site = CrashSite { function, source, library: Some(address.file), callee: None };
                    found.push(at_address(Fact::new(site, logged.place.clone())));
                }
            }
        }
        self.settle();
        name_frames(&mut self.diagnosis.facts, &namings);
        found.into_iter().for_each(|fact| self.diagnosis.add(fact));
    }

    /// Adds a line to the current input, unless it is among the `lines` that were added before, and returns its place.
    fn show(&mut self, text: String, lines: &mut HashMap<String, u64>) -> Option<Place> {
        let next = lines.len() as u64 + 1;
        let number = *lines.entry(text.clone()).or_insert(next);
        if number == next {
            self.feed(format!("{text}\n").as_bytes());
        }
        let line = read_line(text.as_bytes(), number, 0).into_iter().next()?;
        Some(Place::new(self.diagnosis.sources.len() - 1, &line, 0..line.text.len()))
    }
}

fn is_frame(address: &Address) -> bool {
    !matches!(address.position, Position::InMapping { .. })
}

fn instruction(location: &Location) -> Option<Instruction> {
    decode_instruction(&location.bytes, location.is_arm)
}

/// The address, with what the lines around it say of the build.
fn question(address: CodeAddress, place: &Place, facts: &Facts) -> Address {
    let mut address = Address::new(address);
    let distance = |fact: &Fact| fact.place.quote.line.abs_diff(place.quote.line);
    let near = |kind: &str, lines: u64| {
        let all = facts.named(kind);
        let first = (place.source, place.quote.line.saturating_sub(lines));
        let from_first = &all[all.partition_point(|fact| (fact.place.source, fact.place.quote.line) < first)..];
        from_first.iter().take_while(move |fact| fact.place.source == place.source && distance(fact) <= lines)
    };
    let ids = near(BuildId::NAME, MODULE_LINES).filter_map(|fact| Some((fact.as_kind::<BuildId>()?, fact)));
    let listed = ids.filter(|(it, _)| base(&it.file) == base(&address.file)).min_by_key(|(_, fact)| distance(fact));
    address.build_id = address.build_id.or(listed.map(|(it, _)| it.id)).map(|id| id.to_ascii_lowercase());
    if !is_frame(&address) {
        let is_below = |fact: &&Fact| fact.place.position() > place.position();
        let next_report = near(CodeAddress::NAME, CODE_LINES).find(is_below);
        let dump = near(Instruction::NAME, CODE_LINES).find(is_below);
        let dump = dump.filter(|dump| next_report.is_none_or(|next| next.place.position() > dump.place.position()));
        address.bytes = dump.and_then(|dump| marked_bytes(dump.place.message())).unwrap_or_default();
    }
    address
}

/// The line that `rules/facts/addresses.toml` or the notice `other-build` reads.
fn account(address: &Address, answer: &Answer) -> String {
    let difference = match (answer, &address.position) {
        (Answer::Found(location), _) => {
            let code = match instruction(location) {
                Some(instruction) => format!("the instruction {}", instruction.mnemonic),
                None => if address.is_stop { "the code" } else { "a call" }.into(),
            };
            let function = location.function.as_deref().map(|name| format!(" in {}", quoted(plain(name))));
            let source = location.source.as_deref().and_then(|source| source.rsplit_once(':'));
            let source = source.map(|(file, line)| format!(" at {}:{}", quoted(plain(file)), quoted(line)));
            let place: String = function.into_iter().chain(source).collect();
            return format!("whyfail read at {:#x} {code}{place}", location.address);
        }
        (Answer::OtherBuild(Difference::BuildId(id)), _) => {
            format!("its build id is {}, not {}", quoted(id), quoted(address.build_id.as_deref().unwrap_or_default()))
        }
        (Answer::OtherBuild(Difference::Size(own)), Position::InMapping { size, .. }) => {
            format!("its code takes {own:#x} bytes, not {size:#x}")
        }
        (Answer::OtherBuild(Difference::Bytes), _) => "its bytes are not the log's".into(),
        (Answer::OtherBuild(_), _) => "no instruction starts at the log's address".into(),
    };
    format!("whyfail takes this for another build of {}: {difference}", quoted(base(&address.file)))
}

/// A binary's names are input too.
fn plain(text: &str) -> String {
    text.chars().filter(|&c| is_printable(c) && c != '`').take(MAX_NAME_CHARS).collect()
}

/// Gives frames the function and the source line that their own line lacks.
fn name_frames(facts: &mut Facts, namings: &HashMap<(usize, u64, u32), Naming>) {
    for fact in facts.iter_mut().filter(|fact| fact.kind == CrashSite::NAME || fact.kind == StackFrame::NAME) {
        let Some((function, source, shown)) = namings.get(&fact.place.line_key()) else { continue };
        for (name, value) in [("function", function), ("source", source)] {
            if let Some(value) = value.clone().filter(|_| fact.field(name).is_none()) {
                fact.fields.push((name.into(), crate::Value::Text(value)));
            }
        }
        fact.support.push(shown.clone());
    }
}

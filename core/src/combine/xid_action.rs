//! Gives each Xid the action that NVIDIA's catalogue prescribes. For some codes that depends on the rest of the line.

use std::collections::{BTreeMap, HashMap};

use crate::facts::gpu::Xid;
use crate::facts::{Facts, Kind};
use crate::rule::Catalogue;

type Row<'a> = BTreeMap<&'a str, &'a str>;

/// An action and its follow-up.
type Verdict<'a> = (&'a str, Option<&'a str>);

const IGNORE: &str = "ignore";
/// If a step is needed, Xid 154 will name it.
const AWAIT_154: &str = "await-154";
const RESET: &str = "reset-gpu";

pub(crate) fn add_xid_actions(facts: &mut Facts, catalogue: &Catalogue) {
    if facts.named(Xid::NAME).is_empty() {
        return;
    }
    let [areas, actions, subcodes, bits, steps, fitnesses] =
        ["xid-areas", "xid-actions", "xid-subcodes", "xid-74-bits", "xid-154-steps", "xid-fitness"]
            .map(|name| catalogue.table(name));
    let by_code: HashMap<u32, &Row> = actions.iter().filter_map(|row| Some((number(row, "code")?, row))).collect();
    let areas: HashMap<u32, &str> =
        areas.iter().filter_map(|row| Some((number(row, "code")?, *row.get("area")?))).collect();
    facts.amend(|xid: Xid, _| {
        let detail = xid.detail.as_deref().unwrap_or_default();
        let found = by_code.get(&xid.code).and_then(|row| verdict(row)).map(|listed| match listed.0 {
            "by-subcode" => by_subcode(&subcodes, xid.code, detail),
            "by-register" => by_registers(&bits, detail),
            "by-step" => by_step(&steps, detail),
            _ => listed,
        });
        Xid {
            area: areas.get(&xid.code).map(ToString::to_string),
            action: found.map(|(action, _)| action.into()),
            follow_up: found.and_then(|(_, follow_up)| follow_up).map(String::from),
            fitness: Some(found.and_then(|found| fitness(&fitnesses, found)).unwrap_or("suspect").into()),
            ..xid
        }
    });
}

fn verdict<'a>(row: &Row<'a>) -> Option<Verdict<'a>> {
    Some((*row.get("action")?, row.get("follow_up").copied()))
}

fn fitness<'a>(table: &[Row<'a>], (action, follow_up): Verdict) -> Option<&'a str> {
    let mut of_action = table.iter().filter(|row| row.get("action").copied() == Some(action));
    let row = of_action.find(|row| row.get("follow_up").is_none_or(|&listed| Some(listed) == follow_up))?;
    row.get("fitness").copied()
}

fn number(row: &Row, column: &str) -> Option<u32> {
    let cell = row.get(column)?;
    hexadecimal(cell).or_else(|| cell.parse().ok())
}

fn hexadecimal(word: &str) -> Option<u32> {
    u32::from_str_radix(word.strip_prefix("0x")?, 16).ok()
}

/// The numbers in the last brackets.
fn registers(detail: &str) -> Vec<u32> {
    let list = detail.rsplit_once('(').unwrap_or_default().1;
    list.split([' ', ',', ')']).filter(|word| !word.is_empty()).map_while(hexadecimal).collect()
}

fn set_bits(word: u32) -> impl Iterator<Item = u32> {
    (0..u32::BITS).filter(move |bit| word & (1 << bit) != 0)
}

/// None if there is no verdict, or if one is missing.
fn most_severe<'a>(verdicts: impl Iterator<Item = Option<Verdict<'a>>>) -> Option<Verdict<'a>> {
    let severity = |(action, _): &Verdict| [IGNORE, AWAIT_154].iter().position(|mild| mild == action).unwrap_or(2);
    verdicts.collect::<Option<Vec<_>>>()?.into_iter().max_by_key(severity)
}

/// `RLW_RXPIPE Nonfatal XC0 i0 Link 13 (0x0409a0c2 0x00000008 ...`: the unit, and in brackets the interrupt and its status.
fn by_subcode<'a>(table: &[Row<'a>], code: u32, detail: &str) -> Verdict<'a> {
    let mut words = detail.split_whitespace();
    let unit = words.next().and_then(|unit| unit.split('/').next());
    let is_fatal = words.any(|word| word == "Fatal");
    let unlisted = (if is_fatal { RESET } else { AWAIT_154 }, None);
    let &[interrupt, status, ..] = registers(detail).as_slice() else { return unlisted };
    let of_status = |status: u32| {
        let key = [Some(code), Some((interrupt >> 20) & 0x3f), Some(status)];
        let mut of_unit = table.iter().filter(|row| row.get("unit").copied() == unit);
        let row = of_unit.find(|row| ["code", "subcode", "status"].map(|column| number(row, column)) == key)?;
        // The driver calls some errors fatal that usually are not.
        if is_fatal && row.get("fatal") == Some(&"no") { Some(unlisted) } else { verdict(row) }
    };
    of_status(status).or_else(|| most_severe(set_bits(status).map(|bit| of_status(1 << bit)))).unwrap_or(unlisted)
}

/// `NVLink: fatal error detected on link 14(0x0, 0x0, 0x10000, ...)`. A fatal error needs a reset unless all its bits are harmless.
fn by_registers<'a>(table: &[Row<'a>], detail: &str) -> Verdict<'a> {
    let bits = (1..).zip(registers(detail)).flat_map(|(register, word)| set_bits(word).map(move |bit| [register, bit]));
    let of_bit = |key: [u32; 2]| {
        verdict(table.iter().find(|row| ["register", "bit"].map(|column| number(row, column)) == key.map(Some))?)
    };
    let is_fatal = !detail.to_ascii_lowercase().replace('-', "").contains("nonfatal");
    // A line that was cut short may have lost the bit that matters.
    let found = most_severe(bits.map(of_bit)).filter(|_| detail.ends_with(')'));
    found.unwrap_or((if is_fatal { RESET } else { AWAIT_154 }, None))
}

/// `GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)`
fn by_step<'a>(table: &[Row<'a>], detail: &str) -> Verdict<'a> {
    let step = detail.rsplit_once(" to ").and_then(|(_, step)| hexadecimal(step.split([' ', '(']).next()?));
    match step {
        Some(step) => {
            table.iter().find(|row| number(row, "step") == Some(step)).and_then(verdict).unwrap_or((RESET, None))
        }
        // Monitors relay only the code, and do so also when the step goes back to none.
        None => ("unstated", None),
    }
}

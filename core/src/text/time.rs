//! Wall-clock stamps in the forms that logs use, and the time between two lines.

use jiff::SignedDuration;
use jiff::civil::{DateTime, datetime};
use nom::branch::alt;
use nom::bytes::complete::{tag, take_till1, take_while_m_n};
use nom::character::complete::{char, digit1, one_of, space0, space1};
use nom::combinator::{fail, map_opt, opt, value};
use nom::sequence::{preceded, terminated};
use nom::{IResult, Parser};

use serde::{Deserialize, Serialize};

use super::Origin;

const DAY: i64 = 86_400;

/// Stands in for a missing year. It is a leap year, so that 29 February exists.
const SOME_YEAR: i16 = 2000;

/// Stamps in different formats may be in different time zones.
const ZONE_DOUBT: i64 = 14 * 3600;

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Clock {
    Utc,
    /// A date with its year, in an unknown zone.
    Local,
    Syslog,
    Glog,
}

/// A wall-clock time, to the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    time: DateTime,
    clock: Clock,
}

impl Stamp {
    fn new(clock: Clock, (year, month, day): (i16, i8, i8), (hour, minute, second): (i8, i8, i8)) -> Option<Self> {
        Some(Self { time: DateTime::new(year, month, day, hour, minute, second.min(59), 0).ok()?, clock })
    }

    pub(super) fn from_epoch(seconds: i64) -> Option<Self> {
        Self { time: datetime(1970, 1, 1, 0, 0, 0, 0), clock: Clock::Utc }.shifted(seconds)
    }

    fn shifted(self, seconds: i64) -> Option<Self> {
        Some(Self { time: self.time.checked_add(SignedDuration::from_secs(seconds)).ok()?, ..self })
    }

    fn seconds_until(self, later: Self) -> Option<i64> {
        if [self, later].iter().all(|stamp| matches!(stamp.clock, Clock::Utc | Clock::Local)) {
            return Some(later.time.duration_since(self.time).as_secs());
        }
        // Without years, the nearer way round the calendar is the likelier one.
        let in_some_year = |stamp: Self| stamp.time.with().year(SOME_YEAR).build().ok();
        let seconds = in_some_year(later)?.duration_since(in_some_year(self)?).as_secs();
        Some((seconds + 183 * DAY).rem_euclid(366 * DAY) - 183 * DAY)
    }
}

impl std::fmt::Display for Stamp {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let time = self.time;
        if matches!(self.clock, Clock::Utc | Clock::Local) {
            write!(f, "{}-", time.year())?;
        }
        write!(
            f,
            "{:02}-{:02} {:02}:{:02}:{:02}",
            time.month(),
            time.day(),
            time.hour(),
            time.minute(),
            time.second()
        )?;
        f.write_str(if self.clock == Clock::Utc { " UTC" } else { "" })
    }
}

/// Seconds from one line to another, give or take `doubt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Elapsed {
    pub seconds: i64,
    pub doubt: i64,
}

/// The time between two lines, if they carry clocks that can be compared.
pub(crate) fn elapsed(from: &Origin, to: &Origin) -> Option<Elapsed> {
    // Stamps pair up from the outside in: a CI prefix on every line must not be compared with a log's own time.
    let by_wall = from.stamps.iter().zip(&to.stamps).next_back().and_then(|(from, to)| {
        let doubt = if from.clock == to.clock { 0 } else { ZONE_DOUBT };
        Some(Elapsed { seconds: from.seconds_until(*to)?, doubt })
    });
    let by_uptime =
        || Some(Elapsed { seconds: to.uptime?.checked_sub(from.uptime?)?, doubt: 0 }).filter(|_| from.host == to.host);
    by_wall.filter(|wall| wall.seconds != 0).or_else(by_uptime).or(by_wall)
}

/// Nearly every line has a time, so this works on bytes, which nom's parsers of text do not.
fn digits<T: TryFrom<u32>>(min: usize, max: usize) -> impl Fn(&str) -> IResult<&str, T> {
    move |input| {
        let digits = input.bytes().take(max).take_while(u8::is_ascii_digit);
        let (len, number) =
            digits.fold((0, 0), |(len, number), digit| (len + 1, number * 10 + u32::from(digit - b'0')));
        match T::try_from(number) {
            Ok(number) if len >= min => Ok((&input[len..], number)),
            _ => fail().parse(input),
        }
    }
}

fn time_of_day(input: &str) -> IResult<&str, (i8, i8, i8)> {
    let clock = (digits(1, 2), preceded(char(':'), digits(2, 2)), preceded(char(':'), digits(2, 2)));
    terminated(clock, opt((one_of(".,"), digit1))).parse(input)
}

fn zone_offset(input: &str) -> IResult<&str, i64> {
    let numeric = (one_of("+-"), digits::<i64>(2, 2), opt(char(':')), digits::<i64>(2, 2));
    let numeric =
        numeric.map(|(sign, hours, _, minutes)| (hours * 3600 + minutes * 60) * if sign == '-' { -1 } else { 1 });
    alt((value(0, alt((tag("Z"), tag(" UTC")))), numeric)).parse(input)
}

/// `2026-03-02T10:11:12.5+08:00`, `2026/03/02 10:11:12,500`
pub(super) fn iso(input: &str) -> IResult<&str, Stamp> {
    let date = (digits(4, 4), preceded(one_of("-/"), digits(2, 2)), preceded(one_of("-/"), digits(2, 2)));
    map_opt((date, one_of("T "), time_of_day, opt(zone_offset)), |(date, _, time, offset)| match offset {
        Some(0) => Stamp::new(Clock::Utc, date, time),
        Some(offset) => Stamp::new(Clock::Utc, date, time)?.shifted(-offset),
        None => Stamp::new(Clock::Local, date, time),
    })
    .parse(input)
}

/// `Mon 2026-03-02 10:11:12 CST`, as the journal prints it in any language.
pub(super) fn with_weekday(input: &str) -> IResult<&str, Stamp> {
    let weekday = (take_while_m_n(1, 4, char::is_alphabetic), opt(char('.')), char(' '));
    let zone = take_while_m_n(3, 5, |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || matches!(c, '+' | '-'));
    let (rest, stamp) = preceded(weekday, iso).parse(input)?;
    if stamp.clock == Clock::Utc { Ok((rest, stamp)) } else { value(stamp, (char(' '), zone)).parse(rest) }
}

/// A month's name. One in a language that is not known still marks a date, but gives no number.
pub(super) fn month(input: &str) -> IResult<&str, Option<i8>> {
    let numbered = terminated(digits(1, 2), one_of("月월")).map(Some);
    let named = terminated(take_while_m_n(3, 5, char::is_alphabetic), opt(char('.')));
    let number =
        |name: &str| (1..).zip(MONTHS).find_map(|(number, month)| month.eq_ignore_ascii_case(name).then_some(number));
    alt((numbered, named.map(number))).parse(input)
}

/// `Mar  2 10:11:12`, with Fabric Manager's year before the time or not.
pub(super) fn syslog(input: &str) -> IResult<&str, Option<Stamp>> {
    (month, space1, digits(1, 2), space1, opt(terminated(digits(4, 4), space1)), time_of_day)
        .map(|(month, _, day, _, year, time)| {
            Stamp::new(year.map_or(Clock::Syslog, |_| Clock::Local), (year.unwrap_or(SOME_YEAR), month?, day), time)
        })
        .parse(input)
}

/// `Mon Mar  2 10:11:12 2026`, as `dmesg -T` prints.
pub(super) fn ctime(input: &str) -> IResult<&str, Option<Stamp>> {
    (
        take_till1(|c| c == ' ' || c == ']'),
        space1,
        month,
        space0,
        digits(1, 2),
        space1,
        time_of_day,
        space1,
        digits(4, 4),
    )
        .map(|(_, _, month, _, day, _, time, _, year)| Stamp::new(Clock::Local, (year, month?, day), time))
        .parse(input)
}

pub(crate) fn ctime_stamp(text: &str) -> Option<Stamp> {
    ctime(text).ok()?.1
}

/// `E0302 10:11:12.5`, which PyTorch prints without the month's leading zero.
pub(super) fn glog(input: &str) -> IResult<&str, Stamp> {
    map_opt((one_of("IWEF"), digits::<i16>(3, 4), char(' '), time_of_day), |(_, date, _, time)| {
        Stamp::new(Clock::Glog, (SOME_YEAR, (date / 100) as i8, (date % 100) as i8), time)
    })
    .parse(input)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::read_line;

    fn between(from: &str, to: &str) -> Option<(i64, i64)> {
        let origin = |line: &str| read_line(line.as_bytes(), 1, 0).remove(0).origin;
        elapsed(&origin(from), &origin(to)).map(|gap| (gap.seconds, gap.doubt))
    }

    #[test]
    fn zones_and_missing_years_are_allowed_for() {
        assert_eq!(between("2026-03-02T18:00:00+08:00 a", "2026-03-02T10:00:05Z b"), Some((5, 0)));
        assert_eq!(between("Dec 31 23:59:50 h kernel: a", "Jan  1 00:00:10 h kernel: b"), Some((20, 0)));
        assert_eq!(between("3月 02 10:00:00 h kernel: a", "[E302 10:10:00.1 x.cpp:1] b"), Some((600, ZONE_DOUBT)));
    }

    #[test]
    fn uptime_compares_only_with_uptime() {
        assert_eq!(between("[   10.000000] a", "Mar  2 10:00:00 h app[1]: b"), None);
        assert_eq!(between("[   10.000000] a", "[   70.500000] b"), Some((60, 0)));
    }
}

//! `DATE_FORMAT`, in English, and the numbering of weeks.

use std::io::Write;

use reckon_error::Result;
use reckon_types::{Collation, DateTime, is_leap_year};

use super::Registry;
use crate::Function;
use crate::function::Call;

pub(super) fn register(registry: &mut Registry) {
    registry.add(
        Function::strict("DATE_FORMAT", date_format)
            .prepare(|site| {
                site.convert(1, |format| format.into_text(Collation::DEFAULT));
                Ok(())
            })
            .returns(|site| site.text(site.chars(1).div_ceil(2) * LONGEST_FIELD as u64)),
    );
}

/// What `%r` writes.
const LONGEST_FIELD: usize = "12:00:00 AM".len();

const DAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
];

fn date_format(call: &Call, moment: DateTime, format: &[u8]) -> Result<Option<Vec<u8>>> {
    let longest = format.len() + memchr::memchr_iter(b'%', format).count() * (LONGEST_FIELD - 2);
    let mut is_complete = !format.is_empty();
    let text = call.build_string(longest, |out| {
        let mut bytes = format.iter().copied();
        while let Some(byte) = bytes.next() {
            match (byte == b'%').then(|| bytes.next()).flatten() {
                Some(specifier) => is_complete &= write_field(moment, specifier, out).is_some(),
                None => out.push(byte),
            }
        }
    })?;
    Ok(text.filter(|_| is_complete))
}

/// `None` if a date with zeros in it lacks the field.
fn write_field(at: DateTime, specifier: u8, out: &mut Vec<u8>) -> Option<()> {
    let month_name = || MONTHS.get(at.month().checked_sub(1)? as usize);
    let weekday = || (at.month() > 0 || at.year() > 0).then(|| at.weekday());
    let (hour, minute, second) = (at.hour(), at.minute(), at.second());
    let (clock_hour, half) = ((hour + 11) % 12 + 1, if hour < 12 { "AM" } else { "PM" });
    let written = match specifier {
        b'a' => write!(out, "{:.3}", DAYS[weekday()? as usize]),
        b'b' => write!(out, "{:.3}", month_name()?),
        b'c' => write!(out, "{}", at.month()),
        b'D' => write!(out, "{}{}", at.day(), ordinal_suffix(at.day())),
        b'd' => write!(out, "{:02}", at.day()),
        b'e' => write!(out, "{}", at.day()),
        b'f' => write!(out, "{:06}", at.microsecond()),
        b'H' => write!(out, "{hour:02}"),
        b'h' | b'I' => write!(out, "{clock_hour:02}"),
        b'i' => write!(out, "{minute:02}"),
        b'j' => write!(out, "{:03}", at.day_of_year()),
        b'k' => write!(out, "{hour}"),
        b'l' => write!(out, "{clock_hour}"),
        b'M' => write!(out, "{}", month_name()?),
        b'm' => write!(out, "{:02}", at.month()),
        b'p' => write!(out, "{half}"),
        b'r' => write!(out, "{clock_hour:02}:{minute:02}:{second:02} {half}"),
        b'S' | b's' => write!(out, "{second:02}"),
        b'T' => write!(out, "{hour:02}:{minute:02}:{second:02}"),
        b'U' => write!(out, "{:02}", week_of_year(at, Weekday::Sunday)),
        b'u' => write!(out, "{:02}", week_of_year(at, Weekday::Monday)),
        b'V' => write!(out, "{:02}", year_and_week(at, Weekday::Sunday).1),
        b'v' => write!(out, "{:02}", year_and_week(at, Weekday::Monday).1),
        b'W' => write!(out, "{}", DAYS[weekday()? as usize]),
        b'w' => write!(out, "{}", (weekday()? + 1) % 7),
        b'X' => write!(out, "{:04}", year_and_week(at, Weekday::Sunday).0),
        b'x' => write!(out, "{:04}", year_and_week(at, Weekday::Monday).0),
        b'Y' => write!(out, "{:04}", at.year()),
        b'y' => write!(out, "{:02}", at.year() % 100),
        other => out.write_all(&[other]),
    };
    written.ok()
}

fn ordinal_suffix(day: u32) -> &'static str {
    match day {
        1 | 21 | 31 => "st",
        2 | 22 => "nd",
        3 | 23 => "rd",
        _ => "th",
    }
}

/// The day on which a week begins. A week belongs to the year of its Sunday if it begins on one,
/// and otherwise, as in ISO 8601, to the year of its Thursday.
#[derive(Clone, Copy)]
pub(super) enum Weekday {
    Sunday,
    Monday,
}

/// The day of the year of the day that decides the year of this date's week. It may lie outside.
fn deciding_day(date: DateTime, start: Weekday) -> i64 {
    let (day, weekday) = (i64::from(date.day_of_year()), i64::from(date.weekday()));
    match start {
        Weekday::Sunday => day - (weekday + 1) % 7,
        Weekday::Monday => day - weekday + 3,
    }
}

/// From 0, for the days before the year's first week, to 53.
pub(super) fn week_of_year(date: DateTime, start: Weekday) -> u32 {
    ((deciding_day(date, start) + 6) / 7) as u32
}

/// The week counts from 1, and may be in the year before or after.
fn year_and_week(date: DateTime, start: Weekday) -> (u32, i64) {
    let days_in = |year| 365 + i64::from(is_leap_year(year));
    let (year, last_year) = (date.year(), date.year().saturating_sub(1));
    match deciding_day(date, start) {
        day @ ..=0 => (last_year, (day + days_in(last_year) + 6) / 7),
        day if day > days_in(year) => (year + 1, 1),
        day => (year, (day + 6) / 7),
    }
}

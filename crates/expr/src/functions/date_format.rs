//! `DATE_FORMAT` and `TIME_FORMAT`, in English.

use std::io::Write;

use reckon_error::Result;
use reckon_types::{Collation, DateTime, Time};

use super::Registry;
use super::weeks::WeekMode;
use crate::Function;
use crate::function::Call;

pub(super) fn register(registry: &mut Registry) {
    let of_date = |call: &Call, moment: DateTime, format: &[u8]| {
        fill(call, b"", format, |specifier, out| write_field(moment, moment.time(), specifier, out))
    };
    let of_time = |call: &Call, time: Time, format: &[u8]| {
        fill(call, if time.is_negative() { b"-" } else { b"" }, format, |specifier, out| {
            let needs_date = b"DjUuVvXx".contains(&specifier);
            write_field(DateTime::ZERO, time, specifier, out).filter(|()| !needs_date)
        })
    };
    for function in
        [Function::strict("DATE_FORMAT", of_date), Function::strict("TIME_FORMAT", of_time)]
    {
        registry.add(
            function
                .prepare(|site| {
                    site.convert(1, |format| format.into_text(Collation::DEFAULT));
                    Ok(())
                })
                .returns(|site| site.text(site.chars(1).div_ceil(2) * LONGEST_FIELD as u64)),
        );
    }
    registry.add(Function::strict("GET_FORMAT", standard_format).returns(|site| site.text(17)));
}

fn standard_format(kind: &[u8], standard: &[u8]) -> Option<String> {
    let (date, time, both) = match &standard.to_ascii_uppercase()[..] {
        b"USA" => ("%m.%d.%Y", "%h:%i:%s %p", "%Y-%m-%d %H.%i.%s"),
        b"JIS" | b"ISO" => ("%Y-%m-%d", "%H:%i:%s", "%Y-%m-%d %H:%i:%s"),
        b"EUR" => ("%d.%m.%Y", "%H.%i.%s", "%Y-%m-%d %H.%i.%s"),
        b"INTERNAL" => ("%Y%m%d", "%H%i%s", "%Y%m%d%H%i%s"),
        _ => return None,
    };
    Some(String::from(match kind {
        b"DATE" => date,
        b"TIME" => time,
        _ => both,
    }))
}

/// What `%r` writes.
const LONGEST_FIELD: usize = "12:00:00 AM".len();

pub(super) const DAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
#[rustfmt::skip]
pub(super) const MONTHS: [&str; 12] = [
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
];

pub(super) fn month_name(date: DateTime) -> Option<&'static str> {
    MONTHS.get(date.month().checked_sub(1)? as usize).copied()
}

/// NULL if the format is empty, or has a field that cannot be written.
fn fill(
    call: &Call,
    sign: &[u8],
    format: &[u8],
    write_field: impl Fn(u8, &mut Vec<u8>) -> Option<()>,
) -> Result<Option<Vec<u8>>> {
    let longest = format.len() + memchr::memchr_iter(b'%', format).count() * (LONGEST_FIELD - 2);
    let mut is_complete = !format.is_empty();
    let text = call.build_string(longest, |out| {
        out.extend_from_slice(sign);
        let mut bytes = call.cx.paced(format.iter().copied());
        while let Some(byte) = bytes.next() {
            match (byte == b'%').then(|| bytes.next()).flatten() {
                Some(specifier) => is_complete &= write_field(specifier, out).is_some(),
                None => out.push(byte),
            }
        }
    })?;
    Ok(text.filter(|_| is_complete))
}

/// `None` if a date with zeros in it lacks the field.
fn write_field(at: DateTime, time: Time, specifier: u8, out: &mut Vec<u8>) -> Option<()> {
    let weekday = || (at.month() > 0 || at.year() > 0).then(|| at.weekday());
    let hour = time.hour();
    let minute = time.minute();
    let second = time.second();
    let clock_hour = (hour + 11) % 12 + 1;
    let half = if hour % 24 < 12 { "AM" } else { "PM" };
    let written = match specifier {
        b'a' => write!(out, "{:.3}", DAYS[weekday()? as usize]),
        b'b' => write!(out, "{:.3}", month_name(at)?),
        b'c' => write!(out, "{}", at.month()),
        b'D' => write!(out, "{}{}", at.day(), ordinal_suffix(at.day())),
        b'd' => write!(out, "{:02}", at.day()),
        b'e' => write!(out, "{}", at.day()),
        b'f' => write!(out, "{:06}", time.microsecond()),
        b'H' => write!(out, "{hour:02}"),
        b'h' | b'I' => write!(out, "{clock_hour:02}"),
        b'i' => write!(out, "{minute:02}"),
        b'j' => write!(out, "{:03}", at.day_of_year()),
        b'k' => write!(out, "{hour}"),
        b'l' => write!(out, "{clock_hour}"),
        b'M' => write!(out, "{}", month_name(at)?),
        b'm' => write!(out, "{:02}", at.month()),
        b'p' => write!(out, "{half}"),
        b'r' => write!(out, "{clock_hour:02}:{minute:02}:{second:02} {half}"),
        b'S' | b's' => write!(out, "{second:02}"),
        b'T' => write!(out, "{hour:02}:{minute:02}:{second:02}"),
        b'U' => write!(out, "{:02}", WeekMode::SUNDAY.week(at)),
        b'u' => write!(out, "{:02}", WeekMode::MONDAY.week(at)),
        b'V' => write!(out, "{:02}", WeekMode::SUNDAY.year_and_week(at).1),
        b'v' => write!(out, "{:02}", WeekMode::MONDAY.year_and_week(at).1),
        b'W' => write!(out, "{}", DAYS[weekday()? as usize]),
        b'w' => write!(out, "{}", (weekday()? + 1) % 7),
        b'X' => write!(out, "{:04}", WeekMode::SUNDAY.year_and_week(at).0),
        b'x' => write!(out, "{:04}", WeekMode::MONDAY.year_and_week(at).0),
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

//! Dates and times as people write them. Whether the day exists is for the server to say.

use std::fmt;

use crate::numbers::is_digits;
use crate::options::DateOrder;

const MONTHS: &str =
    "january february march april may june july august september october november december";

#[derive(PartialEq)]
pub(crate) struct DateTime {
    date: [u32; 3],
    pub(crate) clock: Option<TimeOfDay>,
    /// From UTC, as `+01:00`. Empty if none was given.
    pub(crate) offset: String,
}

#[derive(PartialEq)]
pub(crate) struct TimeOfDay {
    parts: [u32; 3],
    /// Without zeros at its end.
    pub(crate) fraction: String,
}

impl DateTime {
    /// The year must have four digits.
    pub(crate) fn read(text: &str, order: DateOrder) -> Option<Self> {
        let Some(colon) = text.find(':') else {
            return Some(Self { date: date(text, order)?, clock: None, offset: String::new() });
        };
        let (day, time) = text.split_at(text[..colon].rfind([' ', 'T'])?);
        let time = &time[1..];
        let (time, offset) = match time.find(['+', '-']) {
            Some(sign) => (&time[..sign], offset(&time[sign..])?),
            None => match time.strip_suffix('Z').or(time.strip_suffix("UTC")) {
                Some(time) => (time, "+00:00".into()),
                None => (time, String::new()),
            },
        };
        Some(Self { date: date(day, order)?, clock: Some(TimeOfDay::read(time.trim())?), offset })
    }
}

fn date(text: &str, order: DateOrder) -> Option<[u32; 3]> {
    let parts = Vec::from_iter(text.split(['-', '/', '.', ' ', ',']).filter(|it| !it.is_empty()));
    let is_name = |part: &str| part.starts_with(char::is_alphabetic);
    let [year, month, day] = match parts[..] {
        [all] if all.len() == 8 && is_digits(all) => [&all[..4], &all[4..6], &all[6..]],
        [year, month, day] if year.len() == 4 && !is_name(year) => [year, month, day],
        [month, day, year] if is_name(month) => [year, month, day],
        [day, month, year] if is_name(month) || order == DateOrder::DayFirst => [year, month, day],
        [month, day, year] => [year, month, day],
        _ => return None,
    };
    let month = match month.to_lowercase() {
        name if name.len() >= 3 => {
            MONTHS.split(' ').position(|it| it.starts_with(&name))? as u32 + 1
        }
        digits => number(&digits)?,
    };
    let date = [number(year)?, month, number(day)?];
    (year.len() == 4 && date[1] <= 12 && date[2] <= 31).then_some(date)
}

/// `+1`, `+0100` or `+01:00`
fn offset(text: &str) -> Option<String> {
    let sign = &text[..1];
    let digits = text[1..].replace(':', "");
    let all = number(&digits)?;
    let (hours, minutes) = if digits.len() <= 2 { (all, 0) } else { (all / 100, all % 100) };
    Some(format!("{}{hours:02}:{minutes:02}", if all == 0 { "+" } else { sign }))
}

impl TimeOfDay {
    /// Two parts are hours and minutes.
    pub(crate) fn read(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let am = text.strip_suffix("am");
        let pm = text.strip_suffix("pm");
        let text = am.or(pm).unwrap_or(&text).trim();
        let (whole, fraction) = text.split_once(['.', ',']).unwrap_or((text, "0"));
        let mut parts = match whole.split(':').map(number).collect::<Option<Vec<_>>>()?[..] {
            [hour, minute] if whole == text => [hour, minute, 0],
            [hour, minute, second] => [hour, minute, second],
            _ => return None,
        };
        if am.or(pm).is_some() {
            let hour = Some(parts[0]).filter(|hour| (1..=12).contains(hour))?;
            parts[0] = hour % 12 + if pm.is_some() { 12 } else { 0 };
        }
        is_digits(fraction).then(|| Self { parts, fraction: fraction.trim_end_matches('0').into() })
    }

    pub(crate) fn is_midnight(&self) -> bool {
        self.parts == [0; 3] && self.fraction.is_empty()
    }
}

fn number(digits: &str) -> Option<u32> {
    digits.parse().ok().filter(|_| is_digits(digits))
}

impl fmt::Display for DateTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [year, month, day] = self.date;
        write!(f, "{year:04}-{month:02}-{day:02}")?;
        self.clock.iter().try_for_each(|clock| write!(f, " {clock}{}", self.offset))
    }
}

impl fmt::Display for TimeOfDay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { parts: [hour, minute, second], fraction } = self;
        let point = if fraction.is_empty() { "" } else { "." };
        write!(f, "{hour:02}:{minute:02}:{second:02}{point}{fraction}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_has_its_readings() {
        let same = |text| [text, text];
        for (text, readings) in [
            ("2024-1-2", same("2024-01-02")),
            ("20240102", same("2024-01-02")),
            ("2024/01/02 3:04", same("2024-01-02 03:04:00")),
            ("2024-01-02T03:04:05.600Z", same("2024-01-02 03:04:05.6+00:00")),
            ("2024-01-02 03:04:05 -0530", same("2024-01-02 03:04:05-05:30")),
            ("2 Jan 2024", same("2024-01-02")),
            ("Sept 2, 2024, 12:30 AM", same("2024-09-02 00:30:00")),
            ("02-OCT-2024 1:00 pm", same("2024-10-02 13:00:00")),
            ("01/02/2024", ["2024-02-01", "2024-01-02"]),
            ("31.01.2024", ["2024-01-31", ""]),
            ("1/31/2024", ["", "2024-01-31"]),
            ("01/02/24", same("")),
            ("45293", same("")),
            ("2024-01-02 03:04:05 PST", same("")),
            ("2 Juin 2024", same("")),
        ] {
            let read =
                |order| DateTime::read(text, order).map(|it| it.to_string()).unwrap_or_default();
            assert_eq!([DateOrder::DayFirst, DateOrder::MonthFirst].map(read), readings, "{text}");
        }
    }
}

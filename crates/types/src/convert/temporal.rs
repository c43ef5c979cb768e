//! Conversions to dates and times, for expressions.

use super::{Problem, excerpt, to_decimal, to_text};
use crate::temporal::parse::{self, Fault};
use crate::{DataType, DateTime, Parsed, Rounding, SqlMode, Time, TimeZone, Value, errors};

/// Where and when a statement runs. A TIME becomes a date by way of the current day, and a string
/// with an offset is moved into the session's time zone.
#[derive(Clone, Copy, Debug)]
pub struct Clock<'a> {
    pub now: jiff::Timestamp,
    pub time_zone: &'a TimeZone,
}

impl Clock<'static> {
    /// The start of 1970 in UTC, for callers that have no session.
    pub const EPOCH: Self = Self { now: jiff::Timestamp::UNIX_EPOCH, time_zone: &TimeZone::UTC };
}

/// `None` if the value is no date, or one that `mode` forbids. The fraction keeps six digits.
pub fn to_datetime(
    value: &Value,
    from: &DataType,
    mode: SqlMode,
    clock: Clock,
) -> (Option<DateTime>, Option<Problem>) {
    match value {
        Value::Null => return (None, None),
        Value::DateTime(value) => return (Some(*value), None),
        _ => {}
    }
    let shown = || excerpt(&to_text(value, from));
    match read_datetime(value, from, mode, clock)
        .ok()
        .filter(|parsed| parsed.value.is_allowed(mode))
    {
        None => (None, Problem::warning(errors::incorrect_temporal("datetime", shown()))),
        Some(parsed) if parsed.has_garbage && !from.is_numeric() => {
            let kind = if parsed.has_time { "datetime" } else { "date" };
            (Some(parsed.value), Problem::warning(errors::truncated_value(kind, shown())))
        }
        Some(parsed) => (Some(parsed.value), None),
    }
}

/// `None` if the value is no time. The fraction keeps six digits.
pub fn to_time_at(value: &Value, from: &DataType, clock: Clock) -> (Option<Time>, Option<Problem>) {
    if value.is_null() {
        return (None, None);
    }
    let problem =
        || Problem::warning(errors::truncated_value("time", excerpt(&to_text(value, from))));
    match read_time(value, from, SqlMode::EMPTY, clock).ok() {
        None => (None, problem()),
        Some(parsed) if parsed.clamped && from.is_numeric() => (None, problem()),
        Some(parsed) if parsed.clamped || parsed.has_garbage => (Some(parsed.value), problem()),
        Some(parsed) => (Some(parsed.value), None),
    }
}

pub(super) fn fraction_rounding(mode: SqlMode) -> Rounding {
    if mode.contains(SqlMode::TIME_TRUNCATE_FRACTIONAL) {
        Rounding::TowardZero
    } else {
        Rounding::HalfUp
    }
}

pub(super) fn read_datetime(
    value: &Value,
    from: &DataType,
    mode: SqlMode,
    clock: Clock,
) -> Result<Parsed<DateTime>, Fault> {
    match value {
        Value::DateTime(value) => Ok(Parsed::exact(*value)),
        Value::Time(time) => {
            let today = clock.time_zone.to_local(clock.now).date();
            today.add_micros(time.micros()).map(Parsed::exact).ok_or(Fault::OutOfRange)
        }
        Value::Bytes(text) => {
            let parsed =
                parse::date_time_from_text(text, fraction_rounding(mode)).ok_or_else(|| {
                    if text == b"0" { Fault::OutOfRange } else { Fault::Malformed }
                })?;
            let Some(seconds) = parsed.offset else { return Ok(parsed) };
            Ok(parsed.with(
                parsed.value.move_to_zone(seconds, clock.time_zone).ok_or(Fault::OutOfRange)?,
            ))
        }
        _ => parse::date_time_from_number(to_decimal(value, from).0, fraction_rounding(mode)),
    }
}

pub(super) fn read_time(
    value: &Value,
    from: &DataType,
    mode: SqlMode,
    clock: Clock,
) -> Result<Parsed<Time>, Fault> {
    match value {
        Value::Time(value) => Ok(Parsed::exact(*value)),
        Value::DateTime(value) => Ok(Parsed::exact(value.time())),
        Value::Bytes(text) => match parse::time_from_text(text, fraction_rounding(mode))? {
            Parsed { offset: Some(_), .. } => Ok(read_datetime(value, from, mode, clock)?.time()),
            parsed => Ok(parsed),
        },
        _ => parse::time_from_number(to_decimal(value, from).0, fraction_rounding(mode)),
    }
}

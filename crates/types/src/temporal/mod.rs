//! Dates, times and time zones.

mod calendar;
mod date_time;
pub(crate) mod parse;
mod time;
mod zone;

pub use calendar::{days_in_month, is_leap_year};
pub use date_time::DateTime;
pub use parse::Parsed;
pub use time::Time;
pub use zone::TimeZone;

use crate::digits::write_padded;

const MICROS_PER_SECOND: i64 = 1_000_000;
const MICROS_PER_DAY: i64 = 86_400 * MICROS_PER_SECOND;
pub(crate) const MAX_FSP: u8 = 6;

/// The microseconds in the last digit of a fraction of `fsp` digits.
pub(crate) fn fraction_unit(fsp: u8) -> u32 {
    10u32.pow(MAX_FSP.saturating_sub(fsp).into())
}

/// Appends `:mm:ss` and the fraction.
fn write_after_hour(minute: u32, second: u32, microsecond: u32, fsp: u8, out: &mut Vec<u8>) {
    for part in [minute, second] {
        out.push(b':');
        write_padded(part, 2, out);
    }
    if fsp > 0 {
        out.push(b'.');
        write_padded(microsecond / fraction_unit(fsp), fsp.min(MAX_FSP).into(), out);
    }
}

/// The digits `whole` with a fraction of `fsp` digits.
fn with_fraction(whole: i64, microsecond: u32, fsp: u8) -> crate::Decimal {
    let micros = i128::from(whole) * i128::from(MICROS_PER_SECOND) + i128::from(microsecond);
    crate::Decimal::from_i128(micros / i128::from(fraction_unit(fsp)), fsp.min(MAX_FSP))
}

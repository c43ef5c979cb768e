//! The values of TIME.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{MAX_FSP, MICROS_PER_SECOND, fraction_unit};
use crate::{Decimal, digits};

/// A time of day or a duration, up to 838:59:59 either side of zero.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Time(i64);

impl Time {
    pub const ZERO: Self = Self(0);
    pub const MAX: Self = Self((839 * 3600 - 1) * MICROS_PER_SECOND);
    pub const MIN: Self = Self(-Self::MAX.0);

    /// `None` if a field or the whole is out of range.
    pub fn new(
        negative: bool,
        hour: u32,
        minute: u32,
        second: u32,
        microsecond: u32,
    ) -> Option<Self> {
        if minute >= 60 || second >= 60 || microsecond >= 1_000_000 {
            return None;
        }
        let seconds = i64::from(hour) * 3600 + i64::from(minute * 60 + second);
        let micros = seconds * MICROS_PER_SECOND + i64::from(microsecond);
        Self::from_micros(if negative { -micros } else { micros })
    }

    /// `None` if it is out of range.
    pub fn from_micros(micros: i64) -> Option<Self> {
        Some(Self::clamped(micros)).filter(|time| time.0 == micros)
    }

    /// The nearest time that is in range.
    pub fn clamped(micros: i64) -> Self {
        Self(micros.clamp(Self::MIN.0, Self::MAX.0))
    }

    #[inline]
    pub const fn micros(self) -> i64 {
        self.0
    }

    /// Orders as the value does. Rows and indexes store it.
    #[inline]
    pub const fn packed(self) -> i64 {
        self.0
    }

    #[inline]
    pub const fn from_packed(packed: i64) -> Self {
        Self(packed)
    }

    pub const fn is_negative(self) -> bool {
        self.0 < 0
    }

    /// Like the other fields, without the sign.
    pub const fn hour(self) -> u32 {
        (self.0.unsigned_abs() / 3_600_000_000) as u32
    }

    pub const fn minute(self) -> u32 {
        (self.0.unsigned_abs() / 60_000_000 % 60) as u32
    }

    pub const fn second(self) -> u32 {
        (self.0.unsigned_abs() / 1_000_000 % 60) as u32
    }

    pub const fn microsecond(self) -> u32 {
        (self.0.unsigned_abs() % 1_000_000) as u32
    }

    /// Cuts the fraction to `fsp` digits.
    pub fn truncate(self, fsp: u8) -> Self {
        Self(self.0 - self.0 % i64::from(fraction_unit(fsp)))
    }

    /// Rounds the fraction to `fsp` digits, halves away from zero.
    pub fn round(self, fsp: u8) -> Self {
        Self(self.0 + self.0.signum() * i64::from(fraction_unit(fsp) / 2)).truncate(fsp)
    }

    pub(super) fn clock_number(self) -> i64 {
        (self.hour() * 10_000 + self.minute() * 100 + self.second()).into()
    }

    /// The number `hhmmss`, with `fsp` digits after the point.
    pub fn to_decimal(self, fsp: u8) -> Decimal {
        let magnitude = super::with_fraction(self.clock_number(), self.microsecond(), fsp);
        if self.is_negative() { -magnitude } else { magnitude }
    }

    pub(crate) fn write(self, fsp: u8, out: &mut Vec<u8>) {
        out.extend(self.is_negative().then_some(b'-'));
        digits::write_padded(self.hour(), if self.hour() < 100 { 2 } else { 3 }, out);
        super::write_after_hour(self.minute(), self.second(), self.microsecond(), fsp, out);
    }
}

/// Shows the fraction unless it is zero.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        digits::display(f, |out| self.write(if self.microsecond() == 0 { 0 } else { MAX_FSP }, out))
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

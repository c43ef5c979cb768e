//! Exact numbers of up to 65 digits.

mod arithmetic;

use std::cmp::Ordering;
use std::fmt;
use std::ops::Neg;
use std::str::FromStr;

use arrow_buffer::i256;
use reckon_error::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::numeral::Numeral;
use crate::{digits, errors};

/// `mantissa` divided by ten to the power of `scale`. Comparison ignores the scale: 1.0 is 1.00.
///
/// Like MySQL's, an intermediate result has room for more digits after the point than a column.
#[derive(Clone, Copy, Default)]
// Aligned to 16 bytes, it would make every `Value` a third larger.
#[repr(Rust, packed(8))]
pub struct Decimal {
    mantissa: i256,
    scale: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// To the nearest, and halves away from zero.
    HalfUp,
    TowardZero,
    Floor,
    Ceiling,
}

/// The most digits that a mantissa holds.
const CAPACITY: u8 = 76;

static POWERS_OF_TEN: [i256; CAPACITY as usize + 1] = {
    let mut powers = [i256::ONE; _];
    let mut power = 1;
    while power < powers.len() {
        powers[power] = powers[power - 1].wrapping_mul(i256::from_i128(10));
        power += 1;
    }
    powers
};

#[inline]
fn power_of_ten(power: u8) -> i256 {
    POWERS_OF_TEN[usize::from(power)]
}

impl Decimal {
    pub const MAX_PRECISION: u8 = 65;
    /// Of a declared type.
    pub const MAX_SCALE: u8 = 30;
    pub const ZERO: Self = Self::from_i128(0, 0);
    pub const ONE: Self = Self::from_i128(1, 0);

    /// Neither the scale nor the number of digits may exceed 76.
    #[inline]
    pub const fn new(mantissa: i256, scale: u8) -> Self {
        debug_assert!(scale <= CAPACITY);
        Self { mantissa, scale }
    }

    #[inline]
    pub const fn from_i128(mantissa: i128, scale: u8) -> Self {
        Self::new(i256::from_i128(mantissa), scale)
    }

    /// The greatest value of `DECIMAL(precision, scale)`.
    pub fn max_value(precision: u8, scale: u8) -> Self {
        Self::new(power_of_ten(precision) - i256::ONE, scale)
    }

    /// The shortest decimal that reads back as `value`. `None` if it is too large.
    pub fn from_f64(value: f64) -> Option<Self> {
        format!("{value:e}").parse().ok()
    }

    /// `None` if it is too large. Digits after the point that find no room are dropped.
    pub(crate) fn from_numeral(numeral: &Numeral) -> Option<Self> {
        let written_scale = numeral.digits().count() as i64 - numeral.point();
        let Some(zeros) = numeral.digits().position(|digit| digit != 0) else {
            return Some(Self::from_i128(0, written_scale.clamp(0, CAPACITY.into()) as u8));
        };
        let whole = numeral.point() - zeros as i64;
        if whole > Self::MAX_PRECISION.into() {
            return None;
        }
        let scale = written_scale.clamp(0, i64::from(CAPACITY) - whole.max(0));
        let count = (whole + scale).max(0) as usize;
        let digits = numeral.digits().skip(zeros).chain(std::iter::repeat(0)).take(count);
        let magnitude = if count <= 18 {
            digits.fold(0, |value, digit| value * 10 + i64::from(digit)).into()
        } else {
            digits.fold(i256::ZERO, |value, digit| {
                value * i256::from(10) + i256::from(i32::from(digit))
            })
        };
        Some(Self::new(if numeral.negative { -magnitude } else { magnitude }, scale as u8))
    }

    #[inline]
    pub const fn mantissa(self) -> i256 {
        self.mantissa
    }

    #[inline]
    pub const fn scale(self) -> u8 {
        self.scale
    }

    /// Of the smallest type that holds it at its scale.
    pub fn precision(self) -> u8 {
        self.digit_count().max(self.scale).max(1)
    }

    /// How many digits come before the point: none in 0.5.
    pub fn integer_digits(self) -> u8 {
        self.digit_count().saturating_sub(self.scale)
    }

    fn digit_count(self) -> u8 {
        let magnitude = self.abs().mantissa();
        POWERS_OF_TEN.partition_point(|power| *power <= magnitude) as u8
    }

    #[inline]
    pub fn is_zero(self) -> bool {
        self.mantissa() == i256::ZERO
    }

    #[inline]
    pub fn is_negative(self) -> bool {
        self.mantissa().is_negative()
    }

    pub fn abs(self) -> Self {
        Self::new(self.mantissa().wrapping_abs(), self.scale)
    }

    /// Keeps at most `places` digits after the point. A negative count clears digits before it.
    /// A carry can give the result a 66th digit.
    pub fn round(self, places: i32, rounding: Rounding) -> Self {
        let places = places.max(-i32::from(CAPACITY));
        let dropped = i32::from(self.scale) - places;
        if dropped <= 0 {
            return self;
        }
        let (mut kept, rest, reaches_half) = if dropped > CAPACITY.into() {
            (i256::ZERO, self.mantissa(), false)
        } else {
            let unit = power_of_ten(dropped as u8);
            let kept = match (self.mantissa().to_i128(), unit.to_i128()) {
                (Some(mantissa), Some(unit)) => i256::from_i128(mantissa / unit),
                _ => self.mantissa() / unit,
            };
            let rest = self.mantissa() - kept * unit;
            (kept, rest, rest.wrapping_abs() >= unit - rest.wrapping_abs())
        };
        let away_from_zero = match rounding {
            Rounding::HalfUp => reaches_half,
            Rounding::TowardZero => false,
            Rounding::Floor => rest.is_negative(),
            Rounding::Ceiling => !rest.is_negative(),
        };
        if away_from_zero {
            kept += rest.signum();
        }
        match u8::try_from(places) {
            Ok(scale) => Self::new(kept, scale),
            Err(_) => Self::new(kept * power_of_ten(-places as u8), 0),
        }
    }

    /// With exactly `scale` digits after the point, rounded half up. `None` if they find no room.
    #[inline]
    pub fn rescale(self, scale: u8) -> Option<Self> {
        match scale.cmp(&self.scale) {
            Ordering::Equal => Some(self),
            Ordering::Less => Some(self.round(scale.into(), Rounding::HalfUp)),
            Ordering::Greater => {
                let added = scale - self.scale;
                let has_room =
                    scale <= CAPACITY && self.abs().mantissa() < power_of_ten(CAPACITY - added);
                has_room.then(|| Self::new(self.mantissa() * power_of_ten(added), scale))
            }
        }
    }

    /// As a `DECIMAL(precision, scale)` holds it, rounded half up. `None` if it is out of range.
    pub fn fit(self, precision: u8, scale: u8) -> Option<Self> {
        self.rescale(scale).filter(|scaled| scaled.abs().mantissa() < power_of_ten(precision))
    }

    /// Rounded half up, and held to the range of `i128`.
    pub fn to_i128(self) -> i128 {
        let limit = if self.is_negative() { i128::MIN } else { i128::MAX };
        self.round(0, Rounding::HalfUp).mantissa().to_i128().unwrap_or(limit)
    }

    /// The nearest double.
    pub fn to_f64(self) -> f64 {
        match self.mantissa().to_i128() {
            // Both operands are exact, so the quotient is rounded once.
            Some(mantissa) if mantissa.unsigned_abs() < 1 << 53 && self.scale <= 18 => {
                mantissa as i64 as f64 / 10i64.pow(self.scale.into()) as f64
            }
            _ => Numeral::scan(self.to_string().as_bytes()).to_f64(),
        }
    }

    /// Lends the digits of the mantissa, without its sign.
    pub(crate) fn with_digits(self, read: impl FnOnce(&str)) {
        match self.mantissa().to_i128().map(i128::unsigned_abs) {
            Some(magnitude) if let Ok(small) = u64::try_from(magnitude) => {
                read(itoa::Buffer::new().format(small))
            }
            Some(magnitude) => read(itoa::Buffer::new().format(magnitude)),
            None => read(&self.abs().mantissa().to_string()),
        }
    }

    /// Appends it with exactly `scale` digits after the point.
    pub(crate) fn write(self, scale: u8, out: &mut Vec<u8>) {
        let rounded = self.round(scale.into(), Rounding::HalfUp);
        out.extend(rounded.is_negative().then_some(b'-'));
        rounded.with_digits(|digits| {
            digits::write_with_point(
                digits.as_bytes(),
                digits.len() as isize - isize::from(rounded.scale),
                out,
            )
        });
        out.extend((rounded.scale == 0 && scale > 0).then_some(b'.'));
        out.resize(out.len() + usize::from(scale - rounded.scale), b'0');
    }
}

impl Ord for Decimal {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let scale = self.scale.max(other.scale);
        // The one that cannot be scaled up has the greater magnitude.
        match (self.rescale(scale), other.rescale(scale)) {
            (Some(a), Some(b)) => a.mantissa().cmp(&b.mantissa()),
            (None, _) => self.mantissa().cmp(&i256::ZERO),
            (_, None) => i256::ZERO.cmp(&other.mantissa()),
        }
    }
}

impl PartialOrd for Decimal {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal {}

impl Neg for Decimal {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(-self.mantissa(), self.scale)
    }
}

macro_rules! decimal_from {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Decimal {
            #[inline]
            fn from(value: $integer) -> Self {
                Self::from_i128(value.into(), 0)
            }
        }
    )*};
}

decimal_from!(i32, i64, u64, i128);

/// Accepts a whole numeral and nothing else, and keeps the scale that it is written with.
impl FromStr for Decimal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let numeral = Numeral::scan(text.as_bytes());
        Self::from_numeral(&numeral)
            .filter(|_| !numeral.is_missing() && !numeral.has_garbage())
            .ok_or_else(|| errors::truncated_value("DECIMAL", text))
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        digits::display(f, |out| self.write(self.scale, out))
    }
}

impl fmt::Debug for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Decimal {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        (self.mantissa().to_parts(), self.scale()).serialize(out)
    }
}

impl<'de> Deserialize<'de> for Decimal {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let ((low, high), scale) = Deserialize::deserialize(input)?;
        Ok(Self { mantissa: i256::from_parts(low, high), scale })
    }
}

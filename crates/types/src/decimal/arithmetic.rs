//! Each operation tries `i128` first, and falls back on integers of any size.
//! `None` means more than 65 digits before the point, or a divisor of zero.

use arrow_buffer::i256;
use num_bigint::BigInt;

use super::{CAPACITY, Decimal, Rounding, power_of_ten};

/// MySQL computes in words of nine digits, which shows in how many digits a quotient has.
const WORD_DIGITS: u32 = 9;
/// One more than can be printed, so that a product still rounds correctly.
const MAX_PRODUCT_SCALE: u32 = Decimal::MAX_SCALE as u32 + 1;

impl Decimal {
    #[inline]
    pub fn checked_add(self, other: Self) -> Option<Self> {
        let scale = self.scale.max(other.scale);
        let narrow = || self.narrow_at(scale.into())?.checked_add(other.narrow_at(scale.into())?);
        match narrow() {
            Some(sum) => Some(Self::from_i128(sum, scale)),
            None => self.add_wide(other, scale.into()),
        }
    }

    #[cold]
    fn add_wide(self, other: Self, scale: u32) -> Option<Self> {
        Self::from_wide(self.wide_at(scale) + other.wide_at(scale), scale)
    }

    #[inline]
    pub fn checked_sub(self, other: Self) -> Option<Self> {
        self.checked_add(-other)
    }

    pub fn checked_mul(self, other: Self) -> Option<Self> {
        let scale = u32::from(self.scale) + u32::from(other.scale);
        let narrow = || self.mantissa().to_i128()?.checked_mul(other.mantissa().to_i128()?);
        match narrow() {
            Some(product) if scale <= MAX_PRODUCT_SCALE => {
                Some(Self::from_i128(product, scale as u8))
            }
            _ => {
                let product = Self::from_wide(self.wide() * other.wide(), scale)?;
                Some(product.round(MAX_PRODUCT_SCALE as i32, Rounding::TowardZero))
            }
        }
    }

    /// The quotient as MySQL holds it: cut off, with at least `scale_increment`
    /// (`div_precision_increment`) more digits after the point than the dividend. 1 / 3 has nine.
    pub fn checked_div(self, divisor: Self, scale_increment: u8) -> Option<Self> {
        let words = |digits: u32| digits.next_multiple_of(WORD_DIGITS);
        let left = u32::from(self.scale);
        let right = u32::from(divisor.scale);
        self.quotient(
            divisor,
            words(left + right + u32::from(scale_increment)).max(words(left) + words(right)),
        )
    }

    /// The quotient without its fraction, as for `DIV`.
    pub fn checked_div_whole(self, divisor: Self) -> Option<Self> {
        Some(self.quotient(divisor, self.scale.into())?.round(0, Rounding::TowardZero))
    }

    /// Has the sign of the dividend.
    pub fn checked_rem(self, divisor: Self) -> Option<Self> {
        if divisor.is_zero() {
            return None;
        }
        let scale = u32::from(self.scale.max(divisor.scale));
        let narrow = || self.narrow_at(scale)?.checked_rem(divisor.narrow_at(scale)?);
        match narrow() {
            Some(rest) => Some(Self::from_i128(rest, scale as u8)),
            None => Self::from_wide(self.wide_at(scale) % divisor.wide_at(scale), scale),
        }
    }

    /// `scale` is at least the dividend's.
    fn quotient(self, divisor: Self, scale: u32) -> Option<Self> {
        if divisor.is_zero() {
            return None;
        }
        let dividend_scale = scale + u32::from(divisor.scale);
        let narrow = || self.narrow_at(dividend_scale)?.checked_div(divisor.mantissa().to_i128()?);
        match narrow() {
            Some(quotient) if scale <= CAPACITY.into() => {
                Some(Self::from_i128(quotient, scale as u8))
            }
            _ => Self::from_wide(self.wide_at(dividend_scale) / divisor.wide(), scale),
        }
    }

    /// The mantissa at a scale that is no less than its own.
    #[inline]
    fn narrow_at(self, scale: u32) -> Option<i128> {
        let mantissa = self.mantissa().to_i128()?;
        match scale - u32::from(self.scale) {
            0 => Some(mantissa),
            added @ ..=38 => mantissa.checked_mul(power_of_ten(added as u8).as_i128()),
            _ => None,
        }
    }

    fn wide(self) -> BigInt {
        BigInt::from_signed_bytes_le(&self.mantissa().to_le_bytes())
    }

    fn wide_at(self, scale: u32) -> BigInt {
        self.wide() * BigInt::from(10).pow(scale - u32::from(self.scale))
    }

    /// Drops the digits after the point that find no room.
    fn from_wide(mantissa: BigInt, scale: u32) -> Option<Self> {
        let digits = mantissa.magnitude().to_string().len() as u32;
        if digits.saturating_sub(scale) > Self::MAX_PRECISION.into() {
            return None;
        }
        let dropped = digits.max(scale).saturating_sub(CAPACITY.into());
        let kept = (mantissa / BigInt::from(10).pow(dropped)).to_signed_bytes_le();
        let mut bytes = [if kept.last()?.cast_signed() < 0 { 0xFF } else { 0 }; 32];
        bytes[..kept.len()].copy_from_slice(&kept);
        Some(Self::new(i256::from_le_bytes(bytes), (scale - dropped) as u8))
    }
}

//! Numbers as decimal digits.

use std::fmt;
use std::io::Write;

#[inline]
pub(crate) fn write_integer(value: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// Appends the last `width` digits of `value`.
pub(crate) fn write_padded(value: u32, width: u32, out: &mut Vec<u8>) {
    out.extend((0..width).rev().map(|place| b'0' + (value / 10u32.pow(place) % 10) as u8));
}

pub(crate) const FLOAT_DIGITS: usize = 6;

/// A floating-point number in decimal: `0.digits` times ten to the power of `point`.
pub(crate) struct FloatDigits {
    negative: bool,
    buffer: [u8; 32],
    len: usize,
    point: i32,
}

impl FloatDigits {
    /// The fewest digits that read back as `value`, or at most `limit` (from 1 to 17).
    pub(crate) fn new(value: f64, limit: Option<usize>) -> Self {
        let mut text = [0; 32];
        let written = match limit {
            Some(digits) => write!(&mut text[..], "{:.*e}", digits - 1, value.abs()),
            None => write!(&mut text[..], "{:e}", value.abs()),
        };
        debug_assert!(written.is_ok());
        let numeral = crate::numeral::Numeral::scan(&text);
        let mut buffer = [b'0'; 32];
        let mut len = 1;
        for (index, digit) in numeral.digits().enumerate().filter(|(_, digit)| *digit != 0) {
            buffer[index] += digit;
            len = index + 1;
        }
        // Where two last digits are as near, MySQL takes the even one, as only a limit does here.
        if limit.is_none() && len >= 16 && (value * 1024.0).fract() == 0.0 && value.abs() < 1e16 {
            return Self::new(value, Some(len));
        }
        Self { negative: value.is_sign_negative(), buffer, len, point: numeral.point() as i32 }
    }

    pub(crate) fn count(&self) -> usize {
        self.len
    }

    /// Whether MySQL, given room, prints it without an exponent.
    fn prefers_plain(&self) -> bool {
        self.point >= -14 && (self.point <= 15 || self.len as i32 > self.point)
    }

    pub(crate) fn write_plain(&self, out: &mut Vec<u8>) {
        out.extend(self.negative.then_some(b'-'));
        write_with_point(&self.buffer[..self.len], self.point as isize, out);
    }

    pub(crate) fn write_scientific(&self, out: &mut Vec<u8>) {
        out.extend(self.negative.then_some(b'-'));
        write_with_point(&self.buffer[..self.len], 1, out);
        out.push(b'e');
        write_integer(self.point - 1, out);
    }
}

pub(crate) fn write_float(value: f64, limit: Option<usize>, out: &mut Vec<u8>) {
    let digits = FloatDigits::new(value, limit);
    if digits.prefers_plain() { digits.write_plain(out) } else { digits.write_scientific(out) }
}

/// Rounds to `decimals` digits after the point, but shows no more digits than tell it from others.
pub(crate) fn write_fixed(value: f64, decimals: usize, out: &mut Vec<u8>) {
    let digits = FloatDigits::new(value, None);
    let needed = (digits.len as i32 - digits.point).max(0) as usize;
    let Some(zeros) = decimals.checked_sub(needed) else {
        return out.extend(format!("{value:.decimals$}").bytes());
    };
    digits.write_plain(out);
    out.extend((needed == 0 && zeros > 0).then_some(b'.'));
    out.resize(out.len() + zeros, b'0');
}

/// Appends `digits` with a point after the first `point` of them, padded with zeros to reach it.
pub(crate) fn write_with_point(digits: &[u8], point: isize, out: &mut Vec<u8>) {
    let zeros = |count: usize| std::iter::repeat_n(b'0', count);
    let (whole, fraction) = digits.split_at(point.clamp(0, digits.len() as isize) as usize);
    out.extend_from_slice(whole);
    out.extend(zeros(point.max(1) as usize - whole.len()));
    if !fraction.is_empty() {
        out.push(b'.');
        out.extend(zeros(point.min(0).unsigned_abs()));
        out.extend_from_slice(fraction);
    }
}

/// Implements `Display` by a function that appends text.
pub(crate) fn display(f: &mut fmt::Formatter<'_>, write: impl FnOnce(&mut Vec<u8>)) -> fmt::Result {
    let mut text = Vec::new();
    write(&mut text);
    f.pad(&String::from_utf8_lossy(&text))
}

//! Conversions to numbers, for expressions.

use super::json::from_json;
use super::problem::excerpt;
use super::{Problem, to_text};
use crate::numeral::{Numeral, parse_digits, split_digits, split_sign};
use crate::{Class, DataType, Decimal, Value, errors};

fn truncated(kind: &str, text: &[u8]) -> Option<Problem> {
    Problem::warning(errors::truncated_value(kind, excerpt(text)))
}

/// As `CAST(value AS SIGNED)`: an unsigned integer keeps its bits.
pub fn to_int(value: &Value, from: &DataType) -> (i64, Option<Problem>) {
    match value {
        Value::Null => (0, None),
        Value::Int(value) => (*value, None),
        Value::UInt(value) => (value.cast_signed(), None),
        Value::Double(value) => (value.round_ties_even() as i64, None),
        Value::Decimal(decimal) => {
            let whole = decimal.to_i128();
            let held = whole.clamp(i64::MIN.into(), i64::MAX.into());
            (
                held as i64,
                if held == whole { None } else { truncated("DECIMAL", &to_text(value, from)) },
            )
        }
        Value::Bytes(document) if *from == DataType::Json => {
            from_json(document, Class::Int, to_int)
        }
        Value::Bytes(text) => text_to_int(text),
        // Rounding the fields carries from 59 seconds into the minute.
        Value::DateTime(value) => (
            to_decimal(&value.round(0).unwrap_or(value.truncate(0)).into(), from).0.to_i128()
                as i64,
            None,
        ),
        Value::Time(value) => (value.round(0).to_decimal(0).to_i128() as i64, None),
    }
}

/// As `CAST(value AS UNSIGNED)`: a negative integer keeps its bits.
pub fn to_uint(value: &Value, from: &DataType) -> (u64, Option<Problem>) {
    match value {
        Value::Bytes(document) if *from == DataType::Json => {
            from_json(document, Class::UInt, to_uint)
        }
        Value::Decimal(decimal) if !decimal.is_negative() => match u64::try_from(decimal.to_i128())
        {
            Ok(whole) => (whole, None),
            Err(_) => (u64::MAX, truncated("DECIMAL", &to_text(value, from))),
        },
        _ => {
            let (bits, problem) = to_int(value, from);
            (bits.cast_unsigned(), problem)
        }
    }
}

/// Stops at a point or an exponent. Gives the bits of an unsigned integer if it is that large.
fn text_to_int(text: &[u8]) -> (i64, Option<Problem>) {
    let (negative, rest) = split_sign(text.trim_ascii());
    let (digits, rest) = split_digits(rest);
    let magnitude = parse_digits(digits).map_or(i128::MAX, i128::from);
    let value = if negative { -magnitude } else { magnitude };
    let held = value.clamp(i64::MIN.into(), u64::MAX.into());
    let is_exact = held == value && !digits.is_empty() && rest.is_empty();
    (held as i64, if is_exact { None } else { truncated("INTEGER", text) })
}

pub fn to_double(value: &Value, from: &DataType) -> (f64, Option<Problem>) {
    match value {
        Value::Int(value) => (*value as f64, None),
        Value::UInt(value) => (*value as f64, None),
        Value::Double(value) => (*value, None),
        Value::Bytes(document) if *from == DataType::Json => {
            from_json(document, Class::Double, to_double)
        }
        Value::Bytes(text) => text_to_double(text),
        _ => (to_decimal(value, from).0.to_f64(), None),
    }
}

/// [`to_double`] for a string that is not in a [`Value`].
pub fn text_to_double(text: &[u8]) -> (f64, Option<Problem>) {
    let numeral = Numeral::scan(text);
    let value = numeral.to_f64();
    let is_exact = value.is_finite() && !numeral.has_garbage();
    (value.clamp(f64::MIN, f64::MAX), if is_exact { None } else { truncated("DOUBLE", text) })
}

/// Keeps the value's own scale. [`Decimal::fit`] gives it a type's.
pub fn to_decimal(value: &Value, from: &DataType) -> (Decimal, Option<Problem>) {
    match value {
        Value::Null => (Decimal::ZERO, None),
        Value::Int(value) => ((*value).into(), None),
        Value::UInt(value) => ((*value).into(), None),
        Value::Decimal(value) => (*value, None),
        Value::Double(double) => match Decimal::from_f64(*double) {
            Some(decimal) => (decimal, None),
            None => (extreme_decimal(*double < 0.0), truncated("DECIMAL", &to_text(value, from))),
        },
        Value::Bytes(document) if *from == DataType::Json => {
            from_json(document, Class::Decimal, to_decimal)
        }
        Value::Bytes(text) => {
            let numeral = Numeral::scan(text);
            let is_flawed =
                numeral.is_missing() || numeral.has_garbage() || numeral.exceeds_decimal();
            match Decimal::from_numeral(&numeral) {
                Some(decimal) if !is_flawed => (decimal, None),
                decimal => (
                    decimal.unwrap_or(extreme_decimal(numeral.negative)),
                    truncated("DECIMAL", text),
                ),
            }
        }
        Value::DateTime(value) if *from == DataType::Date => (value.date_number().into(), None),
        Value::DateTime(value) => (value.to_decimal(from.scale()), None),
        Value::Time(value) => (value.to_decimal(from.scale()), None),
    }
}

pub(super) fn extreme_decimal(negative: bool) -> Decimal {
    let greatest = Decimal::max_value(Decimal::MAX_PRECISION, 0);
    if negative { -greatest } else { greatest }
}

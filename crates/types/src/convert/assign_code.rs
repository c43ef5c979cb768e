//! Stores a value in an ENUM, SET, BIT or YEAR column, each of which holds an unsigned code.

use reckon_collation::Collation;

use super::assign::Assigned;
use super::{Assign, Problem, to_double, to_text, to_year};
use crate::numeral::{Numeral, parse_digits};
use crate::{DataType, IntSize, Labels, Value, errors};

impl Assign<'_> {
    pub(super) fn member(
        &self,
        value: &Value,
        from: &DataType,
        labels: &Labels,
        collation: Collation,
    ) -> Assigned {
        let count = labels.iter().len() as u64;
        let position = if from.is_numeric() {
            Some(whole_part(value, from)).filter(|position| (1..=count).contains(position))
        } else {
            let text = to_text(value, from);
            let text = without_padding(&text, collation);
            let spelled = || number_in(text).filter(|number| text.len() < 6 && *number <= count);
            labels.position(text, collation).or_else(spelled)
        };
        (position.unwrap_or(0).into(), position.map_or_else(|| self.truncated(), |_| None))
    }

    pub(super) fn set(
        &self,
        value: &Value,
        from: &DataType,
        labels: &Labels,
        collation: Collation,
    ) -> Assigned {
        let all = low_bits(labels.iter().len() as u32);
        let mut bits = 0;
        let mut is_clean = true;
        if from.is_numeric() {
            bits = whole_part(value, from);
        } else if let text @ [_, ..] = without_padding(&to_text(value, from), collation) {
            for label in text.split(|byte| *byte == b',') {
                match labels.position(label, collation) {
                    Some(position) => bits |= 1 << (position - 1),
                    None => is_clean = false,
                }
            }
            if let Some(number) = number_in(text).filter(|number| bits == 0 && *number <= all) {
                bits = number;
                is_clean = true;
            }
        } else {
            // Spaces alone name an empty member, where the empty string names none.
            is_clean = to_text(value, from).is_empty() || labels.position(b"", collation).is_some();
        }
        ((bits & all).into(), if is_clean && bits <= all { None } else { self.truncated() })
    }

    pub(super) fn bits(&self, value: &Value, from: &DataType, width: u8) -> Assigned {
        let bits = match value {
            _ if !from.is_numeric() => {
                let add = |bits: u64, byte: &u8| Some(bits.checked_mul(256)? | u64::from(*byte));
                to_text(value, from).iter().try_fold(0, add)
            }
            Value::Decimal(number) => u64::try_from(number.to_i128()).ok(),
            _ => Some(whole_part(value, from)),
        };
        let all = low_bits(width.into());
        match bits.filter(|bits| *bits <= all) {
            Some(bits) => (bits.into(), None),
            None if self.is_strict() => {
                (all.into(), Problem::warning(errors::data_too_long(self.column, self.row)))
            }
            None => (all.into(), self.out_of_range()),
        }
    }

    pub(super) fn year(&self, value: &Value, from: &DataType) -> Assigned {
        let (number, problem) = match value {
            Value::Bytes(text) if Numeral::scan(text).is_missing() => {
                return (Value::UInt(0), self.incorrect("integer", text));
            }
            Value::Double(number) if *number >= 0.0 => (Value::Int(*number as i64), None),
            Value::DateTime(_) | Value::Time(_) => (value.clone(), None),
            _ => self.integer(value, from, IntSize::Big, false),
        };
        // As text, only `0000` is the zero year.
        let is_2000 = number == Value::Int(0) && value.as_bytes().is_some_and(|it| it.len() != 4);
        match to_year(&number, &DataType::BIGINT, self.clock).0 {
            _ if is_2000 => (Value::UInt(2000), problem),
            Some(year) => (year.into(), problem),
            None => (Value::UInt(0), self.out_of_range()),
        }
    }
}

fn low_bits(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

/// A negative number keeps its bits.
fn whole_part(number: &Value, from: &DataType) -> u64 {
    number.as_integer().unwrap_or_else(|| to_double(number, from).0 as i128) as u64
}

fn number_in(text: &[u8]) -> Option<u64> {
    let digits = text.trim_ascii_start();
    (!digits.is_empty() && digits.iter().all(u8::is_ascii_digit)).then(|| parse_digits(digits))?
}

fn without_padding(text: &[u8], collation: Collation) -> &[u8] {
    let is_kept = |byte: &u8| *byte != b' ' || collation == Collation::Binary;
    &text[..text.iter().rposition(is_kept).map_or(0, |last| last + 1)]
}

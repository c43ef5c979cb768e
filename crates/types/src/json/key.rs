//! Values as bytes that compare as MySQL compares JSON. No index stores them.

use reckon_collation::Collation;

use super::Json;
use super::scalar::BIT_FIELD;
use crate::key::invert;
use crate::numeral::Numeral;

/// Values of different kinds are in this order. Zero ends an array.
#[repr(u8)]
enum Rank {
    Null = 1,
    Negative,
    Zero,
    Positive,
    String,
    Object,
    Array,
    Bool,
    Date,
    Time,
    DateTime,
    Bit,
    Blob,
}

impl PartialEq for Json<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::String(a), Self::String(b)) => a == b,
            (a, b) => a.is_scalar() == b.is_scalar() && a.key() == b.key(),
        }
    }
}

impl Json<'_> {
    pub fn key(self) -> Vec<u8> {
        let mut key = Vec::new();
        self.write_key(&mut key);
        key
    }

    /// Equal values have equal keys, and no key is a prefix of another.
    pub(crate) fn write_key(self, out: &mut Vec<u8>) {
        let mut word = |rank: Rank, word: i64| {
            out.push(rank as u8);
            out.extend((word ^ i64::MIN).to_be_bytes());
        };
        match self {
            Self::Null => out.push(Rank::Null as u8),
            Self::Bool(truth) => word(Rank::Bool, truth.into()),
            Self::Date(date) => word(Rank::Date, date.packed()),
            Self::Time(time) => word(Rank::Time, time.packed()),
            Self::DateTime(moment) | Self::Timestamp(moment) => {
                word(Rank::DateTime, moment.packed())
            }
            Self::Int(_) | Self::UInt(_) | Self::Double(_) | Self::Decimal(_) => {
                write_number(&Numeral::scan(&self.to_text()), out)
            }
            Self::String(text) => {
                out.push(Rank::String as u8);
                Collation::Binary.write_key(text, out);
            }
            Self::Opaque(field_type, bytes) => {
                let rank = if field_type == BIT_FIELD { Rank::Bit } else { Rank::Blob };
                out.extend([rank as u8, field_type]);
                Collation::Binary.write_key(bytes, out);
            }
            Self::Array(elements) => {
                out.push(Rank::Array as u8);
                elements.for_each(|element| element.write_key(out));
                out.push(0);
            }
            Self::Object(members) => {
                word(Rank::Object, members.count() as i64);
                members.0.for_each(|key_or_value| key_or_value.write_key(out));
            }
        }
    }
}

/// By its digits, which puts integers, decimals and doubles in one exact order.
fn write_number(number: &Numeral, out: &mut Vec<u8>) {
    let Some(leading_zeros) = number.digits().position(|digit| digit != 0) else {
        return out.push(Rank::Zero as u8);
    };
    out.push(if number.negative { Rank::Negative } else { Rank::Positive } as u8);
    let start = out.len();
    let exponent = (number.point() - leading_zeros as i64) as i16;
    out.extend((exponent ^ i16::MIN).to_be_bytes());
    out.extend(number.digits().skip(leading_zeros).map(|digit| b'0' + digit));
    while out.pop_if(|digit| *digit == b'0').is_some() {}
    out.push(0);
    if number.negative {
        invert(&mut out[start..]);
    }
}

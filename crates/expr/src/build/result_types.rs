//! The types that results of a given size have.

use reckon_collation::Collation;
use reckon_types::{BlobSize, Class, DataType, Decimal, IntSize, StringKind, Value};

pub(crate) fn integer_type(unsigned: bool) -> DataType {
    DataType::Int { size: IntSize::Big, unsigned }
}

/// VARCHAR, or the TEXT type that holds so many characters.
pub(crate) fn text_type(chars: u64, collation: Collation) -> DataType {
    let bytes = chars.saturating_mul(collation.charset().max_bytes_per_char().into());
    match BlobSize::holding(bytes) {
        BlobSize::Tiny | BlobSize::Regular => {
            DataType::String { kind: StringKind::VarChar, length: chars as u32, collation }
        }
        size => DataType::text(size, collation),
    }
}

pub(crate) fn binary_type(bytes: u64) -> DataType {
    text_type(bytes, Collation::Binary)
}

pub(super) fn literal_type(value: &Value) -> DataType {
    let fsp = |microsecond| if microsecond == 0 { 0 } else { 6 };
    match value {
        Value::Null => DataType::Null,
        Value::Int(_) => DataType::BIGINT,
        Value::UInt(_) => DataType::BIGINT_UNSIGNED,
        Value::Double(_) => DataType::Double,
        Value::Decimal(number) => {
            Digits { whole: number.integer_digits().max(1), scale: number.scale() }.into()
        }
        Value::Bytes(text) => {
            text_type(Collation::DEFAULT.charset().char_count(text) as u64, Collation::DEFAULT)
        }
        Value::DateTime(moment) => DataType::DateTime { fsp: fsp(moment.microsecond()) },
        Value::Time(time) => DataType::Time { fsp: fsp(time.microsecond()) },
    }
}

/// The type of a user variable that was given a value of `data_type`.
pub(crate) fn variable_type(data_type: &DataType) -> DataType {
    match data_type.class() {
        _ if data_type.is_textual() => DataType::text(BlobSize::Long, data_type.collation()),
        Class::Int | Class::UInt => integer_type(data_type.class() == Class::UInt),
        Class::Double => DataType::Double,
        Class::Decimal => Digits { whole: Decimal::MAX_PRECISION, scale: data_type.scale() }.into(),
        Class::Null | Class::Bytes => DataType::text(BlobSize::Long, data_type.collation()),
        Class::DateTime | Class::Time => DataType::text(BlobSize::Long, Collation::DEFAULT),
    }
}

/// How many digits a number can have before and after the point.
#[derive(Clone, Copy)]
pub(crate) struct Digits {
    pub(crate) whole: u8,
    pub(crate) scale: u8,
}

impl Digits {
    pub(crate) fn max(self, other: Self) -> Self {
        Self { whole: self.whole.max(other.whole), scale: self.scale.max(other.scale) }
    }
}

impl From<Digits> for DataType {
    fn from(digits: Digits) -> Self {
        let scale = digits.scale.min(Decimal::MAX_SCALE);
        let precision = digits.whole.saturating_add(scale).clamp(1, Decimal::MAX_PRECISION);
        Self::Decimal { precision, scale }
    }
}

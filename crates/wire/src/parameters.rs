//! The values that a client binds to a prepared statement.
//!
//! Types are as wide as their kind allows, as in MySQL, so that executions with different values
//! can share one plan. A date, time or decimal that is out of range is passed on as text, and the
//! statement then treats it as it would the same literal.

use reckon_error::{Error, Result, wrong_arguments};
use reckon_types::{DataType, DateTime, Decimal, SqlMode, Time, Value, convert};

use crate::codec::Fields;
use crate::errors::malformed_packet;
use crate::metadata::PARAMETER_CHARS;
use crate::protocol::field_type::*;

const UNSIGNED_FLAG: u8 = 0x80;
/// The longest `VARBINARY`.
const PARAMETER_BYTES: u32 = 65_535;

type Parameter = (Value, DataType);

#[derive(Clone, Copy)]
pub(crate) struct ParameterType {
    field_type: u8,
    unsigned: bool,
}

impl ParameterType {
    pub(crate) fn new([field_type, flags]: [u8; 2]) -> Self {
        Self { field_type, unsigned: flags & UNSIGNED_FLAG != 0 }
    }

    pub(crate) fn read(self, fields: &mut Fields) -> Result<Parameter> {
        match self.field_type {
            NULL => Ok((Value::Null, DataType::Null)),
            TINY => self.integer(fields, 1),
            SHORT | YEAR => self.integer(fields, 2),
            LONG | INT24 => self.integer(fields, 4),
            LONGLONG => self.integer(fields, 8),
            FLOAT => double(f32::from_bits(fields.u32()?).into()),
            DOUBLE => double(f64::from_bits(fields.uint(8)?)),
            DECIMAL | NEWDECIMAL => Ok(decimal(fields.counted()?)),
            DATE | DATETIME | TIMESTAMP => self.date_time(fields.short_counted()?),
            TIME => time(fields.short_counted()?),
            _ => self.string(fields.counted()?.to_vec()).ok_or_else(unusable_value),
        }
    }

    /// `None` if this is not a string type.
    pub(crate) fn string(self, bytes: Vec<u8>) -> Option<Parameter> {
        match self.field_type {
            VARCHAR | VAR_STRING | STRING | ENUM | SET | JSON => Some(text(bytes)),
            TINY_BLOB | BLOB | MEDIUM_BLOB | LONG_BLOB | BIT | GEOMETRY => {
                let data_type = DataType::varbinary(declared_length(&bytes, PARAMETER_BYTES));
                Some((Value::Bytes(bytes), data_type))
            }
            _ => None,
        }
    }

    fn integer(self, fields: &mut Fields, width: usize) -> Result<Parameter> {
        let bits = fields.uint(width)?;
        if self.unsigned {
            return Ok((Value::UInt(bits), DataType::BIGINT_UNSIGNED));
        }
        let unused_bits = 64 - 8 * width;
        Ok((Value::Int((bits << unused_bits) as i64 >> unused_bits), DataType::BIGINT))
    }

    fn date_time(self, bytes: &[u8]) -> Result<Parameter> {
        let [year, month, day, hour, minute, second, micro] =
            temporal_fields(bytes, [2, 1, 1, 1, 1, 1, 4], &[0, 4, 7, 11])?;
        let is_date = self.field_type == DATE;
        let (value, data_type) = if is_date {
            (DateTime::from_date(year, month, day), DataType::Date)
        } else {
            let value = DateTime::new(year, month, day, hour, minute, second, micro);
            (value, DataType::DateTime { fsp: 6 })
        };
        Ok(match value.filter(|value| value.is_allowed(SqlMode::EMPTY)) {
            Some(value) => (Value::DateTime(value), data_type),
            None if is_date => text(format!("{year:04}-{month:02}-{day:02}")),
            None => text(format!(
                "{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{micro:06}"
            )),
        })
    }
}

fn time(bytes: &[u8]) -> Result<Parameter> {
    let [sign, days, hour, minute, second, micro] =
        temporal_fields(bytes, [1, 4, 1, 1, 1, 4], &[0, 8, 12])?;
    let negative = sign != 0;
    let hours = u64::from(days) * 24 + u64::from(hour);
    let value = u16::try_from(hours)
        .ok()
        .and_then(|hours| Time::new(negative, hours.into(), minute, second, micro));
    let sign = if negative { "-" } else { "" };
    Ok(match value {
        Some(value) => (Value::Time(value), DataType::Time { fsp: 6 }),
        None => text(format!("{sign}{hours:02}:{minute:02}:{second:02}.{micro:06}")),
    })
}

/// The fields of a value that may stop at any of `lengths`. Those left out are zero.
fn temporal_fields<const N: usize>(
    bytes: &[u8],
    widths: [usize; N],
    lengths: &[usize],
) -> Result<[u32; N]> {
    if !lengths.contains(&bytes.len()) {
        return Err(malformed_packet());
    }
    let mut fields = Fields::new(bytes);
    let mut values = [0; N];
    for (value, width) in values.iter_mut().zip(widths) {
        if !fields.is_empty() {
            *value = fields.uint(width)? as u32;
        }
    }
    Ok(values)
}

fn decimal(digits: &[u8]) -> Parameter {
    let (as_text, text_type) = text(digits);
    match convert::to_decimal(&as_text, &text_type) {
        (value, None) => {
            let data_type =
                DataType::Decimal { precision: Decimal::MAX_PRECISION, scale: value.scale() };
            (Value::Decimal(value), data_type)
        }
        (_, Some(_)) => (as_text, text_type),
    }
}

/// SQL has no NaN or infinity, and nothing above the wire expects one.
fn double(value: f64) -> Result<Parameter> {
    value.is_finite().then_some((Value::Double(value), DataType::Double)).ok_or_else(unusable_value)
}

fn text(bytes: impl Into<Vec<u8>>) -> Parameter {
    let bytes = bytes.into();
    let data_type = DataType::varchar(declared_length(&bytes, PARAMETER_CHARS));
    (Value::Bytes(bytes), data_type)
}

fn declared_length(bytes: &[u8], usual: u32) -> u32 {
    u32::try_from(bytes.len()).unwrap_or(u32::MAX).max(usual)
}

fn unusable_value() -> Error {
    wrong_arguments("mysqld_stmt_execute")
}

//! Values as MySQL's text protocol prints them.

use crate::digits::{FLOAT_DIGITS, write_float, write_integer, write_padded};
use crate::json::Json;
use crate::{DataType, Value};

/// Appends the value, with as many digits after the point as its type has. NULL appends nothing.
pub fn write_text(value: &Value, data_type: &DataType, out: &mut Vec<u8>) {
    match (value, data_type) {
        (Value::Null, _) => {}
        (Value::Int(value), _) => write_integer(*value, out),
        (Value::UInt(year), DataType::Year) => write_padded(*year as u32, 4, out),
        (Value::UInt(bits), DataType::Bit { width }) => {
            out.extend_from_slice(&bits.to_be_bytes()[8 - usize::from(width.div_ceil(8))..])
        }
        (Value::UInt(position), DataType::Enum { labels, .. }) => out.extend(labels.at(*position)),
        (Value::UInt(bits), DataType::Set { labels, .. }) => labels.write_set(*bits, out),
        (Value::UInt(value), _) => write_integer(*value, out),
        (Value::Double(value), DataType::Float) => write_float(*value, Some(FLOAT_DIGITS), out),
        (Value::Double(value), _) => write_float(*value, None, out),
        (Value::Decimal(value), DataType::Decimal { scale, .. }) => value.write(*scale, out),
        (Value::Decimal(value), _) => value.write(value.scale(), out),
        (Value::Bytes(document), DataType::Json) => Json::read(document).print(out),
        (Value::Bytes(value), _) => out.extend_from_slice(value),
        (Value::DateTime(value), DataType::Date) => value.write_date(out),
        (Value::DateTime(value), _) => value.write(data_type.scale(), out),
        (Value::Time(value), _) => value.write(data_type.scale(), out),
    }
}

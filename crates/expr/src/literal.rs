use reckon_collation::Collation;
use reckon_types::{DataType, Value};

/// A value as EXPLAIN and error messages show it.
pub(crate) fn literal_text(value: &Value, data_type: &DataType) -> String {
    let mut text = Vec::new();
    match value {
        Value::Null => return "NULL".to_owned(),
        Value::Bytes(bytes) if data_type.collation() == Collation::Binary => {
            return format!("0x{}", hex::encode_upper(bytes));
        }
        Value::Bytes(bytes) if *data_type != DataType::Json => {
            return format!("\"{}\"", String::from_utf8_lossy(bytes));
        }
        _ => reckon_types::write_text(value, data_type, &mut text),
    }
    String::from_utf8_lossy(&text).into_owned()
}

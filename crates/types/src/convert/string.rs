//! Conversion to a string.

use std::borrow::Cow;

use crate::{DataType, Value, write_text};

/// The value as it is printed.
pub fn to_text<'a>(value: &'a Value, from: &DataType) -> Cow<'a, [u8]> {
    if let Value::Bytes(bytes) = value
        && !matches!(from, DataType::Json)
    {
        return Cow::Borrowed(bytes);
    }
    let mut text = Vec::new();
    write_text(value, from, &mut text);
    Cow::Owned(text)
}

//! Conversions from JSON to the other types.

use reckon_error::Level;

use super::Problem;
use crate::json::Json;
use crate::{Class, DataType, Value, errors};

/// Converts the scalar in `document` to a value of class `to`. What is of another kind gives the
/// default, and a string that does not convert is reported in JSON's words.
pub(super) fn from_json<T: Default>(
    document: &[u8],
    to: Class,
    convert: impl FnOnce(&Value, &DataType) -> (T, Option<Problem>),
) -> (T, Option<Problem>) {
    let name = match to {
        Class::Int | Class::UInt => "INTEGER",
        Class::Double => "DOUBLE",
        Class::Decimal => "DECIMAL",
        _ => "DATE/TIME/DATETIME/TIMESTAMP",
    };
    let invalid = || Problem::warning(errors::invalid_json_for_cast(name));
    let is_temporal = matches!(to, Class::DateTime | Class::Time);
    match Json::read(document).to_sql() {
        Some((text @ Value::Bytes(_), from)) => match convert(&text, &from) {
            (_, Some(problem)) if is_temporal && problem.level != Level::Note => {
                (T::default(), invalid())
            }
            (converted, Some(problem)) if problem.level != Level::Note => (converted, invalid()),
            sound => sound,
        },
        Some((value, from)) if from.class() == to || from.is_numeric() && !is_temporal => {
            convert(&value, &from)
        }
        _ => (T::default(), invalid()),
    }
}

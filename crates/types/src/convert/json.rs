//! Conversions between JSON and the other types.

use reckon_collation::Collation;
use reckon_error::Level;

use super::assign::Assigned;
use super::{Assign, Problem, assign};
use crate::json::{self, Json};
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

impl Assign<'_> {
    /// Text that is no JSON is an error in every mode.
    pub(super) fn json(&self, value: &Value, from: &DataType) -> Assigned {
        let invalid = |reason: &str, position| {
            errors::invalid_json_for_column(reason, position, self.table, self.column)
        };
        let parsed = match value {
            _ if *from == DataType::Json => return (value.clone(), None),
            _ if !from.is_textual() => Err(invalid("not a JSON text, may need CAST", 0)),
            _ if from.collation() == Collation::Binary => Err(errors::binary_json()),
            _ => json::parse(&super::to_text(value, from)).map_err(|why| why.into_error(invalid)),
        };
        match parsed {
            Ok(document) => (document.into(), None),
            Err(error) => (DataType::Json.zero(), Some(Problem { error, level: Level::Error })),
        }
    }

    /// For a numeric or temporal column.
    pub(super) fn json_scalar(&self, document: &[u8], to: &DataType) -> Assigned {
        let convert = |value: &Value, from: &DataType| match (value, to) {
            // Unlike other strings, one in JSON is never rounded to an integer.
            (Value::Bytes(text), DataType::Int { .. }) if text.contains(&b'.') => {
                let whole = super::to_int(value, from);
                (assign(&whole.0.into(), &DataType::BIGINT, to, self).0, whole.1)
            }
            _ => assign(value, from, to, self),
        };
        match from_json(document, to.class(), convert) {
            (Value::Null, problem) => (to.zero(), problem),
            assigned => assigned,
        }
    }
}

//! Stores a value in a JSON column, or JSON in another.

use reckon_collation::Collation;
use reckon_error::Level;

use super::assign::Assigned;
use super::json::from_json;
use super::{Assign, Problem, assign};
use crate::{DataType, Value, errors, json};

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

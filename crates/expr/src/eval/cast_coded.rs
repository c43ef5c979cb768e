//! Conversions to JSON, YEAR and ENUM.

use reckon_error::Result;
use reckon_types::json::Json;
use reckon_types::{Assign, Collation, DataType, Labels, Value, convert};

use super::Cast;
use crate::{CastMode, errors};

impl Cast<'_> {
    /// Only `CAST` parses a string.
    pub(super) fn json(&self, value: &Value) -> Result<Value> {
        let is_text = matches!(self.from, DataType::String { collation, .. } if *collation != Collation::Binary);
        if !(self.is_explicit() && is_text) {
            return Ok(Json::document_of(value, self.from).into_owned().into());
        }
        let invalid = |reason: &str, at| errors::invalid_json_text(1, "cast_as_json", reason, at);
        let parsed = self.cx.parse_json(&convert::to_text(value, self.from))?;
        parsed.map(Value::from).map_err(|why| why.into_error(invalid))
    }

    pub(super) fn year(&self, value: &Value) -> Result<Value> {
        let clock = self.cx.clock();
        if !matches!(self.mode, CastMode::Comparison { .. }) {
            return self.report(convert::to_year(value, self.from, clock)).map(Value::from);
        }
        let cell = Assign { clock, ..Assign::new("", self.cx.sql_mode) };
        Ok(match convert::assign(value, self.from, self.to, &cell) {
            // What is no year compares as the number that it is.
            (Value::UInt(0), Some(_)) => Value::UInt(convert::to_double(value, self.from).0 as u64),
            (year, _) => year,
        })
    }
}

/// The position that reads as `text`, or one that no row has.
pub(super) fn position_of(text: &[u8], labels: &Labels, collation: Collation) -> Value {
    let otherwise = || if collation.compare(text, b"").is_eq() { 0 } else { u64::MAX };
    labels.position(text, collation).unwrap_or_else(otherwise).into()
}

//! Reading an argument of any type as a date or time.

use reckon_error::Result;
use reckon_types::{DataType, DateTime, Value, convert};

use super::Call;
use crate::CastMode;
use crate::eval::{Cast, Cell};

impl Call<'_> {
    /// Converts an argument that was taken as it is, because its own type matters too.
    pub(crate) fn datetime(&self, position: usize, cell: Cell) -> Result<Option<DateTime>> {
        let (value, from) = self.typed(position, cell);
        let to = &DataType::DateTime { fsp: 6 };
        Cast { from: &from, to, mode: CastMode::Implicit, cx: self.cx }.datetime(&value)
    }

    /// An argument that is about to be read as a date or time.
    pub(crate) fn typed(&self, position: usize, cell: Cell) -> (Value, DataType) {
        let arg = &self.args[position];
        arg.time_spelled_by(cell).unwrap_or_else(|| (cell.into(), arg.data_type.clone()))
    }

    /// Whether an argument that reads as a date was written with a time of day.
    pub(crate) fn has_time(&self, position: usize, cell: Cell) -> bool {
        match self.typed(position, cell) {
            (Value::Bytes(text), _) => DateTime::parse(&text).is_some_and(|parsed| parsed.has_time),
            (Value::DateTime(_) | Value::Time(_), data_type) => data_type != DataType::Date,
            (number, data_type) => convert::to_double(&number, &data_type).0 >= 100_000_000.0,
        }
    }
}

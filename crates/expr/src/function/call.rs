//! What a body knows of the call that it serves, and the conditions that it can raise.

use reckon_error::{Error, Result};
use reckon_types::{DataType, DateTime, SqlMode};

use crate::display::literal_text;
use crate::eval::{Cast, Cell, Operand};
use crate::{CastMode, Context, Expr, errors};

/// The default `max_allowed_packet`, beyond which no string is built.
const MAX_STRING_BYTES: usize = 64 << 20;

/// One call on one row. A body may take it as an extra parameter.
pub(crate) struct Call<'a> {
    pub(crate) cx: &'a Context,
    pub(crate) name: &'static str,
    pub(crate) data_type: &'a DataType,
    pub(crate) args: &'a [Expr],
    pub(crate) operands: &'a [Operand<'a>],
    pub(crate) row: usize,
}

impl<'a> Call<'a> {
    #[inline]
    pub(crate) fn cell(&self, position: usize) -> Cell<'a> {
        self.operands[position].cell(self.row)
    }

    /// Converts an argument that was taken as it is, because its own type matters too.
    pub(crate) fn datetime(&self, position: usize, cell: Cell) -> Result<Option<DateTime>> {
        let (from, to) = (&self.args[position].data_type, &DataType::DateTime { fsp: 6 });
        Cast { from, to, mode: CastMode::Implicit, cx: self.cx }.datetime(&cell.into())
    }

    /// NULL with a warning for a date with a zero month or day, on which no arithmetic is possible.
    pub(crate) fn in_calendar(&self, moment: DateTime) -> Result<Option<DateTime>> {
        if moment.has_zero_part() {
            return self.raise(errors::incorrect_datetime(moment));
        }
        Ok(Some(moment))
    }

    pub(crate) fn warn<T>(&self, warning: Error) -> Option<T> {
        self.cx.warn(warning);
        None
    }

    /// NULL with a warning, or an error in a strict write.
    pub(crate) fn raise<T>(&self, condition: Error) -> Result<Option<T>> {
        self.cx.raise(condition).map(|()| None)
    }

    pub(crate) fn division_by_zero<T>(&self) -> Result<Option<T>> {
        if self.cx.sql_mode.contains(SqlMode::ERROR_FOR_DIVISION_BY_ZERO) {
            return self.raise(errors::division_by_zero());
        }
        Ok(None)
    }

    /// Builds a string of about `bytes` bytes, or refuses to if that is too many.
    pub(crate) fn build_string(
        &self,
        bytes: usize,
        fill: impl FnOnce(&mut Vec<u8>),
    ) -> Result<Option<Vec<u8>>> {
        let Some(mut string) = allocate_string(bytes, self.name, self.cx)? else { return Ok(None) };
        fill(&mut string);
        Ok(Some(string))
    }

    /// The result does not fit its type. The message shows the values of the arguments.
    #[cold]
    pub(crate) fn out_of_range(&self) -> Error {
        let text = |(at, arg): (usize, &Expr)| literal_text(&self.cell(at).into(), &arg.data_type);
        let args: Vec<String> = self.args.iter().enumerate().map(text).collect();
        let expression = match (self.name, &args[..]) {
            ("+" | "-" | "*" | "/" | "DIV", [left, right]) => {
                format!("({left} {} {right})", self.name)
            }
            _ => format!("{}({})", self.name.to_ascii_lowercase(), args.join(",")),
        };
        let kind = match self.data_type {
            DataType::Int { unsigned: true, .. } => "BIGINT UNSIGNED",
            DataType::Int { .. } => "BIGINT",
            DataType::Decimal { .. } => "DECIMAL",
            _ => "DOUBLE",
        };
        errors::out_of_range(kind, expression)
    }
}

/// Room for a string result, or `None` and a warning if it would be too long.
pub(crate) fn allocate_string(bytes: usize, name: &str, cx: &Context) -> Result<Option<Vec<u8>>> {
    if bytes > MAX_STRING_BYTES {
        cx.raise(errors::result_too_long(name.to_ascii_lowercase(), MAX_STRING_BYTES))?;
        return Ok(None);
    }
    cx.reserve(bytes)?;
    Ok(Some(Vec::with_capacity(bytes)))
}

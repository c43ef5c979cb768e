//! Conversions between types.
//!
//! A conversion always gives a result, and reports what went wrong beside it. The caller makes
//! that a warning or, in strict mode, an error. The `to_*` functions serve expressions and `CAST`,
//! whose callers deal with NULL first. [`assign`] stores a value in a column.

mod assign;
mod assign_code;
mod assign_json;
mod assign_string;
mod fits;
mod json;
mod numeric;
mod temporal;

use std::borrow::Cow;

use reckon_error::{Error, Level};

pub use assign::{Assign, assign};
pub use fits::fits;
pub use numeric::{text_to_double, to_decimal, to_double, to_int, to_uint};
pub use temporal::{Clock, to_datetime, to_time_at, to_year};

use crate::{DataType, Value, write_text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub error: Error,
    /// A note stays a note in strict mode, and an error is one in every mode.
    pub level: Level,
}

impl Problem {
    fn warning(error: Error) -> Option<Self> {
        Some(Self { error, level: Level::Warning })
    }

    fn note(error: Error) -> Option<Self> {
        Some(Self { error, level: Level::Note })
    }
}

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

/// As much of a value as a message shows.
fn excerpt(text: &[u8]) -> String {
    const MAX_CHARS: usize = 128;
    String::from_utf8_lossy(&text[..text.len().min(4 * MAX_CHARS)])
        .chars()
        .take(MAX_CHARS)
        .collect()
}

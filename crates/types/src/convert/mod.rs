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
mod problem;
mod string;
mod temporal;

pub use assign::{Assign, assign};
pub use fits::fits;
pub use numeric::{text_to_double, to_decimal, to_double, to_int, to_uint};
pub use problem::Problem;
pub use string::to_text;
pub use temporal::{Clock, to_datetime, to_time_at, to_year};

//! Turns the parts of a syntax tree into the parts of a table's definition, with MySQL's checks.

mod column;
mod data_type;
mod key;
mod limits;
mod options;

pub(crate) use key::{PRIMARY, index_of, is_unique_and_not_null, sort_indexes};
pub(crate) use limits::{NameOf, check_column_count, check_name, check_table};
pub(crate) use options::ENGINE;

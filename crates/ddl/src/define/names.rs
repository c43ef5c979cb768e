//! Which names MySQL allows.

use reckon_catalog::{PRIMARY, same_name};
use reckon_error::Result;

use crate::errors;

const MAX_NAME_CHARS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NameOf {
    Database,
    Table,
    Column,
    Index,
}

pub(crate) fn check_name(kind: NameOf, name: &str) -> Result<()> {
    if name.chars().count() > MAX_NAME_CHARS {
        return Err(errors::name_too_long(name));
    }
    if name.contains(|character| character == '\0' || character > '\u{FFFF}') {
        return Err(errors::invalid_name(name));
    }
    let is_reserved = kind == NameOf::Index && same_name(name, PRIMARY);
    if !(name.is_empty() || name.ends_with(' ') || is_reserved) {
        return Ok(());
    }
    Err(match kind {
        NameOf::Database => errors::wrong_database_name(name),
        NameOf::Table => errors::wrong_table_name(name),
        NameOf::Column => errors::wrong_column_name(name),
        NameOf::Index => errors::wrong_index_name(name),
    })
}

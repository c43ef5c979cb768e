//! Primary keys and indexes.

use reckon_catalog::{Column, Index, KeyPart, Table, same_name};
use reckon_error::{Result, unsupported};
use reckon_sql::ast::{self, Constraint, IndexDef, IndexKind};
use reckon_types::{DataType, StringKind};

use super::limits::value_bytes;
use super::{NameOf, check_name};
use crate::{Ddl, errors};

/// The name of every primary key.
pub(crate) const PRIMARY: &str = "PRIMARY";

const MAX_KEYS: usize = 64;
const MAX_PARTS: usize = 16;
const MAX_KEY_BYTES: u64 = 3072;
const MAX_COMMENT_CHARS: usize = 1024;
/// Leaves room for a suffix up to `_99`.
const MAX_STEM_CHARS: usize = 61;

/// Keys are the only constraints that are supported.
pub(crate) fn index_of(constraint: &Constraint) -> Result<&IndexDef> {
    match constraint {
        Constraint::Index(index) if index.invisible => Err(unsupported("invisible indexes")),
        Constraint::Index(index) => Ok(index),
        Constraint::ForeignKey(_) => Err(unsupported("foreign keys")),
        Constraint::Check { .. } => Err(unsupported("CHECK constraints")),
    }
}

impl Ddl<'_> {
    /// An index is added last, and has no id yet.
    pub(crate) fn add_key(&self, table: &mut Table, key: &IndexDef) -> Result<()> {
        if table.indexes.len() + usize::from(!table.primary_key.is_empty()) >= MAX_KEYS {
            return Err(errors::too_many_keys(MAX_KEYS));
        }
        let parts = key_parts(table, &key.parts)?;
        let comment = key.comment.as_deref().unwrap_or_default();
        if key.kind == IndexKind::Primary {
            if !table.primary_key.is_empty() {
                return Err(errors::second_primary_key());
            }
            if !comment.is_empty() {
                return Err(unsupported("a comment on a primary key"));
            }
            table.primary_key = parts;
            return Ok(());
        }
        let name = match &key.name {
            Some(name) => name.clone(),
            None => free_name(table, &table.columns[parts[0].column].name),
        };
        check_name(NameOf::Index, &name)?;
        if table.index_position(&name).is_some() {
            return Err(errors::duplicate_key_name(name));
        }
        let unique = key.kind == IndexKind::Unique;
        if table.indexes.iter().any(|other| other.parts == parts && other.unique == unique) {
            self.cx.warn(errors::redundant_index(&name, &table.database, &table.name));
        }
        let comment = self.comment(comment, MAX_COMMENT_CHARS, |most| {
            errors::index_comment_too_long(&name, most)
        })?;
        table.indexes.push(Index { id: 0, name, parts, unique, comment, readable_from: 0 });
        Ok(())
    }
}

/// MySQL's order: those that could be the primary key, the other unique ones, and the rest.
pub(crate) fn sort_indexes(table: &mut Table) {
    let Table { columns, indexes, .. } = table;
    indexes.sort_by_key(|index| (!is_unique_and_not_null(columns, index), !index.unique));
}

pub(crate) fn is_unique_and_not_null(columns: &[Column], index: &Index) -> bool {
    index.unique && index.parts.iter().all(|part| !columns[part.column].nullable)
}

/// The first of `column`, `column_2`, `column_3` and so on that no key has.
fn free_name(table: &Table, column: &str) -> String {
    let (mut name, mut number) = (column.to_owned(), 1);
    while same_name(&name, PRIMARY) || table.index_position(&name).is_some() {
        number += 1;
        name = format!("{column:.MAX_STEM_CHARS$}_{number}");
    }
    name
}

fn key_parts(table: &Table, written: &[ast::KeyPart]) -> Result<Vec<KeyPart>> {
    if written.len() > MAX_PARTS {
        return Err(errors::too_many_key_parts(MAX_PARTS));
    }
    let (mut parts, mut bytes) = (Vec::<KeyPart>::new(), 0);
    for part in written {
        let column = table.column_position(&part.column);
        let column = column.ok_or_else(|| errors::unknown_key_column(&part.column))?;
        if parts.iter().any(|earlier| earlier.column == column) {
            return Err(errors::duplicate_column(&part.column));
        }
        check_indexable(part, &table.columns[column].data_type)?;
        bytes += value_bytes(&table.columns[column].data_type);
        parts.push(KeyPart { column, descending: part.descending });
    }
    if bytes > MAX_KEY_BYTES {
        return Err(errors::key_too_long(MAX_KEY_BYTES));
    }
    Ok(parts)
}

fn check_indexable(part: &ast::KeyPart, data_type: &DataType) -> Result<()> {
    use DataType::String;
    match (data_type, part.prefix) {
        (_, Some(0)) => Err(errors::empty_prefix(&part.column)),
        (String { kind: StringKind::Text(_), .. }, None) => Err(errors::blob_in_key(&part.column)),
        (String { kind: StringKind::Text(_), .. }, Some(_)) => Err(unsupported("prefix keys")),
        (String { length: 0, .. }, None) => Err(errors::cannot_index(&part.column)),
        (String { length, .. }, Some(prefix)) if prefix < u64::from(*length) => {
            Err(unsupported("prefix keys"))
        }
        (String { length, .. }, Some(prefix)) if prefix == u64::from(*length) => Ok(()),
        (_, Some(_)) => Err(errors::wrong_prefix()),
        (_, None) => Ok(()),
    }
}

//! A table's definition, as it is stored.

use reckon_store::Version;
use reckon_types::{Collation, DataType};
use serde::{Deserialize, Serialize};

use crate::StoredValue;

/// Tables, indexes and regions draw their ids from one counter, and no id is used twice.
pub type TableId = u32;
pub type IndexId = u32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub id: TableId,
    pub database: String,
    pub name: String,
    pub columns: Vec<Column>,
    /// Rows are stored in this order. Empty when they are stored by a hidden row id instead.
    pub primary_key: Vec<KeyPart>,
    /// The secondary indexes.
    pub indexes: Vec<Index>,
    pub collation: Collation,
    pub comment: String,
    /// Above every column id that was ever used, so a dropped column's cells are never misread.
    pub next_column_id: u32,
    /// Snapshots older than this predate the table. None outlives the process, so it is not stored.
    #[serde(skip)]
    pub readable_from: Version,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    /// Names the column's cells in stored rows. It starts at 1.
    pub id: u32,
    pub name: String,
    pub data_type: DataType,
    pub nullable: bool,
    pub default: ColumnDefault,
    pub on_update_now: bool,
    pub auto_increment: bool,
    pub comment: String,
    pub spelling: Spelling,
}

/// How a column's type was written, where MySQL prints that back. It changes no value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spelling {
    #[default]
    Plain,
    /// `BOOL` or `TINYINT(1)`, which drivers read as a truth value.
    Boolean,
    /// With a character set or a collation, even if that is the table's.
    WithCollation,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ColumnDefault {
    /// NULL if the column may be NULL. Otherwise a value must be given.
    None,
    /// As a row would hold it: a TIMESTAMP is in UTC.
    Value(StoredValue),
    Now,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Index {
    pub id: IndexId,
    pub name: String,
    pub parts: Vec<KeyPart>,
    pub unique: bool,
    pub comment: String,
    /// Snapshots older than this predate the index's entries.
    #[serde(skip)]
    pub readable_from: Version,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyPart {
    /// A position in [`Table::columns`].
    pub column: usize,
    pub descending: bool,
}

impl Table {
    pub fn column_position(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| same_name(&column.name, name))
    }

    pub fn index_position(&self, name: &str) -> Option<usize> {
        self.indexes.iter().position(|index| same_name(&index.name, name))
    }

    pub fn auto_increment_column(&self) -> Option<usize> {
        self.columns.iter().position(|column| column.auto_increment)
    }

    /// The type of the handle, if rows are stored in the ascending order of one integer.
    pub fn integer_handle(&self) -> Option<&DataType> {
        match self.primary_key[..] {
            [] => Some(&DataType::BIGINT),
            [KeyPart { column, descending: false }] => Some(&self.columns[column].data_type)
                .filter(|data_type| matches!(data_type, DataType::Int { .. })),
            _ => None,
        }
    }

    /// The positions of the columns that an index's entries hold: its own, then the primary key's.
    pub fn columns_in<'a>(&'a self, index: &'a Index) -> impl Iterator<Item = usize> + 'a {
        let is_own = |part: &KeyPart| index.parts.iter().any(|own| own.column == part.column);
        let others = self.primary_key.iter().filter(move |part| !is_own(part));
        index.parts.iter().chain(others).map(|part| part.column)
    }

    /// The parts of an index, or of the primary key for `None`.
    pub fn key_parts<'a>(&'a self, index: Option<&'a Index>) -> &'a [KeyPart] {
        index.map_or(&self.primary_key, |index| &index.parts)
    }
}

/// Columns, indexes and their aliases are named without regard to case. Tables and databases are not.
pub fn same_name(a: &str, b: &str) -> bool {
    if a.is_ascii() && b.is_ascii() {
        return a.eq_ignore_ascii_case(b);
    }
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}

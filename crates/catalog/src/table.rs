//! A table's definition, as it is stored.

use std::collections::BTreeMap;
use std::fmt;

use reckon_store::Version;
use reckon_types::{Collation, DataType, NumberFormat};
use serde::{Deserialize, Serialize};

use crate::{ChangeLog, Check, ForeignKey, StoredValue};

/// Tables, indexes and regions draw their ids from one counter, and no id is used twice.
pub type TableId = u32;
pub type IndexId = u32;

/// Names the place where a table's rows are stored, as [`TableId`] names the table itself.
///
/// It begins the keys of rows and index entries. What describes those rows goes by it too: counters,
/// regions and statistics. Locks and definitions go by the table's id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct StorageId(u32);

impl StorageId {
    pub fn number(self) -> u32 {
        self.0
    }

    /// As keys hold it.
    pub fn to_be_bytes(self) -> [u8; 4] {
        self.0.to_be_bytes()
    }

    pub fn from_be_bytes(bytes: [u8; 4]) -> Self {
        Self(u32::from_be_bytes(bytes))
    }
}

impl fmt::Display for StorageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub id: TableId,
    /// Set if the rows are not stored under the table's own id. Read it through [`Self::storage`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub storage_id: Option<StorageId>,
    pub database: String,
    pub name: String,
    pub columns: Vec<Column>,
    /// Rows are stored in this order. Empty when they are stored by a hidden row id instead.
    pub primary_key: Vec<KeyPart>,
    /// The primary key was written with `USING BTREE`, which is only printed back.
    pub primary_names_btree: bool,
    pub primary_comment: String,
    /// The secondary indexes.
    pub indexes: Vec<Index>,
    /// In order of name, as the foreign keys are.
    pub checks: Vec<Check>,
    pub foreign_keys: Vec<ForeignKey>,
    pub collation: Collation,
    pub comment: String,
    /// Those that tune MySQL's storage, such as `ROW_FORMAT`. They are only printed back.
    pub options: BTreeMap<String, String>,
    /// In seconds since 1970.
    pub created: i64,
    /// Above every column id that was ever used, so a dropped column's cells are never misread.
    pub next_column_id: u32,
    /// Set while DDL follows its writers, and until the log is reclaimed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change_log: Option<ChangeLog>,
    /// Only one session's schema has it.
    #[serde(skip)]
    pub temporary: bool,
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
    #[serde(default, skip_serializing_if = "NumberFormat::is_plain")]
    pub format: NumberFormat,
    pub nullable: bool,
    pub default: ColumnDefault,
    pub on_update_now: bool,
    pub auto_increment: bool,
    pub comment: String,
    pub spelling: Spelling,
    pub generated: Option<Generated>,
    pub visibility: Visibility,
    /// The value in rows that were stored before the column was added. `None` stands for NULL.
    pub absent: Option<StoredValue>,
}

/// Rows hold the value of every generated column, so `stored` only decides which rules apply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Generated {
    /// SQL text, as MySQL prints it.
    pub expr: String,
    pub stored: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Visibility {
    Visible,
    /// Only a statement that names it sees it.
    Invisible,
    /// A generated column that stands for an expression in a key. Nothing lists it.
    Hidden,
}

/// How a column's type was written, where MySQL prints that back. It changes no value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spelling {
    #[default]
    Plain,
    /// With a character set or a collation, even if that is the table's.
    WithCollation,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ColumnDefault {
    /// NULL if the column may be NULL. Otherwise a value must be given.
    None,
    /// After DROP DEFAULT a value must be given, though the column may be NULL.
    Dropped,
    /// As a row would hold it: a TIMESTAMP is in UTC.
    Value(StoredValue),
    Now,
    /// SQL text, as MySQL prints it.
    Expr(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Index {
    pub id: IndexId,
    pub name: String,
    pub parts: Vec<KeyPart>,
    #[serde(rename = "unique")]
    pub kind: IndexKind,
    /// It is kept up to date, but no plan reads it.
    pub invisible: bool,
    /// It was made for a foreign key, and goes when another index can serve that.
    pub implicit: bool,
    /// It was written with `USING BTREE`, which is only printed back.
    pub names_btree: bool,
    pub comment: String,
    /// Snapshots older than this predate the index's entries.
    #[serde(skip)]
    pub readable_from: Version,
}

/// It is stored as the flag `unique`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "bool", into = "bool")]
pub enum IndexKind {
    Plain,
    /// No two rows may have the same values, unless one of those is NULL.
    Unique,
}

impl From<bool> for IndexKind {
    fn from(is_unique: bool) -> Self {
        if is_unique { Self::Unique } else { Self::Plain }
    }
}

impl From<IndexKind> for bool {
    fn from(kind: IndexKind) -> Self {
        match kind {
            IndexKind::Plain => false,
            IndexKind::Unique => true,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyPart {
    /// A position in [`Table::columns`].
    pub column: usize,
    pub descending: bool,
    /// The key holds only this many characters of the value.
    pub prefix: Option<u32>,
}

impl Column {
    /// One that may be NULL, with no attributes.
    pub fn new(id: u32, name: String, data_type: DataType) -> Self {
        Self {
            id,
            name,
            data_type,
            nullable: true,
            default: ColumnDefault::None,
            on_update_now: false,
            auto_increment: false,
            comment: String::new(),
            format: NumberFormat::default(),
            spelling: Spelling::Plain,
            generated: None,
            visibility: Visibility::Visible,
            absent: None,
        }
    }

    pub fn is_visible(&self) -> bool {
        self.visibility == Visibility::Visible
    }

    pub fn is_hidden(&self) -> bool {
        self.visibility == Visibility::Hidden
    }

    pub fn is_virtual(&self) -> bool {
        self.generated.as_ref().is_some_and(|generated| !generated.stored)
    }
}

impl Index {
    pub fn new(id: IndexId, name: String, parts: Vec<KeyPart>, kind: IndexKind) -> Self {
        Self {
            id,
            name,
            parts,
            kind,
            invisible: false,
            implicit: false,
            names_btree: false,
            comment: String::new(),
            readable_from: 0,
        }
    }

    pub fn is_unique(&self) -> bool {
        self.kind == IndexKind::Unique
    }
}

impl KeyPart {
    pub fn ascending(column: usize) -> Self {
        Self { column, descending: false, prefix: None }
    }
}

impl Table {
    /// One with no keys and no constraints. The columns' ids must count from 1.
    pub fn new(id: TableId, database: &str, name: &str, columns: Vec<Column>) -> Self {
        Self {
            id,
            storage_id: None,
            database: database.into(),
            name: name.into(),
            next_column_id: columns.len() as u32 + 1,
            columns,
            primary_key: Vec::new(),
            primary_names_btree: false,
            primary_comment: String::new(),
            indexes: Vec::new(),
            checks: Vec::new(),
            foreign_keys: Vec::new(),
            collation: Collation::DEFAULT,
            comment: String::new(),
            options: BTreeMap::new(),
            created: 0,
            change_log: None,
            temporary: false,
            readable_from: 0,
        }
    }

    pub fn storage(&self) -> StorageId {
        self.storage_id.unwrap_or(StorageId(self.id))
    }

    /// Makes it another table, whose rows are stored under that id.
    pub fn set_new_id(&mut self, id: TableId) {
        self.id = id;
        self.storage_id = None;
        self.change_log = None;
    }

    /// Whether a snapshot of this version lacks the entries of one of its indexes.
    pub fn has_index_after(&self, version: Version) -> bool {
        self.indexes.iter().any(|index| index.readable_from > version)
    }

    pub fn column_position(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| same_name(&column.name, name))
    }

    pub fn position_of(&self, column_id: u32) -> Option<usize> {
        self.columns.iter().position(|column| column.id == column_id)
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
            [KeyPart { column, descending: false, .. }] => Some(&self.columns[column].data_type)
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

    /// Whether an index's entries hold a column's whole value, and not just a prefix.
    pub fn covers(&self, index: &Index, column: usize) -> bool {
        let is_whole = |part: &KeyPart| part.column == column && part.prefix.is_none();
        index.parts.iter().chain(&self.primary_key).any(is_whole)
    }
}

/// Columns, indexes and their aliases are named without regard to case. Tables and databases are not.
pub fn same_name(a: &str, b: &str) -> bool {
    if a.is_ascii() && b.is_ascii() {
        return a.eq_ignore_ascii_case(b);
    }
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}

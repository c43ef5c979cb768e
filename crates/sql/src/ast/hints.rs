//! Hints: those of a `/*+ ... */` comment, and `USE INDEX` and its kin after a table's name.

use std::fmt::{self, Display, Formatter};

use super::TableName;
use crate::lexer::is_word_byte;
use crate::quoting::quote_identifier;

/// One hint of a `/*+ ... */` comment. It prints as text that parses to the same hint.
///
/// A table is named as FROM names it: by its alias, if it has one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hint {
    MaxExecutionTime {
        milliseconds: u32,
    },
    MemoryQuota {
        bytes: u64,
    },
    ResourceGroup(String),
    SetVar {
        variable: String,
        value: String,
    },
    /// `USE_INDEX`, `FORCE_INDEX` or `INDEX`, and `IGNORE_INDEX` or `NO_INDEX`.
    Index {
        kind: IndexHintKind,
        table: TableName,
        indexes: Vec<String>,
    },
    /// How to join each of one or more tables.
    JoinMethod {
        method: JoinMethodHint,
        tables: Vec<TableName>,
    },
    /// One or more tables to read first, in this order.
    Leading(Vec<TableName>),
    /// Read the tables in the order of FROM. Also `JOIN_FIXED_ORDER`.
    StraightJoin,
    /// One of the hints above, with arguments that it cannot take. The name is in upper case.
    WrongArguments {
        name: String,
        arguments: String,
    },
    /// The name is in upper case.
    Unknown {
        name: String,
        arguments: String,
    },
    /// The rest of a comment, from where it stopped making sense.
    Malformed(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinMethodHint {
    /// `HASH_JOIN`
    Hash,
    /// `INL_JOIN`
    Index,
}

/// `USE INDEX (a, b)`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IndexHint {
    pub kind: IndexHintKind,
    pub purpose: Option<IndexHintPurpose>,
    /// The primary key is `PRIMARY`.
    pub indexes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexHintKind {
    Use,
    Force,
    Ignore,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexHintPurpose {
    Join,
    OrderBy,
    GroupBy,
}

impl Hint {
    /// As it is printed. A malformed hint has none.
    pub fn name(&self) -> &str {
        match self {
            Self::MaxExecutionTime { .. } => "MAX_EXECUTION_TIME",
            Self::MemoryQuota { .. } => "MEMORY_QUOTA",
            Self::ResourceGroup(_) => "RESOURCE_GROUP",
            Self::SetVar { .. } => "SET_VAR",
            Self::Index { kind: IndexHintKind::Use, .. } => "USE_INDEX",
            Self::Index { kind: IndexHintKind::Force, .. } => "FORCE_INDEX",
            Self::Index { kind: IndexHintKind::Ignore, .. } => "IGNORE_INDEX",
            Self::JoinMethod { method: JoinMethodHint::Hash, .. } => "HASH_JOIN",
            Self::JoinMethod { method: JoinMethodHint::Index, .. } => "INL_JOIN",
            Self::Leading(_) => "LEADING",
            Self::StraightJoin => "STRAIGHT_JOIN",
            Self::WrongArguments { name, .. } | Self::Unknown { name, .. } => name,
            Self::Malformed(_) => "",
        }
    }
}

impl Display for Hint {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let arguments = match self {
            Self::MaxExecutionTime { milliseconds } => milliseconds.to_string(),
            Self::MemoryQuota { bytes } => bytes.to_string(),
            Self::ResourceGroup(group) => word(group),
            Self::SetVar { variable, value } => format!("{} = {}", word(variable), word(value)),
            Self::Index { table, indexes, .. } => {
                let indexes = indexes.iter().map(|index| word(index));
                list([table_name(table)].into_iter().chain(indexes))
            }
            Self::JoinMethod { tables, .. } | Self::Leading(tables) => {
                list(tables.iter().map(table_name))
            }
            Self::StraightJoin => String::new(),
            Self::WrongArguments { arguments, .. } | Self::Unknown { arguments, .. } => {
                arguments.clone()
            }
            Self::Malformed(text) => return f.write_str(text),
        };
        write!(f, "{}({arguments})", self.name())
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

fn table_name(table: &TableName) -> String {
    match &table.schema {
        Some(schema) => format!("{}.{}", word(schema), word(&table.name)),
        None => word(&table.name),
    }
}

/// In quotes only if it needs them. Inside a hint, no word is reserved.
fn word(text: &str) -> String {
    let is_plain = !text.is_empty() && text.bytes().all(is_word_byte);
    if is_plain { text.to_owned() } else { quote_identifier(text) }
}

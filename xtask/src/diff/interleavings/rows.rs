//! The two tables that schedules work on, and the entries of their indexes.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

pub(super) const COLUMNS: &str = "(id INT PRIMARY KEY, u INT, k INT, v INT, UNIQUE (u), KEY (k))";
/// Stands for NULL in `u`. Every other value is greater.
pub(super) const NULL: i32 = -1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Table {
    T,
    S,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Index {
    Primary,
    Unique,
    Plain,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Row {
    pub(super) id: i32,
    pub(super) u: i32,
    pub(super) k: i32,
    pub(super) v: i32,
}

/// A place in an index. They sort as in the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry {
    pub(super) table: Table,
    pub(super) index: Index,
    pub(super) value: i32,
    pub(super) id: i32,
}

/// The contents of both tables, by table and id.
pub(super) type Rows = BTreeMap<(Table, i32), Row>;

impl Table {
    pub(super) const ALL: [Self; 2] = [Self::T, Self::S];

    pub(super) fn other(self) -> Self {
        if self == Self::T { Self::S } else { Self::T }
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(if *self == Self::T { "t" } else { "s" })
    }
}

impl Index {
    pub(super) const ALL: [Self; 3] = [Self::Primary, Self::Unique, Self::Plain];

    pub(super) fn name(self) -> &'static str {
        ["PRIMARY", "u", "k"][self as usize]
    }
}

/// Its column.
impl Display for Index {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(["id", "u", "k"][*self as usize])
    }
}

impl Row {
    pub(super) fn get(self, index: Index) -> i32 {
        [self.id, self.u, self.k][index as usize]
    }

    pub(super) fn with(self, index: Index, value: i32) -> Self {
        match index {
            Index::Primary => Self { id: value, ..self },
            Index::Unique => Self { u: value, ..self },
            Index::Plain => Self { k: value, ..self },
        }
    }

    pub(super) fn entry(self, table: Table, index: Index) -> Entry {
        Entry { table, index, value: self.get(index), id: self.id }
    }

    pub(super) fn entries(self, table: Table) -> [Entry; 3] {
        Index::ALL.map(|index| self.entry(table, index))
    }

    pub(super) fn text(self, separator: &str) -> String {
        let text = |value: i32| if value == NULL { "NULL".into() } else { value.to_string() };
        [self.id, self.u, self.k, self.v].map(text).join(separator)
    }
}

pub(super) fn rows_of(rows: &Rows, table: Table) -> impl Iterator<Item = Row> {
    rows.range((table, i32::MIN)..=(table, i32::MAX)).map(|(_, row)| *row)
}

pub(super) fn entries_of(rows: &Rows) -> impl Iterator<Item = Entry> {
    rows.iter().flat_map(|((table, _), row)| row.entries(*table))
}

pub(super) fn has_entry(rows: &Rows, entry: Entry) -> bool {
    rows.get(&(entry.table, entry.id)).is_some_and(|row| row.get(entry.index) == entry.value)
}

/// A statement for each table that has rows.
pub(super) fn inserts(rows: &Rows) -> Vec<String> {
    let insert = |table| {
        let values = rows_of(rows, table).map(|row| format!("({})", row.text(", ")));
        let values = Vec::from_iter(values).join(", ");
        (!values.is_empty()).then(|| format!("INSERT INTO {table} VALUES {values}"))
    };
    Table::ALL.into_iter().filter_map(insert).collect()
}

//! What the import needs to know of its table.

use anyhow::{Result, bail};
use mysql::Conn;
use mysql::prelude::Queryable;

use crate::report::client_error;

const NO_SUCH_TABLE: u16 = 1146;

pub(crate) struct Table {
    pub(crate) name: String,
    pub(crate) quoted_name: String,
    pub(crate) columns: Vec<Column>,
}

#[derive(Clone)]
pub(crate) struct Column {
    pub(crate) name: String,
    /// Such as `decimal(8,2) unsigned`.
    pub(crate) type_name: String,
    pub(crate) kind: ColumnKind,
    pub(crate) is_nullable: bool,
    pub(crate) is_auto_increment: bool,
    pub(crate) is_generated: bool,
}

/// Each number is how many decimals the column keeps.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ColumnKind {
    Text,
    Json,
    /// ENUM and SET.
    Members,
    Integer,
    Bit,
    Decimal(usize),
    Float,
    Year,
    Date,
    DateTime(usize),
    Time(usize),
}

impl Table {
    /// `name` may begin with a database and a dot.
    pub(crate) fn describe(name: &str, connection: &mut Conn) -> Result<Self> {
        let quoted_name = Vec::from_iter(name.splitn(2, '.').map(quote)).join(".");
        type Row = (String, String, String, String, mysql::Value, String);
        let column = |(name, type_name, nullable, _, _, extra): Row| Column {
            name,
            kind: ColumnKind::of(&type_name),
            type_name,
            is_nullable: nullable == "YES",
            is_auto_increment: extra.contains("auto_increment"),
            is_generated: extra.contains(" GENERATED"),
        };
        match connection.query_map(format!("SHOW COLUMNS FROM {quoted_name}"), column) {
            Err(mysql::Error::MySqlError(error)) if error.code == NO_SUCH_TABLE => {
                bail!("{}. Create it first, or name its database with --database", error.message)
            }
            columns => {
                Ok(Self { name: name.into(), quoted_name, columns: columns.map_err(client_error)? })
            }
        }
    }

    /// An exact name wins over one that differs in case, or in what lies between its words.
    pub(crate) fn column(&self, heading: &str) -> Option<&Column> {
        let exact = self.columns.iter().find(|column| column.name == heading.trim());
        exact.or_else(|| self.columns.iter().find(|column| same_name(&column.name, heading)))
    }
}

impl ColumnKind {
    fn of(type_name: &str) -> Self {
        let mut parts = type_name.split(['(', ',', ')', ' ']);
        let name = parts.next();
        let mut sizes = parts.map_while(|part| part.parse().ok());
        match name.unwrap_or_default() {
            "tinyint" | "smallint" | "mediumint" | "int" | "bigint" => Self::Integer,
            "decimal" | "float" | "double" => sizes.nth(1).map_or(Self::Float, Self::Decimal),
            "datetime" | "timestamp" => Self::DateTime(sizes.next().unwrap_or(0)),
            "time" => Self::Time(sizes.next().unwrap_or(0)),
            "enum" | "set" => Self::Members,
            "bit" => Self::Bit,
            "date" => Self::Date,
            "json" => Self::Json,
            "year" => Self::Year,
            _ => Self::Text,
        }
    }
}

pub(crate) fn same_name(one: &str, other: &str) -> bool {
    let letters = |name: &str| {
        let kept = name.chars().filter(|it| !it.is_whitespace() && !"_-".contains(*it));
        kept.flat_map(char::to_lowercase).collect::<String>()
    };
    letters(one) == letters(other)
}

pub(crate) fn quote(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

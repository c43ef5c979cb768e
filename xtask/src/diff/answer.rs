//! Runs a case on one server, and holds what came back in a form that can be compared.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::{Context, Result};
use mysql::consts::{ColumnFlags, ColumnType};
use mysql::prelude::Queryable;
use mysql::{Column, Value};

use super::generate::Case;
use crate::client::Client;

const BINARY_COLLATION: u16 = 63;

#[derive(Default)]
pub(super) struct Answer {
    pub(super) error: Option<(u16, String)>,
    pub(super) types: Vec<String>,
    /// Of a write: the count of affected rows, and then the table.
    pub(super) rows: Vec<Vec<String>>,
    pub(super) warnings: BTreeSet<u16>,
}

impl Answer {
    /// The first way in which two answers differ. Warnings do not count.
    pub(super) fn difference(&self, other: &Self) -> Option<&'static str> {
        let number = |answer: &Self| answer.error.as_ref().map(|(number, _)| *number);
        [
            ("error", number(self) != number(other)),
            ("type", self.types != other.types),
            ("value", self.rows != other.rows),
        ]
        .into_iter()
        .find_map(|(aspect, differs)| differs.then_some(aspect))
    }

    /// Shows only the rows that `other` lacks, and in a long row only the cells that differ.
    pub(super) fn against<'a>(&'a self, other: &'a Self) -> impl fmt::Display + 'a {
        fmt::from_fn(move |f| {
            if let Some((number, message)) = &self.error {
                return write!(f, "error {number}: {message:.120}");
            }
            write!(f, "{} rows of {}:", self.rows.len(), self.types.join(", "))?;
            let count = |answer: &Self, row: &[String]| {
                answer.rows.iter().filter(|each| **each == row).count()
            };
            for row in self.rows.iter().filter(|row| count(self, row) > count(other, row)).take(3) {
                let twin = other.rows.iter().find(|twin| row.len() > 8 && twin[0] == row[0]);
                let is_shown = |at: &usize| twin.is_none_or(|twin| twin[*at] != row[*at]);
                let cells = (0..row.len()).filter(is_shown).map(|at| &row[at][..]);
                write!(f, " ({:.100})", Vec::from_iter(cells).join(", "))?;
            }
            if self.warnings.is_empty() { Ok(()) } else { write!(f, " {:?}", self.warnings) }
        })
    }
}

/// A connection to one of the two servers, in a database of its own.
pub(super) struct Side {
    client: Client,
    database: String,
    is_lax: bool,
}

impl Side {
    pub(super) fn connect(port: u16, tables: &[String]) -> Result<Self> {
        let mut client = Client::connect_to(port, None).with_context(|| format!("port {port}"))?;
        let database = format!("reckon_diff_{}", std::process::id());
        client.run(&format!("CREATE DATABASE {database}"))?;
        let mut peer = Self { client, database, is_lax: false };
        peer.client.run(&format!("USE {}", peer.database))?;
        peer.client.run("SET NAMES utf8mb4")?;
        peer.client.run("SET time_zone = '+02:00'")?;
        tables.iter().try_for_each(|statement| peer.client.run(statement))?;
        Ok(peer)
    }

    /// Fails only if the connection does. A write is rolled back.
    pub(super) fn answer(&mut self, case: &Case) -> Result<Answer> {
        if std::mem::replace(&mut self.is_lax, case.is_lax) != case.is_lax {
            self.client.run(if case.is_lax {
                "SET sql_mode = ''"
            } else {
                "SET sql_mode = DEFAULT"
            })?;
        }
        if !case.is_write() {
            let mut answer = self.query(&case.sql)?;
            if !case.is_ordered() {
                answer.rows.sort();
            }
            return Ok(answer);
        }
        self.client.run("BEGIN")?;
        let mut answer = self.query(&case.sql)?;
        answer.rows.extend(self.query("SELECT * FROM c ORDER BY id")?.rows);
        self.client.run("ROLLBACK")?;
        Ok(answer)
    }

    fn query(&mut self, sql: &str) -> Result<Answer> {
        match self.try_query(sql) {
            Err(mysql::Error::MySqlError(error)) => {
                Ok(Answer { error: Some((error.code, error.message)), ..Answer::default() })
            }
            outcome => outcome.with_context(|| sql.to_owned()),
        }
    }

    fn try_query(&mut self, sql: &str) -> mysql::Result<Answer> {
        let mut result = self.client.0.query_iter(sql)?;
        let types = Vec::from_iter(result.columns().as_ref().iter().map(type_name));
        let mut rows = Vec::new();
        if types.is_empty() {
            rows.push(vec![format!("{} affected", result.affected_rows())]);
        }
        for row in result.by_ref() {
            rows.push(row?.unwrap().into_iter().map(cell_text).collect());
        }
        drop(result);
        let warnings = match self.client.0.warnings() {
            0 => Vec::new(),
            _ => self.client.0.query_map("SHOW WARNINGS", |row: (Value, u16, Value)| row.1)?,
        };
        Ok(Answer { error: None, types, rows, warnings: warnings.into_iter().collect() })
    }
}

impl Drop for Side {
    fn drop(&mut self) {
        let _ = self.client.run(&format!("DROP DATABASE {}", self.database));
    }
}

/// What decides how a driver hands over a value. Lengths and the sizes of integers are left out.
fn type_name(column: &Column) -> String {
    use ColumnType::*;
    let name = format!("{:?}", column.column_type()).replace("MYSQL_TYPE_", "").to_lowercase();
    match column.column_type() {
        MYSQL_TYPE_TINY | MYSQL_TYPE_SHORT | MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG
        | MYSQL_TYPE_LONGLONG => {
            let is_unsigned = column.flags().contains(ColumnFlags::UNSIGNED_FLAG);
            if is_unsigned { "unsigned" } else { "integer" }.to_owned()
        }
        MYSQL_TYPE_NEWDECIMAL | MYSQL_TYPE_DATETIME | MYSQL_TYPE_TIMESTAMP | MYSQL_TYPE_TIME => {
            format!("{}({})", name.trim_start_matches("new"), column.decimals())
        }
        _ if ["string", "blob", "enum", "set"].iter().any(|end| name.ends_with(end)) => {
            if column.character_set() == BINARY_COLLATION { "binary" } else { "text" }.to_owned()
        }
        _ => name,
    }
}

fn cell_text(value: Value) -> String {
    match value {
        Value::Bytes(bytes) => match str::from_utf8(&bytes) {
            Ok(text) => format!("{text:?}"),
            Err(_) => format!("b\"{}\"", bytes.escape_ascii()),
        },
        other => other.as_sql(true),
    }
}

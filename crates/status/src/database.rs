//! The server's tables and statements, as an account has them.

use std::sync::Arc;

use reckon_accounts::Rights;
use reckon_catalog::SystemTable;
use reckon_error::{Result, internal};
use reckon_sql::ast::ShowKind;
use reckon_types::{DataType, TimeZone, Value, write_text};
use serde_json::Value as Json;

/// What the dashboard and the metrics read, so that their figures and privileges are SQL's.
pub trait Database: Send + Sync {
    /// The rows of `SELECT * FROM database.name`.
    fn table(&self, rights: &Arc<Rights>, database: &str, name: &str) -> Result<Arc<SystemTable>>;

    /// The rows of a SHOW statement about statistics.
    fn statistics(&self, rights: &Arc<Rights>, kind: &ShowKind) -> Result<Arc<SystemTable>>;

    /// Runs one statement. It is called on a thread that has done nothing else.
    fn execute(&self, rights: Rights, sql: &str) -> Result<()>;
}

/// A row by its columns' names in lowercase. Times are in UTC, as RFC 3339 writes them.
pub(crate) type Row = serde_json::Map<String, Json>;

/// One account's reads. They are no statements: they wait in no resource group, need no free
/// connection, and leave nothing in the views that they read but the `status` row's CPU time.
pub(crate) struct TableReader<'a> {
    pub(crate) database: &'a dyn Database,
    pub(crate) rights: Arc<Rights>,
}

impl TableReader<'_> {
    /// A table of `information_schema`.
    pub(crate) fn table(&self, name: &str) -> Result<JsonTable> {
        self.table_in("information_schema", name)
    }

    pub(crate) fn table_in(&self, database: &str, name: &str) -> Result<JsonTable> {
        self.database.table(&self.rights, database, name).map(JsonTable)
    }

    /// The row of `STORE_STATUS`. It never waits for the store.
    pub(crate) fn store_status(&self) -> Result<Row> {
        Ok(self.table("STORE_STATUS")?.rows()?.pop().unwrap_or_default())
    }

    pub(crate) fn show(&self, kind: ShowKind) -> Result<JsonTable> {
        self.database.statistics(&self.rights, &kind).map(JsonTable)
    }
}

pub(crate) struct JsonTable(pub(crate) Arc<SystemTable>);

impl JsonTable {
    pub(crate) fn matching(self, column: &str, value: impl Into<Value>) -> Result<JsonTable> {
        let value = value.into();
        self.filtered(column, move |it| *it == value)
    }

    pub(crate) fn filtered(
        self,
        column: &str,
        keep: impl Fn(&Value) -> bool + Send + Sync + 'static,
    ) -> Result<JsonTable> {
        let table = self.0.filtered(&[column], move |values| keep(&values[0]));
        table.map(JsonTable).ok_or_else(|| internal(format!("{} has no {column}", self.0.name())))
    }

    pub(crate) fn rows(&self) -> Result<Vec<Row>> {
        self.read(|_| true)
    }

    /// Only these columns of each row.
    pub(crate) fn select(&self, columns: &[&str]) -> Result<Vec<Row>> {
        self.read(|name| columns.contains(&name))
    }

    fn read(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Row>> {
        let columns = self.0.columns();
        let wanted: Vec<_> = (0..columns.len()).filter(|&at| is_wanted(&columns[at].0)).collect();
        let field = |(value, &at): (Value, &usize)| {
            let (name, data_type) = &columns[at];
            (name.to_ascii_lowercase(), json(value, data_type))
        };
        let batches = self.0.read(&wanted, &TimeZone::UTC)?;
        let rows = batches.flat_map(|batch| (0..batch.len()).map(move |at| batch.row(at)));
        Ok(rows.map(|row| row.into_iter().zip(&wanted).map(field).collect()).collect())
    }
}

/// A column's value, or zero for NULL.
pub(crate) fn number(row: &Row, column: &str) -> f64 {
    row.get(column).and_then(Json::as_f64).unwrap_or_default()
}

/// Why the store cannot commit or be reached, from [`TableReader::store_status`].
pub(crate) fn store_problem(store: &Row) -> Option<&str> {
    store.get("reason")?.as_str()
}

fn json(value: Value, data_type: &DataType) -> Json {
    let text = || {
        let mut bytes = Vec::new();
        write_text(&value, data_type, &mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    };
    match value {
        Value::Null => Json::Null,
        Value::Int(number) => number.into(),
        Value::UInt(number) => number.into(),
        Value::Double(number) => number.into(),
        Value::DateTime(_) => (text().replace(' ', "T") + "Z").into(),
        _ => text().into(),
    }
}

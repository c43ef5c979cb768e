//! `information_schema.DATA_LOCK_WAITS`

use std::sync::Arc;

use reckon_catalog::{Catalog, Schema, SeenBy, SystemTable, Table, describe_key, keys};
use reckon_insight::{Insight, LatestStatement};
use reckon_store::KeyRange;
use reckon_txn::{Blocked, LockMode, LockTarget, Transactions};
use reckon_types::DataType;

struct Row {
    wait: Blocked,
    waiter: Option<LatestStatement>,
    blocker: Option<LatestStatement>,
    table: Option<Arc<Table>>,
    kind: &'static str,
    key: Option<String>,
}

pub(crate) fn table(
    transactions: Arc<Transactions>,
    catalog: Arc<Catalog>,
    insight: Arc<Insight>,
) -> Arc<SystemTable> {
    let rows = move || {
        let mut waits = transactions.blocked()?;
        let schema = catalog.schema();
        waits.sort_by_key(|wait| (wait.connection, wait.blocking_connection));
        Ok(waits.into_iter().map(|wait| row(wait, &schema, &insight)).collect::<Vec<_>>())
    };
    let digest = |of: &Option<LatestStatement>| Some(of.as_ref()?.digest?.to_string());
    SystemTable::build("DATA_LOCK_WAITS", SeenBy::Owner { user: "USER" }, rows)
        .column("SESSION_ID", |row| u64::from(row.wait.connection))
        .column("USER", |row| Some(row.waiter.as_ref()?.user.clone()))
        .typed_column("SQL_DIGEST", DataType::varchar(64), move |row| digest(&row.waiter))
        .typed_column("SQL_DIGEST_TEXT", DataType::TEXT, |row| row.waiter.as_ref()?.text.clone())
        .column("WAIT_NS", |row| row.wait.waited.as_nanos() as u64)
        .column("LOCK_TYPE", |row| row.kind)
        .column("LOCK_MODE", |row| match row.wait.mode {
            LockMode::IntentionShared => "IS",
            LockMode::IntentionExclusive if row.kind != "RECORD" => "IX",
            LockMode::Shared | LockMode::Gap | LockMode::SkippingGap => "S",
            _ => "X",
        })
        .column("TABLE_SCHEMA", |row| Some(row.table.as_ref()?.database.clone()))
        .column("TABLE_NAME", |row| Some(row.table.as_ref()?.name.clone()))
        .typed_column("LOCK_KEY", DataType::TEXT, |row| row.key.clone())
        .column("BLOCKING_SESSION_ID", |row| u64::from(row.wait.blocking_connection))
        .typed_column("BLOCKING_SQL_DIGEST", DataType::varchar(64), move |row| digest(&row.blocker))
        .finish()
}

fn row(wait: Blocked, schema: &Schema, insight: &Insight) -> Row {
    let (kind, table, key) = match &wait.target {
        LockTarget::Keys(KeyRange { start: key, .. }) => {
            let storage = keys::storage_of(key);
            let table = schema.tables().find(|table| Some(table.storage()) == storage);
            ("RECORD", table, table.map(|table| describe_key(table, key)))
        }
        LockTarget::Table(id) | LockTarget::TableDefinition(id) => {
            ("TABLE", schema.tables().find(|table| table.id == *id), None)
        }
        LockTarget::Named(name) => ("USER LEVEL LOCK", None, Some(name.clone())),
        LockTarget::Schema
        | LockTarget::Commits
        | LockTarget::Metadata(_)
        | LockTarget::StoredBlock(_) => ("GLOBAL", None, None),
    };
    // A node that has just failed still holds its locks, and says nothing of its statements.
    let latest = |connection| insight.latest_statement_anywhere(connection).ok().flatten();
    Row {
        waiter: latest(wait.connection),
        blocker: latest(wait.blocking_connection),
        table: table.cloned(),
        kind,
        key,
        wait,
    }
}

//! One run of a plan.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reckon_catalog::{Catalog, KeyRef, Table};
use reckon_copr::Coprocessor;
use reckon_error::Result;
use reckon_expr::Context;
use reckon_operators::Limit;
use reckon_store::Snapshot;
use reckon_txn::Transaction;
use reckon_types::Value;

use crate::{RunState, RuntimeStats, errors};

/// Everything that a plan needs in order to run once.
#[derive(Clone)]
pub struct Execution {
    pub cx: Arc<Context>,
    pub catalog: Arc<Catalog>,
    pub coprocessor: Arc<Coprocessor>,
    pub transaction: Arc<Mutex<Transaction>>,
    pub tuning: Tuning,
    pub stats: Arc<RuntimeStats>,
    pub state: RunState,
}

/// The session's variables that steer a run and leave its plan alone.
#[derive(Clone, Copy)]
pub struct Tuning {
    pub scan_concurrency: usize,
    pub index_lookup_size: usize,
    pub index_lookup_concurrency: usize,
    pub store_batch_size: usize,
    pub uses_column_cache: bool,
    pub lock_wait_timeout: Duration,
}

impl Execution {
    /// For a part of the plan that runs with other parameters.
    pub(crate) fn nested(&self, parameters: Vec<Value>) -> Self {
        Self { cx: Arc::new(self.cx.nested(parameters)), ..self.clone() }
    }

    /// What a read without locks sees of an index. As in InnoDB, the first such read of a transaction
    /// pins its snapshot.
    pub(crate) fn view_of(&self, table: &Table, key: KeyRef) -> Result<Arc<dyn Snapshot>> {
        let view = self.transaction.lock().consistent_view()?;
        // A snapshot from before a table or an index was made would show it as empty.
        let made = table.index(key).map_or(0, |index| index.readable_from).max(table.readable_from);
        if view.version() < made { Err(errors::definition_changed()) } else { Ok(view) }
    }

    /// How many rows a limit lets through. It has no offset.
    pub(crate) fn rows_within(&self, limit: Option<&Limit>) -> Result<usize> {
        let Some(limit) = limit else { return Ok(usize::MAX) };
        Ok(limit.resolve(&self.cx)?.1.try_into().unwrap_or(usize::MAX))
    }
}

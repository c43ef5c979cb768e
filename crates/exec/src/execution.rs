//! One run of a plan.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reckon_catalog::{Catalog, KeyRef, Table};
use reckon_copr::Coprocessor;
use reckon_error::Result;
use reckon_expr::Context;
use reckon_store::Snapshot;
use reckon_txn::Transaction;
use reckon_types::Value;

use crate::{RunState, RuntimeStats, errors};

/// Everything that a plan needs in order to run once.
#[derive(Clone)]
pub struct Execution {
    pub cx: Arc<Context>,
    pub catalog: Arc<Catalog>,
    pub coprocessor: Coprocessor,
    pub transaction: Arc<Mutex<Transaction>>,
    /// What the plan reads: a snapshot, under the transaction's earlier writes.
    pub view: Arc<dyn Snapshot>,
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

    /// A snapshot from before a table or an index was made would show it as empty.
    pub(crate) fn check_readable(&self, table: &Table, key: KeyRef) -> Result<()> {
        let made = table.index(key).map_or(0, |index| index.readable_from).max(table.readable_from);
        if self.view.version() < made { Err(errors::definition_changed()) } else { Ok(()) }
    }
}

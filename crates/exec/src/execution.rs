//! One run of a plan.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reckon_catalog::{Batches, Catalog, KeyRef, Table};
use reckon_copr::Coprocessor;
use reckon_error::Result;
use reckon_expr::Context;
use reckon_operators::{Measured, Operator, Source, Union};
use reckon_plan::{Node, Operation};
use reckon_store::Snapshot;
use reckon_txn::Transaction;
use reckon_types::{Batch, Value};

use crate::common_table::{CommonRows, RecursiveRows, SpooledRows};
use crate::found_rows::CountingLimit;
use crate::read::{LockRows, LookUp, PointGet, Reader};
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
    pub fn build(&self, node: &Node) -> Result<Box<dyn Operator>> {
        let operator: Box<dyn Operator> = match &node.operation {
            Operation::Dual => Box::new(Source::new(vec![Batch::new(Vec::new(), 1)])),
            Operation::System { table, columns } => {
                Box::new(SystemRows(table.read(columns, &self.cx.time_zone)?))
            }
            Operation::PointGet(get) => Box::new(PointGet::new(self, get)?),
            Operation::Read(reader) => Box::new(Reader::new(self, reader)?),
            Operation::LookUp(look_up) => Box::new(LookUp::new(self, look_up)?),
            Operation::Join(join) => Box::new(self.join(join)?),
            Operation::Common { table, columns } => Box::new(CommonRows::new(self, table, columns)),
            Operation::Recursion(recursion) => Box::new(RecursiveRows::new(self, recursion)?),
            Operation::PreviousRound => {
                Box::new(SpooledRows::new(self.state.previous_round.clone().unwrap_or_default()))
            }
            Operation::CountingLimit { limit, input } => {
                Box::new(CountingLimit::new(self, limit, self.build(input)?)?)
            }
            Operation::Union(branches) => Box::new(Union(
                branches.iter().map(|branch| self.build(branch)).collect::<Result<_>>()?,
            )),
            Operation::Step { step, input } => step.build(self.build(input)?, &self.cx)?,
            Operation::Lock { lock, key, input } => {
                Box::new(LockRows::new(self, *lock, *key, self.build(input)?))
            }
        };
        let stats = self.stats.operator(node.stage.id, &self.cx.ledger);
        Ok(Box::new(Measured::new(node.operation.name(), operator, stats)))
    }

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

struct SystemRows(Batches);

impl Operator for SystemRows {
    fn next(&mut self, _: &Context) -> Result<Option<Batch>> {
        Ok(self.0.next())
    }
}

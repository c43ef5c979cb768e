//! What passes between a client and a store.

use std::sync::Arc;
use std::time::Duration;

use reckon_catalog::StorageId;
use reckon_error::Result;
use reckon_expr::Context;
use reckon_meter::Usage;
use reckon_store::{Key, KeyRange, Snapshot};
use reckon_types::Batch;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{ChildReport, Collected, Placement, PushedPlan, RegionVersion, ReplyTo, Sampling};

/// A client gives up on keys that it has asked for this many times.
pub(crate) const MAX_ATTEMPTS: u32 = 64;

/// A store that serves requests.
pub trait Endpoint: Send + Sync {
    /// Starts on a request without waiting for anything, and answers it exactly once.
    fn send(&self, request: Request, reply_to: ReplyTo);

    /// How many requests can make progress at once. More in flight would only queue.
    fn parallelism(&self) -> usize;

    /// A row by its key and with its stored size, if that needs no read of the store.
    fn cached_row(
        &self,
        _: &PushedPlan,
        _: &dyn Snapshot,
        _key: &Key,
        _: &Context,
    ) -> Result<Option<(Batch, usize)>> {
        Ok(None)
    }

    /// Who serves each region now. A request should hold the tasks of one store.
    fn placement(&self) -> Placement {
        Placement::default()
    }
}

/// What all the requests of one reader have in common.
pub struct Scope {
    pub storage: StorageId,
    pub snapshot: Arc<dyn Snapshot>,
    pub cx: Arc<Context>,
}

/// Keys to read, disjoint and in the order of the scan's direction.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Keys {
    /// Inline, because a look-up can make millions of tasks with one key each.
    Points(SmallVec<[Key; 1]>),
    Ranges(Vec<KeyRange>),
}

impl Keys {
    pub(crate) fn is_empty(&self) -> bool {
        match self {
            Self::Points(keys) => keys.is_empty(),
            Self::Ranges(ranges) => ranges.is_empty(),
        }
    }
}

/// The keys that a reader wants from one region.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub region: RegionVersion,
    pub keys: Keys,
}

#[derive(Clone)]
pub enum Work {
    Rows(Arc<PushedPlan>),
    Analyze(Sampling),
}

pub struct Request {
    pub scope: Arc<Scope>,
    pub work: Work,
    /// The main task, then its children. A task's id is its position here.
    pub tasks: Arc<[Task]>,
    /// The most keys that the reply's page may read. For ANALYZE, from each task.
    pub page_keys: usize,
    /// The page ends with the entry that brings it to this size. ANALYZE has a budget of its own.
    pub page_bytes: usize,
    /// The page costs less than handing it to another thread would.
    pub small: bool,
    /// The store may merge the children's collectors into the main task's. Only ANALYZE heeds it.
    pub allow_analyze_batch_task_data_merge: bool,
}

pub struct Reply {
    /// Everything that this reply cost, for all its tasks. Nothing else in a reply is charged.
    pub usage: Usage,
    pub page: Result<Page>,
}

#[derive(Default)]
pub struct Page {
    /// The plan's output over the keys that the page read, in the order of the tasks.
    pub batches: Vec<Batch>,
    /// For ANALYZE: the main task's rows, and those of the children that were merged.
    pub collector: Option<Box<Collected>>,
    /// A task with no entry was not served, and gave no rows.
    pub entries: Vec<Entry>,
    /// Rows that left the scan, then each step. For EXPLAIN ANALYZE only.
    pub step_rows: SmallVec<[u64; 4]>,
    pub elapsed: Duration,
}

pub struct Entry {
    pub task: usize,
    pub outcome: Outcome,
    /// For ANALYZE.
    pub child: Option<Box<ChildReport>>,
}

impl Entry {
    pub fn new(task: usize, outcome: Outcome) -> Self {
        Self { task, outcome, child: None }
    }
}

#[derive(Serialize, Deserialize)]
pub enum Outcome {
    Done,
    /// The page filled up within this task. These keys are still to be read.
    Paused(Box<Keys>),
    /// The page filled up before this task.
    Waiting,
    /// The region has split since the task was made. Nothing was read.
    StaleEpoch,
}

//! ANALYZE in merged batches under a scan budget.
//!
//! Regions share a request, and the store scans them in parallel and merges their collectors before
//! it replies. Batching must not multiply the scans or the collectors, so the client sends fewer
//! requests at once as they get wider: see [`BatchShape`].

mod client;
mod gauge;
mod service;

use std::sync::Arc;

use reckon_catalog::{KeyRef, Table};
use reckon_expr::Context;
use reckon_meter::Details;
use reckon_stats::{Collector, Survey};
use reckon_store::Direction;

use crate::{PushedPlan, ScanSource};

pub use client::{AnalyzeFigures, AnalyzeScan};
use gauge::{Gauge, Held};
pub(crate) use service::start;

/// The most children that a store merges into one reply.
const MAX_MERGED_CHILDREN: usize = 4;

/// How a budget of scans is spent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BatchShape {
    /// Tasks in one request.
    pub width: usize,
    /// Requests in flight.
    pub outer: usize,
}

impl BatchShape {
    /// `width * outer` is at most `scans`. No children means no batching.
    pub fn new(scans: usize, children: usize) -> Self {
        let width = 1 + children.min(scans.saturating_sub(1)).min(MAX_MERGED_CHILDREN);
        Self { width, outer: (scans / width).max(1) }
    }
}

/// What a request asks of a store for ANALYZE.
#[derive(Clone)]
pub struct Sampling {
    plan: Arc<SamplingPlan>,
    /// That of the client's collector when the request was sent.
    cutoff: u64,
}

struct SamplingPlan {
    survey: Arc<Survey>,
    rows: PushedPlan,
    scans: Arc<Gauge>,
    collectors: Arc<Gauge>,
}

impl SamplingPlan {
    fn new(table: &Arc<Table>, survey: Arc<Survey>) -> Self {
        let rows = PushedPlan::new(
            ScanSource::new(table, KeyRef::Primary, survey.fields()),
            Direction::Forward,
        );
        Self { survey, rows, scans: Arc::default(), collectors: Arc::default() }
    }

    fn collector(&self, cutoff: u64) -> Collected {
        Collected {
            _alive: self.collectors.hold(),
            collector: Collector::with_cutoff(self.survey.clone(), cutoff),
        }
    }
}

/// For a request that goes to another node.
impl Sampling {
    pub(crate) fn new(table: &Arc<Table>, survey: Arc<Survey>, cutoff: u64) -> Self {
        Self { plan: Arc::new(SamplingPlan::new(table, survey)), cutoff }
    }

    pub(crate) fn parts(&self) -> (&ScanSource, &Arc<Survey>, u64) {
        (&self.plan.rows.source, &self.plan.survey, self.cutoff)
    }

    /// The other node cannot be observed, so each task counts as being scanned until the reply.
    pub(crate) fn count_as_scanning(&self, tasks: usize) -> impl Send + use<> {
        Vec::from_iter((0..tasks).map(|_| (self.plan.scans.hold(), self.plan.collectors.hold())))
    }

    pub(crate) fn collected(&self, bytes: &[u8]) -> reckon_error::Result<Collected> {
        let collector = Collector::from_bytes(self.plan.survey.clone(), bytes)?;
        Ok(Collected { collector, _alive: self.plan.collectors.hold() })
    }
}

/// A collector that counts towards `peak_collectors` for as long as it lives.
pub struct Collected {
    collector: Collector,
    _alive: Held,
}

impl Collected {
    pub(crate) fn to_bytes(&self) -> reckon_error::Result<Vec<u8>> {
        self.collector.to_bytes()
    }

    pub fn merge(&mut self, other: Self, cx: &Context) -> reckon_error::Result<()> {
        self.collector.merge(other.collector, &|| cx.check())
    }
}

/// What the entry of a child adds in a reply to ANALYZE. With neither data nor the acknowledgement,
/// the child is unanswered.
pub struct ChildReport {
    pub data: Option<Collected>,
    /// The child's rows are in the page's collector.
    pub data_merged_into_response: bool,
    /// For diagnosis. The reply's usage already covers this work.
    pub details: Details,
}

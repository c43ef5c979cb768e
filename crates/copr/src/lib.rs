//! Regions, and the coprocessor that runs pushed-down work on them.
//!
//! A [`Scan`] is the client: it cuts keys into one [`Task`] for each region, batches tasks into a
//! [`Request`], and sends that to an [`Endpoint`]. The [`Service`] is the endpoint in this process.
//! It answers with one page, on the [`Pool`], and the client asks again for the rest.
//! In a cluster the endpoint is a [`Router`], which passes requests on to other nodes' services.
//! An [`AnalyzeScan`] is a second client of the same boundary, whose pages hold collectors.

mod analyze;
mod blocks;
mod errors;
mod mailbox;
mod page_batches;
mod page_reader;
mod placement;
mod plan;
mod pool;
mod protocol;
mod regions;
mod remote;
mod scan;
mod scan_stats;
mod service;
mod tasks;

use std::sync::Arc;

pub use analyze::{AnalyzeFigures, AnalyzeScan, BatchShape, ChildReport, Collected, Sampling};
pub use blocks::{ColumnCache, WrittenBetween};
pub use mailbox::ReplyTo;
pub use placement::Placement;
pub use plan::{PushedPlan, ScanSource};
pub use pool::Pool;
pub use protocol::{Endpoint, Entry, Keys, Outcome, Page, Reply, Request, Scope, Task, Work};
pub use regions::{RegionInfo, RegionVersion, Regions, interpolate};
pub use remote::{Host, Router};
pub use scan::{Scan, ScanOptions};
pub use scan_stats::{Elapsed, ScanStats};
pub use service::Service;

/// What a client needs to reach the data: where the regions lie, and who serves them.
#[derive(Clone)]
pub struct Coprocessor {
    pub regions: Arc<Regions>,
    pub endpoint: Arc<dyn Endpoint>,
}

impl Coprocessor {
    /// Serves every region from this process.
    pub fn local(regions: Arc<Regions>, pool: Arc<Pool>, cache: Arc<ColumnCache>) -> Self {
        Self { endpoint: Arc::new(Service::new(regions.clone(), pool, cache)), regions }
    }
}

//! What a store adds when several nodes write to it.

use std::sync::Arc;

use reckon_error::Result;
use reckon_peers::NodeId;

use crate::{CommitError, CounterStep, Key, Snapshot, Version, WriteBatch};

/// A stretch of time in which a node keeps all the locks that it is given. Later ones are greater.
///
/// A node may lose its locks without knowing, as when it is paused. Before anyone else gets them,
/// the store stops taking that term's commits.
pub type Term = u64;

/// A commit rewrites a block for each key that lies apart from the others. This many always fit.
pub const SCATTERED_KEYS_PER_COMMIT: usize = 8192;

/// Keeps the other nodes from one kind of change, until it is dropped.
pub struct Turn {
    pub term: Term,
    pub guard: Box<dyn Send>,
}

pub trait ClusterStore: Send + Sync {
    /// Fails with 1213 if `term` is over.
    fn commit_in_term(&self, term: Term, batch: &Arc<WriteBatch>) -> Result<Version, CommitError>;

    fn take_turn(&self, name: &[u8]) -> Result<Turn>;

    /// Takes a step on the cluster's one [`Counter`](crate::Counter) for `key`.
    fn count(&self, key: &Key, ceiling: u64, step: CounterStep) -> Result<u64>;

    /// See [`Snapshot::address`]. It reads nothing yet.
    fn snapshot_at(&self, address: &[u8]) -> Result<Arc<dyn Snapshot>>;

    /// The other nodes that are running, or may yet wake up.
    fn other_nodes(&self) -> Result<Vec<NodeId>>;
}

//! What the processes that write to one store must agree on.

use std::sync::Arc;

use reckon_error::{Result, internal};
use reckon_peers::NodeId;

use crate::{CommitError, Counter, CounterStep, Snapshot, Version, WriteBatch};

/// A stretch of time in which a node keeps all the locks that it is given. Later ones are greater.
///
/// A node may lose its locks without knowing, as when it is paused. Before anyone else gets them,
/// the store stops taking that term's commits.
pub type Term = u64;

/// Keeps the other nodes from one kind of change, until it is dropped.
pub struct ChangeLock {
    /// The term in which it holds. `None` if it cannot be lost.
    pub term: Option<Term>,
    pub guard: Box<dyn Send>,
}

/// Callers go through it alike in a cluster and on a [`SingleNode`].
pub trait Coordinator: Send + Sync {
    /// This process's number among those that write to the store.
    fn node(&self) -> NodeId;

    /// The other nodes that are running, or may yet wake up.
    fn other_nodes(&self) -> Result<Vec<NodeId>>;

    /// Waits until no other node is making the change called `name`.
    fn lock_change(&self, name: &[u8]) -> Result<ChangeLock>;

    /// Takes a step on the one copy of `counter` that hands out its numbers.
    fn count(&self, counter: &Counter, step: CounterStep) -> Result<u64>;

    /// Fails with 1213 if `term` is over.
    fn commit_in_term(&self, term: Term, batch: &Arc<WriteBatch>) -> Result<Version, CommitError>;

    /// See [`Snapshot::address`]. It reads nothing yet.
    fn snapshot_at(&self, address: &[u8]) -> Result<Arc<dyn Snapshot>>;
}

/// The coordinator of a store that no other process writes to. It gives out no terms and no
/// addresses, so it refuses any that it is handed.
pub struct SingleNode;

impl Coordinator for SingleNode {
    fn node(&self) -> NodeId {
        0
    }

    fn other_nodes(&self) -> Result<Vec<NodeId>> {
        Ok(Vec::new())
    }

    fn lock_change(&self, _: &[u8]) -> Result<ChangeLock> {
        Ok(ChangeLock { term: None, guard: Box::new(()) })
    }

    fn count(&self, counter: &Counter, step: CounterStep) -> Result<u64> {
        counter.step_here(step)
    }

    fn commit_in_term(&self, _: Term, _: &Arc<WriteBatch>) -> Result<Version, CommitError> {
        Err(CommitError::Failed(internal("a term from another store")))
    }

    fn snapshot_at(&self, _: &[u8]) -> Result<Arc<dyn Snapshot>> {
        Err(internal("a snapshot of another store"))
    }
}

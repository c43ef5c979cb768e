//! The key-value boundary, on MongoDB.

mod barrier;
mod block;
mod block_store;
mod cache;
mod committer;
mod directory;
mod finder;
mod lane;
mod rewrite;
mod snapshot;

use std::sync::Arc;

use barrier::Barrier;
pub(crate) use block::first_block;
use block_store::BlockStore;
pub(crate) use block_store::{BLOCKS, PIECES};
use cache::BlockCache;
use committer::Committer;
use directory::Directory;
use lane::{CommitLane, Outcome};
use reckon_error::Result;
use reckon_meter::{ServerArc, ServerOwned};
use reckon_peers::NodeId;
use reckon_store::{
    ChangeLock, CommitError, Coordinator, Counter, CounterStep, Limits, Snapshot, Store, Term,
    WriteBatch,
};
use reckon_txn::{LockTarget, locks_lost};
use rewrite::{LARGEST_COMMIT_BYTES, too_large};
use snapshot::MongoSnapshot;

use crate::engine::Engine;
use crate::heads::{self, KnownCommits};
use crate::locks::LockClient;
use crate::members::Members;

/// A commit rewrites a block for each key that lies apart from the others. This many always fit.
const SCATTERED_KEYS_PER_COMMIT: usize = 8192;

pub(crate) struct MongoStore {
    blocks: ServerArc<BlockStore>,
    barrier: Barrier,
    small: ServerOwned<CommitLane>,
    large: ServerOwned<CommitLane>,
    locks: Arc<LockClient>,
    members: Arc<Members>,
}

impl MongoStore {
    pub(crate) fn open(
        engine: &Arc<Engine>,
        members: &Arc<Members>,
        locks: &Arc<LockClient>,
        known_commits: Arc<KnownCommits>,
        family: fn(&[u8]) -> u16,
    ) -> Result<Self> {
        let blocks = ServerArc::share(|| BlockStore {
            engine: engine.clone(),
            directory: Directory::default(),
            cache: BlockCache::default(),
            family,
        });
        let [small, large] = heads::of_node(members.own).map(|head| {
            let committer = Committer {
                blocks: blocks.clone(),
                locks: locks.clone(),
                known_commits: known_commits.clone(),
                head,
                token: members.token,
                session: None,
                commits: 0,
            };
            ServerOwned::try_new(|| committer.claim().map(CommitLane::new))
        });
        let barrier = Barrier::new(blocks.clone(), known_commits);
        Ok(Self {
            blocks,
            barrier,
            small: small?,
            large: large?,
            locks: locks.clone(),
            members: members.clone(),
        })
    }

    fn check_preconditions(&self, batch: &WriteBatch) -> Outcome {
        let latest = self.snapshot().map_err(CommitError::Failed)?;
        for (key, expected) in batch.preconditions() {
            if latest.get(key).map_err(CommitError::Failed)?.as_deref() != expected {
                return Err(CommitError::Conflict);
            }
        }
        Ok(latest.version())
    }
}

impl Store for MongoStore {
    fn snapshot(&self) -> Result<Arc<dyn Snapshot>> {
        Ok(self.barrier.pass()?)
    }

    fn commit_shared(&self, batch: &Arc<WriteBatch>) -> Outcome {
        let commit = |term, _: &_| match self.commit_in_term(term, batch) {
            Err(CommitError::Failed(error)) if error == locks_lost() => None,
            outcome => Some(Ok(outcome)),
        };
        self.locks.in_any_term(commit).map_err(CommitError::Failed)?
    }

    fn limits(&self) -> Limits {
        Limits {
            scattered_keys_per_commit: Some(SCATTERED_KEYS_PER_COMMIT),
            sees_every_commit: false,
        }
    }

    fn coordinator(&self) -> &dyn Coordinator {
        self
    }

    fn memory(&self) -> Vec<(&'static str, u64)> {
        vec![
            ("block cache", self.blocks.cache.bytes()),
            ("block directory", self.blocks.directory.bytes()),
        ]
    }

    fn shrink_caches(&self) {
        self.blocks.with(|blocks| {
            blocks.cache.clear();
            blocks.directory.clear();
        });
    }
}

impl Coordinator for MongoStore {
    fn node(&self) -> NodeId {
        self.members.own
    }

    fn commit_in_term(&self, term: Term, batch: &Arc<WriteBatch>) -> Outcome {
        batch.validate().map_err(CommitError::Failed)?;
        // Asking for a write sorts them all, which must be done under the caller's ledger.
        if batch.iter().next().is_none() {
            return self.check_preconditions(batch);
        } else if batch.bytes() > LARGEST_COMMIT_BYTES {
            return Err(CommitError::Failed(too_large()));
        }
        let lane = if lane::is_large(batch) { &self.large } else { &self.small };
        lane.with(|lane| lane.commit(term, batch))
    }

    fn lock_change(&self, name: &[u8]) -> Result<ChangeLock> {
        self.locks.in_any_term(|term, ledger| {
            let locks =
                self.locks.lock_own(term, vec![LockTarget::Metadata(name.into())], ledger)?;
            Some(locks.map(|locks| ChangeLock { term: Some(term), guard: Box::new(locks) }))
        })
    }

    fn count(&self, counter: &Counter, step: CounterStep) -> Result<u64> {
        self.locks.count(counter.key(), counter.ceiling(), step)
    }

    fn snapshot_at(&self, address: &[u8]) -> Result<Arc<dyn Snapshot>> {
        Ok(MongoSnapshot::new(self.blocks.clone(), &reckon_peers::decode(address)?)?)
    }

    fn other_nodes(&self) -> Result<Vec<NodeId>> {
        self.members.unretired_peers()
    }
}

//! The key-value boundary, on MongoDB.

mod barrier;
mod block;
mod block_store;
mod cache;
mod committer;
mod directory;
mod finder;
mod lane;
mod probe;
mod rewrite;
mod snapshot;
mod staged;
mod written;

use std::sync::Arc;

use barrier::Barrier;
pub(crate) use block::first_block;
use block_store::BlockStore;
pub(crate) use block_store::{BLOCKS, PIECES};
use cache::BlockCache;
use committer::Committer;
use directory::Directory;
use lane::{Basis, CommitLane, Outcome, Refusal};
use probe::ShardProbe;
use reckon_error::Result;
use reckon_meter::{Ledger, ServerArc, ServerOwned, current_ledger};
use reckon_peers::{NodeId, Peers};
use reckon_store::{
    ChangeLock, CommitError, Coordinator, Counter, CounterStep, Health, LARGEST_PART, Limits,
    Parts, Snapshot, Store, Term, Version, WriteBatch,
};
use reckon_txn::{LockService, LockTarget, locks_lost};
use rewrite::{LARGEST_COMMIT_BYTES, first_write};
use snapshot::MongoSnapshot;
use staged::{PartCache, Recovery, with_published};
use written::RecentWrites;
pub(crate) use written::written_between;

use crate::engine::Engine;
use crate::heads::{self, KnownCommits};
use crate::locks::LockClient;
use crate::members::Members;

/// A commit rewrites a block for each key that lies apart from the others. This many fit in one
/// MongoDB transaction, and so need not be staged.
const SCATTERED_KEYS_PER_COMMIT: usize = 8192;

pub(crate) struct MongoStore {
    blocks: ServerArc<BlockStore>,
    barrier: Barrier,
    small: ServerOwned<CommitLane>,
    large: ServerOwned<CommitLane>,
    recovery: Recovery,
    recent_writes: Arc<RecentWrites>,
    /// Only on a sharded cluster.
    probe: Option<Arc<ShardProbe>>,
    locks: Arc<LockClient>,
    members: Arc<Members>,
}

impl MongoStore {
    pub(crate) fn open(
        engine: &Arc<Engine>,
        members: &Arc<Members>,
        locks: &Arc<LockClient>,
        peers: &Arc<dyn Peers>,
        known_commits: Arc<KnownCommits>,
        family: fn(&[u8]) -> u16,
    ) -> Result<Self> {
        let blocks = ServerArc::share(|| BlockStore {
            engine: engine.clone(),
            directory: Directory::default(),
            cache: BlockCache::default(),
            parts: PartCache::default(),
            family,
        });
        let recent_writes = RecentWrites::new(members.token, peers);
        let [small, large] = heads::of_node(members.own).map(|head| {
            let committer = Committer {
                blocks: blocks.clone(),
                locks: locks.clone(),
                known_commits: known_commits.clone(),
                recent_writes: recent_writes.clone(),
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
            recovery: Recovery::new(),
            recent_writes,
            probe: engine.is_sharded.then(|| ShardProbe::start(engine.clone())).transpose()?,
            locks: locks.clone(),
            members: members.clone(),
        })
    }

    fn commit_on_lane(&self, basis: Basis, batch: &Arc<WriteBatch>) -> Outcome {
        // Asking for a write sorts them all, which must be done under the caller's ledger.
        _ = batch.iter();
        let lane = if lane::is_large(batch) { &self.large } else { &self.small };
        lane.with(|lane| lane.commit(basis, batch))
    }

    fn check_preconditions(&self, batch: &WriteBatch) -> Result<Version, CommitError> {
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
        Ok(with_published(&self.barrier.pass()?))
    }

    fn commit_shared(&self, batch: &Arc<WriteBatch>) -> Result<Version, CommitError> {
        let commit = |term, _: &_| match self.commit_in_term(term, batch) {
            Err(CommitError::Failed(error)) if error == locks_lost() => None,
            outcome => Some(Ok(outcome)),
        };
        self.locks.in_any_term(commit).map_err(CommitError::Failed)?
    }

    fn commit_parts(&self, term: Option<Term>, parts: Parts) -> Result<Version, CommitError> {
        let own_term = || self.locks.term(current_ledger().as_ref().unwrap_or(Ledger::server()));
        let term = term.map_or_else(own_term, Ok).map_err(CommitError::Failed)?;
        self.commit_staged(term, parts.batches)
    }

    fn health(&self) -> Health {
        let problem = (self.members.problem())
            .or_else(|| self.probe.as_ref()?.problem())
            .or_else(|| self.locks.problem());
        Health { problem, files: None }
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
            ("block cache", self.blocks.cache.bytes() + self.blocks.parts.bytes()),
            ("block directory", self.blocks.directory.bytes()),
            ("recent writes", self.recent_writes.bytes()),
        ]
    }

    fn shrink_caches(&self) {
        self.blocks.with(|blocks| {
            blocks.cache.clear();
            blocks.parts.clear();
            blocks.directory.clear();
        });
    }
}

impl Coordinator for MongoStore {
    fn node(&self) -> NodeId {
        self.members.own
    }

    fn commit_in_term(&self, term: Term, batch: &Arc<WriteBatch>) -> Result<Version, CommitError> {
        batch.validate().map_err(CommitError::Failed)?;
        if batch.is_empty() {
            return self.check_preconditions(batch);
        }
        // A precondition must hold in the very transaction that writes.
        let can_be_staged = batch.preconditions().len() == 0;
        if batch.bytes() <= LARGEST_COMMIT_BYTES || !can_be_staged {
            let next_key = |from: &[u8]| {
                let checked = batch.preconditions().map(|(key, _)| key).find(|key| *key >= from);
                first_write(batch, from).into_iter().chain(checked.map(Into::into)).min()
            };
            match self.commit_over_published(term, batch, &next_key) {
                Err(Refusal::TooLarge(_)) if can_be_staged => {}
                outcome => return Ok(outcome?),
            }
        }
        self.commit_staged(term, &mut batch.parts(LARGEST_PART))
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
        let point = reckon_peers::decode(address)?;
        Ok(with_published(&MongoSnapshot::new(self.blocks.clone(), &point)?))
    }

    fn other_nodes(&self) -> Result<Vec<NodeId>> {
        self.members.unretired_peers()
    }
}

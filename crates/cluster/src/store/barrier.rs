//! Finds a snapshot that shows every commit which has returned, on whichever node.
//!
//! A time that mongos chooses may lie before a commit that went through another mongos. But every
//! commit writes a head, and the heads lie on one shard, so that shard's time is late enough. If the
//! heads have not changed, neither has anything else, and the last snapshot serves again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use mongodb::bson::doc;
use parking_lot::Mutex;
use reckon_error::{Result, corrupt};
use reckon_meter::{ServerArc, current_ledger};

use super::block_store::BlockStore;
use super::finder::at_time;
use super::snapshot::{MongoSnapshot, SnapshotPoint};
use super::staged::Records;
use crate::engine::{Attempt, CANCEL_CHECK_INTERVAL, Failure, Waiter, parsed};
use crate::heads::{self, Head, HeadCount, KnownCommits, Progress};

/// A snapshot is used again for this long. Its age comes off the time that MongoDB keeps it.
const REUSED_FOR: Duration = Duration::from_secs(2);

pub(super) struct Barrier {
    blocks: ServerArc<BlockStore>,
    known_commits: Arc<KnownCommits>,
    latest: Mutex<Option<Latest>>,
    /// Of the latest snapshot. Unlike that, they can be had while a query is under way.
    records: Mutex<ServerArc<Records>>,
}

struct Latest {
    snapshot: Arc<MongoSnapshot>,
    progress: Progress,
    taken: Instant,
    /// It shows every commit that had returned by then.
    confirmed: Instant,
}

impl Barrier {
    pub(super) fn new(blocks: ServerArc<BlockStore>, known_commits: Arc<KnownCommits>) -> Self {
        Self { blocks, known_commits, latest: Mutex::default(), records: Mutex::default() }
    }

    /// As this node last saw them.
    pub(super) fn known_records(&self) -> ServerArc<Records> {
        self.records.lock().clone()
    }

    /// Callers who arrive during one query share the next.
    pub(super) fn pass(&self) -> Result<Arc<MongoSnapshot>> {
        let arrived = Instant::now();
        let ledger = current_ledger();
        let attempt = || {
            let latest = self.latest.try_lock_for(4 * CANCEL_CHECK_INTERVAL);
            let latest = &mut *latest.ok_or_else(|| Failure::transient("it does not answer"))?;
            match latest {
                Some(latest) if latest.confirmed > arrived => Ok(latest.snapshot.clone()),
                _ => self.confirm(latest, ledger.as_ref()),
            }
        };
        self.blocks.with(|blocks| blocks.engine.retry(ledger.as_ref(), attempt))
    }

    fn confirm(&self, latest: &mut Option<Latest>, waiter: Waiter) -> Attempt<Arc<MongoSnapshot>> {
        let engine = &self.blocks.engine;
        let started = Instant::now();
        let known_commits = self.known_commits.get();
        let (heads, time) = heads::latest(engine, waiter)?;
        let progress = Progress::of(&heads);
        let is_current = |it: &&mut Latest| {
            it.progress == progress
                && progress.covers(&known_commits)
                && it.taken.elapsed() < REUSED_FOR
        };
        if let Some(latest) = latest.as_mut().filter(is_current) {
            latest.confirmed = started;
            return Ok(latest.snapshot.clone());
        }
        // The heads may have moved on between that read and its time.
        let fields = doc! { "commits": 1, "families": 1, "token": 1, "record_changes": 1 };
        let query = at_time(heads::find_all(fields), time);
        let heads: Vec<Head> = parsed(&engine.read(query, waiter)?)?;
        let progress = Progress::of(&heads);
        if !progress.covers(&known_commits) {
            return Err(Failure::transient("it lacks commits that it has acknowledged"));
        }
        self.known_commits.raise(&progress);
        let mut point = SnapshotPoint {
            time: (time.time, time.increment),
            version: progress.version(),
            stamps: stamps(&heads)?,
            heads: HeadCount::of(&heads),
            records: Records::clone(&self.known_records()),
        };
        let changes = heads::record_changes(&heads);
        if changes != point.records.changes {
            let all = MongoSnapshot::new(self.blocks.clone(), &point)?.read_records()?;
            point.records = Records { changes, all };
            *self.records.lock() = ServerArc::share(|| point.records.clone());
        }
        let snapshot = MongoSnapshot::new(self.blocks.clone(), &point)?;
        *latest = Some(Latest {
            snapshot: snapshot.clone(),
            progress,
            taken: started,
            confirmed: started,
        });
        Ok(snapshot)
    }
}

fn stamps(heads: &[Head]) -> Result<Vec<u64>> {
    let mut stamps = Vec::new();
    for (family, commits) in heads.iter().flat_map(|head| &head.families) {
        let family =
            usize::from(family.parse::<u16>().map_err(|_| corrupt("a head in the store"))?);
        stamps.resize(stamps.len().max(family + 1), 0);
        stamps[family] += *commits as u64;
    }
    Ok(stamps)
}

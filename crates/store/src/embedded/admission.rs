//! Holds commits back while flushes or merges lag, and refuses rows when the disk is nearly full.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use reckon_error::Result;
use reckon_meter::current_ledger;
use reckon_spill::DiskSpace;

use super::engine::Engine;
use super::trouble::Cause;
use crate::WriteBatch;

/// One takes commits while the others wait for their flush.
const MOST_MEMTABLES: u64 = 3;
const MOST_RUNS: u64 = 40;
/// Large commits stop sooner, so that a burst of them never holds up the small ones.
const MOST_RUNS_FOR_LARGE_COMMIT: u64 = 24;
const STALL_STEP: Duration = Duration::from_millis(2);
const LONGEST_WAIT_FOR_DISK: Duration = Duration::from_secs(10);
/// A shorter stall is only counted.
const LOGGED_STALL: Duration = Duration::from_secs(1);

/// A small commit's room in the memtables, until it is there.
pub(super) struct Admitted<'a> {
    engine: &'a Engine,
    bytes: u64,
}

impl Drop for Admitted<'_> {
    fn drop(&mut self) {
        self.engine.status.queued_bytes.fetch_sub(self.bytes, Relaxed);
    }
}

impl Engine {
    pub(super) fn admit(&self, batch: &WriteBatch) -> Result<Admitted<'_>> {
        let rows = || batch.iter().filter(|(key, _)| (self.options.is_row_data)(key));
        if self.is_behind() && rows().next().is_some() {
            self.stall(|| self.is_behind())?;
        }
        if self.status.space.cause().is_some() {
            if rows().any(|(_, value)| value.is_some()) {
                self.status.look_at_disk(&self.files);
                self.status.space.cause().map_or(Ok(()), |cause| Err(cause.refusal()))?;
            } else if rows().next().is_some() {
                self.wait_for_room_for_deletions()?;
            }
        }
        let bytes = batch.bytes() as u64;
        self.status.queued_bytes.fetch_add(bytes, Relaxed);
        self.status.written_bytes.fetch_add(bytes, Relaxed);
        Ok(Admitted { engine: self, bytes })
    }

    pub(super) fn is_behind(&self) -> bool {
        let status = &self.status;
        let bytes = status.unflushed_bytes.load(Relaxed) + status.queued_bytes.load(Relaxed);
        bytes >= MOST_MEMTABLES * self.options.memtable_limit()
            || status.runs.load(Relaxed) >= MOST_RUNS
    }

    pub(super) fn has_room_for_run(&self) -> bool {
        self.status.runs.load(Relaxed) < MOST_RUNS_FOR_LARGE_COMMIT
    }

    pub(super) fn wait_for_room_for_run(&self) -> Result<()> {
        if self.has_room_for_run() { Ok(()) } else { self.stall(|| !self.has_room_for_run()) }
    }

    /// Merges are about to give back what earlier deletions have freed, if there were any.
    fn wait_for_room_for_deletions(&self) -> Result<()> {
        let room = || DiskSpace::of(&self.files.folder)?.require_room_for_deletions();
        let began = Instant::now();
        if room().is_err() {
            self.stall(|| room().is_err() && began.elapsed() < LONGEST_WAIT_FOR_DISK)?;
            room().map_err(|error| Cause::of(&error).refusal())?;
        }
        Ok(())
    }

    /// What keeps the store from catching up.
    pub(super) fn hindrance(&self) -> Option<Cause> {
        let status = &self.status;
        let of_merges = status.compaction.cause().filter(|_| !self.has_room_for_run());
        [&status.journal, &status.seal, &status.flush]
            .iter()
            .find_map(|it| it.cause())
            .or(of_merges)
    }

    /// Fails if the statement is killed, or if what it waits for is failing.
    fn stall(&self, must_wait: impl Fn() -> bool) -> Result<()> {
        let status = &self.status;
        let began = Instant::now();
        status.stalls.fetch_add(1, Relaxed);
        // One of those that wait speaks for all.
        let mut has_to_log = status.stalled_commits.fetch_add(1, Relaxed) == 0;
        let outcome = loop {
            if !must_wait() {
                break Ok(());
            }
            if let Some(cause) = self.hindrance() {
                break Err(cause.refusal());
            }
            if let Err(error) = check_cancelled() {
                break Err(error);
            }
            if has_to_log && began.elapsed() >= LOGGED_STALL {
                has_to_log = false;
                tracing::warn!(
                    commits = status.stalled_commits.load(Relaxed),
                    unflushed_bytes = status.unflushed_bytes.load(Relaxed),
                    runs = status.runs.load(Relaxed),
                    "commits are held back until flushes and merges catch up"
                );
            }
            std::thread::sleep(STALL_STEP);
        };
        status.stalled_commits.fetch_sub(1, Relaxed);
        status.stall_ns.fetch_add(began.elapsed().as_nanos() as u64, Relaxed);
        outcome
    }
}

pub(super) fn check_cancelled() -> Result<()> {
    Ok(current_ledger().map_or(Ok(()), |ledger| ledger.check_cancelled())?)
}

//! The thread that merges runs, so that reads have few to look into and dead entries leave the disk.
//!
//! A merge goes through the keys in steps of one table, and each step is stored. So it needs little
//! spare disk, gives way to a more pressing merge, and never holds up a stop.

mod step;
mod waste;

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use reckon_meter::NextRound;
use reckon_spill::DiskSpace;

use self::step::RunMerge;
pub(super) use self::step::merge_into;
use self::waste::Waste;
use super::engine::Engine;
use super::layout::{Layer, Layout};

/// Fewer runs are not worth a merge for their number.
const LEAST_RUNS_TO_MERGE: usize = 4;
/// With this many, half are merged whatever their sizes.
const CROWDED_RUNS: usize = 12;
const REVIEW_INTERVAL: Duration = Duration::from_secs(3);
/// The store is calm if it took less than this part of a memtable since the last review. Less
/// waste than that is never worth any work.
const SMALL_SHARE: u64 = 32;
/// In percent of the files. A busy store saves its time, and a calm one its disk.
const MOST_WASTE_WHEN_BUSY: u64 = 40;
const MOST_WASTE_WHEN_CALM: u64 = 10;
const MOST_UNFLUSHED_WHEN_CALM: u64 = 5;
/// What running statements keep for a moment after a step.
const USUALLY_PINNED_TABLES: u64 = 2;

struct Compactor {
    /// Each has newer runs than the one before, and goes ahead of it.
    merges: Vec<RunMerge>,
    /// Whether the first of them is only to give back disk.
    is_for_waste: bool,
    reviewed: Instant,
    written_bytes_at_review: u64,
    /// Since the last review that found the store calm.
    has_changed: bool,
}

pub(super) fn start(engine: &Arc<Engine>) -> io::Result<()> {
    let mut compactor = Compactor {
        merges: Vec::new(),
        is_for_waste: false,
        reviewed: Instant::now(),
        written_bytes_at_review: 0,
        has_changed: true,
    };
    let round = move |engine: &Arc<Engine>| {
        let has_worked = engine.status.compaction.watch(|| compactor.work(engine));
        if has_worked == Some(true) { NextRound::Now } else { NextRound::After(REVIEW_INTERVAL) }
    };
    engine.compaction_worker.start_on(engine, NextRound::Now, round)
}

impl Compactor {
    /// Returns whether there was anything to do.
    fn work(&mut self, engine: &Engine) -> io::Result<bool> {
        let layout = engine.published.read().layout.clone();
        let settled = layout.settled();
        // A run with a damaged table never empties, so it would be chosen again and again.
        let is_taken = |layer: &Layer| {
            self.merges.iter().any(|merge| merge.has(layer))
                || layer.as_run().is_some_and(|run| run.has_damage())
        };
        let free = &settled[..settled.iter().position(is_taken).unwrap_or(settled.len())];
        let small_bytes = engine.options.memtable_bytes / SMALL_SHARE;
        let crowded = free.get(..CROWDED_RUNS).map(|newest| &newest[..CROWDED_RUNS / 2]);
        if let Some(inputs) = runs_of_like_size(free, small_bytes).or(crowded) {
            self.merges.push(RunMerge::plan(engine, inputs, settled));
        } else if self.merges.is_empty() && self.is_wasteful(engine, &layout, small_bytes)? {
            self.merges.push(RunMerge::plan(engine, settled, settled));
            self.is_for_waste = true;
        }
        let debt_bytes = self.merges.iter().map(|merge| merge.debt_bytes(settled)).sum();
        engine.status.debt_bytes.store(debt_bytes, Relaxed);
        // The memtables are let go, since a step takes a while.
        let settled = settled.to_vec();
        drop(layout);

        let can_wait = self.is_for_waste && self.merges.len() == 1;
        let Some(merge) = self.merges.last_mut() else { return Ok(false) };
        require_room(engine, can_wait)?;
        merge.step(engine, &settled)?;
        self.merges.pop_if(|merge| merge.is_done());
        self.is_for_waste &= !self.merges.is_empty();
        drop(settled);
        engine.free_unread_layouts();
        Ok(true)
    }

    /// Whether all runs should be merged, for the disk that it gives back.
    fn is_wasteful(
        &mut self,
        engine: &Engine,
        layout: &Layout,
        small_bytes: u64,
    ) -> io::Result<bool> {
        if self.reviewed.elapsed() < REVIEW_INTERVAL {
            return Ok(false);
        }
        self.reviewed = Instant::now();
        let written_bytes = engine.status.written_bytes.load(Relaxed);
        let lately =
            written_bytes - std::mem::replace(&mut self.written_bytes_at_review, written_bytes);
        self.has_changed |= lately > 0;
        if !self.has_changed {
            return Ok(false);
        }
        let waste = Waste::estimate(layout)?;
        let is_over =
            |bytes: u64, percent| bytes > small_bytes.max(waste.total_bytes / 100 * percent);
        if DiskSpace::of(&engine.files.folder)?.require_room(1).is_err() {
            // In the reserve, all that deletions free is needed at once.
            self.has_changed = is_over(waste.until_flushed, 0);
            if self.has_changed {
                engine.seal_memtable(&mut engine.committer.lock(), 1);
            }
            return Ok(is_over(waste.in_runs, 0));
        }
        if lately >= small_bytes {
            let is_much = waste.in_runs > engine.options.memtable_bytes;
            return Ok(is_much && is_over(waste.in_runs, MOST_WASTE_WHEN_BUSY));
        }
        if is_over(waste.until_flushed, MOST_UNFLUSHED_WHEN_CALM) {
            engine.seal_memtable(&mut engine.committer.lock(), 1);
            return Ok(false);
        }
        self.has_changed = false;
        Ok(is_over(waste.in_runs, MOST_WASTE_WHEN_CALM))
    }
}

/// While an old snapshot keeps the files that a merge replaces, the merge only takes disk. Then it
/// stops at the reserve, or if it `can_wait`, once those files have half of the room.
fn require_room(engine: &Engine, can_wait: bool) -> io::Result<()> {
    let pinned_bytes = engine.files.pinned_bytes.load(Relaxed);
    if pinned_bytes <= USUALLY_PINNED_TABLES * engine.options.memtable_bytes {
        return Ok(());
    }
    let room =
        DiskSpace::of(&engine.files.folder)?.require_room(if can_wait { pinned_bytes } else { 1 });
    room.map_err(|error| {
        io::Error::new(
            error.kind(),
            format!("{error}, while old snapshots keep {pinned_bytes} bytes"),
        )
    })
}

/// The newest stretch of runs in which none is larger than those above it together. So an entry
/// is written again only when its run at least doubles, and the runs stay few.
fn runs_of_like_size(runs: &[Layer], small_bytes: u64) -> Option<&[Layer]> {
    let size = |layer: &Layer| layer.as_run().map_or(0, |run| run.bytes()).max(small_bytes);
    let sizes: Vec<_> = runs.iter().map(size).collect();
    (0..runs.len()).find_map(|first| {
        // The first counts twice, so that a second that is slightly larger is no obstacle.
        let mut above = sizes[first];
        let fits = |size: &&u64| {
            let fits = **size <= above;
            above += **size;
            fits
        };
        let count = sizes[first..].iter().take_while(fits).count();
        (count >= LEAST_RUNS_TO_MERGE).then(|| &runs[first..first + count])
    })
}

//! Deletes the keys of dropped tables and indexes, in the background.
//!
//! A range is recorded as garbage in the commit that drops it, and the record goes last, so a crash
//! only repeats some of the work. What a node is still filling is recorded too, so each record bears
//! its node's id, and no other node touches it while that one may be running.

use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};

use reckon_error::{Result, corrupt};
use reckon_meter::{NextRound, ServerOwned, Worker};
use reckon_peers::NodeId;
use reckon_store::{Direction, Entries, KeyRange, ReadLimit, Scanned, Store, WriteBatch};

use crate::keys::Space;

/// Small enough that other commits hardly wait behind one.
const DELETES_PER_COMMIT: ReadLimit = ReadLimit { keys: 8192, bytes: 4 << 20 };

pub(crate) struct Reclaimer {
    node: NodeId,
    queue: ServerOwned<Sender<Garbage>>,
    worker: Worker,
}

/// A range, as a node has recorded it.
struct Garbage {
    node: NodeId,
    range: KeyRange,
    /// What is still to be deleted.
    rest: KeyRange,
}

impl Reclaimer {
    /// Starts with the ranges that were recorded before the last stop, or by nodes that are gone.
    pub(crate) fn start(store: &Arc<dyn Store>) -> Result<Self> {
        let (queue, ranges) = channel();
        let reclaimer = Self {
            node: store.coordinator().node(),
            queue: ServerOwned::new(|| queue),
            worker: Worker::new("reclaim", "reclaim"),
        };
        // In this order, a node whose records are seen is on the list.
        let snapshot = store.snapshot()?;
        let others = store.coordinator().other_nodes()?;
        Space::Garbage.for_each(&*snapshot, |name, end| {
            let (node, start) = name.split_first().ok_or_else(|| corrupt("a record of garbage"))?;
            if !others.contains(node) {
                reclaimer.send(*node, &KeyRange::new(start, end));
            }
            Ok(())
        })?;
        let store = Arc::downgrade(store);
        let mut unfinished = None;
        // A round makes one commit, so that the store can close between any two.
        let round = move || {
            let Some(store) = store.upgrade() else { return NextRound::Never };
            let Some(garbage) = unfinished.take().or_else(|| ranges.try_recv().ok()) else {
                return NextRound::WhenWoken;
            };
            match delete_page(&*store, garbage) {
                Ok(rest) => unfinished = rest,
                Err(error) => tracing::warn!(%error, "dropped data stays until the next start"),
            }
            NextRound::Now
        };
        reclaimer.worker.start(NextRound::Now, round).map_err(reckon_error::internal)?;
        Ok(reclaimer)
    }

    /// Call once the range's record is committed.
    pub(crate) fn enqueue(&self, range: KeyRange) {
        self.send(self.node, &range);
        self.worker.wake();
    }

    fn send(&self, node: NodeId, range: &KeyRange) {
        // It fails only once the store has closed, and then the record waits for the next start.
        self.queue.with(|queue| {
            let _ = queue.send(Garbage { node, range: range.clone(), rest: range.clone() });
        });
    }
}

pub(crate) fn record(node: NodeId, range: &KeyRange, batch: &mut WriteBatch) {
    batch.put(&Space::Garbage.key(&[&[node], &range.start]), &range.end);
}

pub(crate) fn erase_record(node: NodeId, range: &KeyRange, batch: &mut WriteBatch) {
    batch.delete(&Space::Garbage.key(&[&[node], &range.start]));
}

/// Returns what is left, if anything.
fn delete_page(store: &dyn Store, mut garbage: Garbage) -> Result<Option<Garbage>> {
    let mut page = Entries::new();
    let mut batch = WriteBatch::new();
    let scanned =
        store.snapshot()?.scan(&garbage.rest, Direction::Forward, DELETES_PER_COMMIT, &mut page)?;
    page.iter().for_each(|(key, _)| batch.delete(key));
    let last = page.last().filter(|_| scanned == Scanned::Paused);
    match last {
        Some((key, _)) => garbage.rest.resume_after(key, Direction::Forward),
        None => erase_record(garbage.node, &garbage.range, &mut batch),
    }
    store.commit(batch)?;
    Ok(last.map(|_| garbage))
}

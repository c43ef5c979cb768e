//! Deletes the keys of dropped tables and indexes, in the background.
//!
//! A range is recorded as garbage in the commit that drops it, and the record goes last, so a crash
//! only repeats some of the work. What a node is still filling is recorded too, so each record bears
//! its node's id, and no other node touches it while that one may be running.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use reckon_error::{Result, corrupt};
use reckon_meter::{NextRound, ServerOwned, Worker};
use reckon_peers::NodeId;
use reckon_store::{Direction, Entries, KeyRange, ReadLimit, Scanned, Store, WriteBatch};

use crate::keys::Space;

/// Small enough that other commits hardly wait behind one.
const DELETES_PER_COMMIT: ReadLimit = ReadLimit { keys: 8192, bytes: 4 << 20 };
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(5);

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
        let mut unfinished = VecDeque::new();
        // A round makes one commit, so that the store can close between any two.
        let round = move || {
            let Some(store) = store.upgrade() else { return NextRound::Never };
            unfinished.extend(ranges.try_iter());
            let Some(mut garbage) = unfinished.pop_front() else { return NextRound::WhenWoken };
            let deleted = delete_page(&*store, &mut garbage);
            // They take turns, since one that fails on a full disk must not hold up one that frees it.
            unfinished.extend((deleted != Ok(Scanned::Complete)).then_some(garbage));
            deleted.map_or_else(
                |error| {
                    tracing::warn!(%error, "dropped data stays for now");
                    NextRound::After(PAUSE_AFTER_FAILURE / unfinished.len() as u32)
                },
                |_| NextRound::Now,
            )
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

fn delete_page(store: &dyn Store, garbage: &mut Garbage) -> Result<Scanned> {
    let read = |page: &mut Entries| {
        page.clear();
        store.snapshot()?.scan(&garbage.rest, Direction::Forward, DELETES_PER_COMMIT, page)
    };
    let mut page = Entries::new();
    let mut scanned = read(&mut page);
    // For a few keys, deleting them costs the store less. Damaged ones can only be discarded.
    if scanned != Ok(Scanned::Complete) && store.discard(&garbage.range)? {
        scanned = read(&mut page);
    }
    let scanned = scanned?;
    let mut batch: WriteBatch = page.iter().map(|(key, _)| (key, None)).collect();
    if scanned == Scanned::Complete {
        erase_record(garbage.node, &garbage.range, &mut batch);
    }
    store.commit(batch)?;
    if let Some((last, _)) = page.last() {
        garbage.rest.resume_after(last, Direction::Forward);
    }
    Ok(scanned)
}

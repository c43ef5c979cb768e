//! Deletes the keys of dropped tables and indexes, in the background.
//!
//! A range is recorded as garbage in the commit that drops it, and the record goes last, so a crash
//! only repeats some of the work. What a node is still filling is recorded too, so each record bears
//! its node's id, and no other node touches it while that one may be running.

use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Weak};

use reckon_error::{Result, corrupt};
use reckon_meter::MemoryScope;
use reckon_peers::NodeId;
use reckon_store::{Direction, Entries, KeyRange, ReadLimit, Scanned, Store, WriteBatch};

use crate::keys::Space;

/// Small enough that other commits hardly wait behind one.
const DELETES_PER_COMMIT: ReadLimit = ReadLimit { keys: 8192, bytes: 4 << 20 };

pub(crate) struct Reclaimer {
    node: NodeId,
    queue: Sender<(NodeId, KeyRange)>,
}

impl Reclaimer {
    /// Starts with the ranges that were recorded before the last stop, or by nodes that are gone.
    pub(crate) fn start(store: &Arc<dyn Store>) -> Result<Self> {
        let (queue, ranges) = channel();
        let reclaimer = Self { node: store.node(), queue };
        // In this order, a node whose records are seen is on the list.
        let snapshot = store.snapshot()?;
        let others = store.cluster().map_or(Ok(Vec::new()), |cluster| cluster.other_nodes())?;
        Space::Garbage.for_each(&*snapshot, |name, end| {
            let (node, start) = name.split_first().ok_or_else(|| corrupt("a record of garbage"))?;
            if !others.contains(node) {
                let _ = reclaimer.queue.send((*node, KeyRange::new(start, end)));
            }
            Ok(())
        })?;
        let store = Arc::downgrade(store);
        let run = move || {
            for (node, range) in ranges {
                if let Err(error) = reclaim(&store, node, range) {
                    tracing::warn!(%error, "dropped data stays until the next start");
                }
            }
        };
        std::thread::Builder::new()
            .name("reclaim".into())
            .spawn(run)
            .map_err(reckon_error::internal)?;
        Ok(reclaimer)
    }

    /// Call once the range's record is committed.
    pub(crate) fn enqueue(&self, range: KeyRange) {
        let _server = MemoryScope::server();
        // The thread ends only after this sender is dropped.
        let _ = self.queue.send((self.node, range));
    }
}

pub(crate) fn record(node: NodeId, range: &KeyRange, batch: &mut WriteBatch) {
    batch.put(&Space::Garbage.key(&[&[node], &range.start]), &range.end);
}

pub(crate) fn erase_record(node: NodeId, range: &KeyRange, batch: &mut WriteBatch) {
    batch.delete(&Space::Garbage.key(&[&[node], &range.start]));
}

/// The store is held for one commit at a time, so that it can close meanwhile.
fn reclaim(store: &Weak<dyn Store>, node: NodeId, range: KeyRange) -> Result<()> {
    let mut rest = range.clone();
    while let Some(store) = store.upgrade() {
        let mut page = Entries::new();
        let mut batch = WriteBatch::new();
        let scanned =
            store.snapshot()?.scan(&rest, Direction::Forward, DELETES_PER_COMMIT, &mut page)?;
        page.iter().for_each(|(key, _)| batch.delete(key));
        let last = page.last().filter(|_| scanned == Scanned::Paused);
        if last.is_none() {
            erase_record(node, &range, &mut batch);
        }
        store.commit(batch)?;
        match last {
            Some((key, _)) => rest.resume_after(key, Direction::Forward),
            None => break,
        }
    }
    Ok(())
}

//! Deletes the keys of dropped tables and indexes, in the background.
//!
//! A range is recorded as garbage in the commit that drops it, and the record goes last, so a crash
//! only repeats some of the work.

use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Weak};

use reckon_error::Result;
use reckon_meter::MemoryScope;
use reckon_store::{Direction, Entries, KeyRange, ReadLimit, Scanned, Store, WriteBatch};

use crate::keys::Space;

/// Small enough that other commits hardly wait behind one.
const DELETES_PER_COMMIT: ReadLimit = ReadLimit { keys: 8192, bytes: 4 << 20 };

pub(crate) struct Reclaimer {
    queue: Sender<KeyRange>,
}

impl Reclaimer {
    /// Starts with the ranges that were recorded before the last stop.
    pub(crate) fn start(store: &Arc<dyn Store>) -> Result<Self> {
        let (queue, ranges) = channel::<KeyRange>();
        let reclaimer = Self { queue };
        Space::Garbage.for_each(&*store.snapshot()?, |start, end| {
            reclaimer.enqueue(KeyRange::new(start, end));
            Ok(())
        })?;
        let store = Arc::downgrade(store);
        let run = move || {
            for range in ranges {
                if let Err(error) = reclaim(&store, range) {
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
        let _ = self.queue.send(range);
    }
}

pub(crate) fn record(range: &KeyRange, batch: &mut WriteBatch) {
    batch.put(&Space::Garbage.key(&[&range.start]), &range.end);
}

pub(crate) fn erase_record(range: &KeyRange, batch: &mut WriteBatch) {
    batch.delete(&Space::Garbage.key(&[&range.start]));
}

/// The store is held for one commit at a time, so that it can close meanwhile.
fn reclaim(store: &Weak<dyn Store>, range: KeyRange) -> Result<()> {
    let mut rest = range.clone();
    while let Some(store) = store.upgrade() {
        let (mut page, mut batch) = (Entries::new(), WriteBatch::new());
        let scanned =
            store.snapshot()?.scan(&rest, Direction::Forward, DELETES_PER_COMMIT, &mut page)?;
        page.iter().for_each(|(key, _)| batch.delete(key));
        let last = page.last().filter(|_| scanned == Scanned::Paused);
        if last.is_none() {
            erase_record(&range, &mut batch);
        }
        store.commit(batch)?;
        match last {
            Some((key, _)) => rest.resume_after(key, Direction::Forward),
            None => break,
        }
    }
    Ok(())
}

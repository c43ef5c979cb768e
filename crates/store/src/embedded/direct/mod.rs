//! Reads that go straight to the engine's blocks, for forward scans and batches of ascending keys.
//!
//! fjall starts every get from the top, and gives every scanned entry reference counts and a trip
//! through a heap. Keeping a position in each sorted run avoids both. Blocks are still decoded,
//! checked and cached by the engine's code.

mod blocks;
mod get;
mod scan;
mod warm;

use std::sync::Arc;

use fjall::{AbstractTree, Keyspace};
use lsm_tree::{InternalValue, Memtable, SeqNo, Table, TreeId, ValueType};

pub(super) use self::get::{Getter, WINDOW_KEYS};

/// Everything that a snapshot shows.
pub(super) struct SnapshotRuns {
    /// Later commits go into it too, so its entries count only below `seqno`.
    memtable: Arc<Memtable>,
    seqno: SeqNo,
    runs: Arc<Runs>,
}

/// The engine's tables as sorted runs, newest first. They hold nothing newer than the snapshot, so
/// the first entry found for a key is the one that counts.
struct Runs {
    tree: TreeId,
    layout: u64,
    runs: Vec<Vec<Table>>,
}

impl SnapshotRuns {
    /// No commit may be under way. Gives `None` during a flush, because the engine does not hand
    /// out the memtable that it is flushing.
    pub(super) fn capture(keyspace: &Keyspace, seqno: SeqNo, last: Option<&Self>) -> Option<Self> {
        let tree = &keyspace.tree;
        // In this order, a flush at any moment can show an entry twice, but cannot hide it.
        let memtable = tree.active_memtable();
        if tree.sealed_memtable_count() > 0 {
            return None;
        }
        let layout = tree.current_version();
        let runs = match last {
            Some(last) if last.runs.layout == layout.id() => last.runs.clone(),
            _ => {
                let runs = layout.iter_levels().flat_map(|level| level.iter());
                let runs = runs.map(|run| run.to_vec()).collect();
                Arc::new(Runs { tree: tree.id(), layout: layout.id(), runs })
            }
        };
        Some(Self { memtable, seqno, runs })
    }

    /// Shows `visit` the memtable's entries in `start..end`, until it returns false.
    fn visit_memtable(
        &self,
        start: &[u8],
        end: &[u8],
        mut visit: impl FnMut(crate::Write) -> bool,
    ) {
        let first = InternalValue::from_components(start, [], SeqNo::MAX, ValueType::Value).key;
        for entry in self.memtable.items.range(first..) {
            let key = entry.key();
            let value = (!key.is_tombstone()).then(|| &**entry.value());
            if *key.user_key >= *end || (key.seqno < self.seqno && !visit((&key.user_key, value))) {
                return;
            }
        }
    }
}

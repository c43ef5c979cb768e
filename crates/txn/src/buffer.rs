//! A transaction's uncommitted writes.

use std::sync::{Arc, Weak};

use reckon_store::WriteBatch;

/// A layer of fewer keys takes in the next one, however small that is.
const SMALL_LAYER_KEYS: usize = 64;

/// The writes of finished statements, oldest first. Views share layers, so a view copies no write.
pub(crate) type Layers = Vec<Arc<WriteBatch>>;

/// The running statement's writes, over the layers of the earlier ones.
///
/// Each layer is more than twice the size of the next, so there are few of them, and a write is
/// merged and sorted only a logarithmic number of times. One map for everything would be copied or
/// sorted again by every statement of a long transaction.
#[derive(Default)]
pub(crate) struct WriteBuffer {
    pub(crate) statement: WriteBatch,
    layers: Layers,
    /// Layers that have been merged into others while a savepoint shared them, with their sizes.
    superseded: Vec<(Weak<WriteBatch>, usize)>,
}

impl WriteBuffer {
    pub(crate) fn layers(&self) -> &Layers {
        &self.layers
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.layers.is_empty() && !self.statement_wrote()
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let current = self.layers.iter().map(|layer| layer.heap_bytes());
        let still_held = self.superseded.iter().filter(|(layer, _)| layer.strong_count() > 0);
        self.statement.heap_bytes()
            + current.chain(still_held.map(|(_, bytes)| *bytes)).sum::<usize>()
    }

    /// What the transaction has done to `key`, as [`WriteBatch::get`] tells it.
    pub(crate) fn get(&self, key: &[u8]) -> Option<Option<&[u8]>> {
        self.statement.get(key).or_else(|| newest_write(&self.layers, key))
    }

    pub(crate) fn commit_statement(&mut self) {
        if self.statement_wrote() {
            self.layers.push(Arc::new(std::mem::take(&mut self.statement)));
            self.merge_while(|older, newer| older.len() <= SMALL_LAYER_KEYS.max(2 * newer.len()));
        }
    }

    pub(crate) fn rollback_statement(&mut self) {
        if self.statement_wrote() {
            self.statement = WriteBatch::new();
        }
    }

    /// Goes back to what [`layers`](Self::layers) gave earlier.
    pub(crate) fn restore(&mut self, layers: &Layers) {
        self.statement = WriteBatch::new();
        self.layers.clone_from(layers);
        let is_current = |old: &Weak<_>| layers.iter().any(|it| Arc::as_ptr(it) == old.as_ptr());
        self.superseded.retain(|(old, _)| !is_current(old));
    }

    /// Takes all writes out as one batch, if there are any.
    pub(crate) fn take(&mut self) -> Option<Arc<WriteBatch>> {
        self.commit_statement();
        self.merge_while(|_, _| true);
        self.layers.pop()
    }

    /// A write that the batch refused counts too: it has to fail the commit.
    fn statement_wrote(&self) -> bool {
        !self.statement.is_empty() || self.statement.validate().is_err()
    }

    fn merge_while(&mut self, should_merge: impl Fn(&WriteBatch, &WriteBatch) -> bool) {
        while let [.., older, newer] = &mut self.layers[..]
            && should_merge(older, newer)
        {
            for shared in [&*older, &*newer].into_iter().filter(|it| Arc::strong_count(it) > 1) {
                self.superseded.retain(|(layer, _)| layer.strong_count() > 0);
                self.superseded.push((Arc::downgrade(shared), shared.heap_bytes()));
            }
            Arc::make_mut(older).absorb(newer);
            self.layers.pop();
        }
    }
}

pub(crate) fn newest_write<'a>(layers: &'a Layers, key: &[u8]) -> Option<Option<&'a [u8]>> {
    layers.iter().rev().find_map(|layer| layer.get(key))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_that_only_savepoints_hold_count_until_those_go() {
        const VALUE_BYTES: usize = 100_000;
        let mut buffer = WriteBuffer::default();
        let mut savepoints = Vec::new();
        for _ in 0..20 {
            buffer.statement.put(b"one key", &[7; VALUE_BYTES]);
            buffer.commit_statement();
            savepoints.push(buffer.layers().clone());
        }
        assert!(buffer.heap_bytes() > 20 * VALUE_BYTES);
        savepoints.truncate(1);
        buffer.restore(&savepoints[0]);
        assert_eq!(
            buffer.heap_bytes(),
            savepoints[0][0].heap_bytes() + WriteBatch::new().heap_bytes()
        );
    }

    #[test]
    fn many_statements_make_few_layers() {
        let mut buffer = WriteBuffer::default();
        for id in 0..20_000_u32 {
            buffer.statement.put(&(id | 1 << 24).to_be_bytes(), b"");
            buffer.commit_statement();
            assert!(buffer.layers.len() <= 10);
        }
        assert_eq!(buffer.take().map(|batch| batch.len()), Some(20_000));
    }
}

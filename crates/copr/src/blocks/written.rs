//! The keys of a block that commits have written since it was read.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::Mutex;
use reckon_store::{Key, KeyRange};

/// Fetching more would cost about as much as reading the block again.
const MOST_KEYS: usize = 64;

/// What the list may grow to, which its block is charged from the start.
pub(super) const WRITTEN_BYTES: usize = MOST_KEYS * size_of::<Key>();

#[derive(Default)]
pub(super) struct Written {
    any: AtomicBool,
    /// In order. One more than [`MOST_KEYS`] stands for any number.
    keys: Mutex<Vec<Key>>,
}

impl Written {
    /// Returns whether the block is still worth keeping.
    pub(super) fn add<'a>(&self, keys: impl Iterator<Item = &'a [u8]>) -> bool {
        keys.into_iter().all(|key| {
            let mut known = self.keys.lock();
            self.any.store(true, SeqCst);
            if let (Err(at), ..=MOST_KEYS) =
                (known.binary_search_by(|it| (**it).cmp(key)), known.len())
            {
                known.insert(at, key.into());
            }
            known.len() <= MOST_KEYS
        })
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        !self.any.load(SeqCst)
    }

    #[inline]
    pub(super) fn may_have(&self, key: &[u8]) -> bool {
        !self.is_empty() && self.any_from(key, |first| first == key)
    }

    pub(super) fn may_have_any(&self, range: &KeyRange) -> bool {
        !self.is_empty() && self.any_from(&range.start, |first| *first < *range.end)
    }

    /// `None` if there are too many.
    pub(super) fn list(&self) -> Option<Vec<Key>> {
        Some(self.keys.lock().clone()).filter(|keys| keys.len() <= MOST_KEYS)
    }

    fn any_from(&self, start: &[u8], counts: impl Fn(&[u8]) -> bool) -> bool {
        let keys = self.keys.lock();
        keys.len() > MOST_KEYS
            || keys.get(keys.partition_point(|it| **it < *start)).is_some_and(|it| counts(it))
    }
}

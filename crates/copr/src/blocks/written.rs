//! The keys of a block that commits have written since it was read.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;
use reckon_store::{Key, KeyRange, Version};

/// Fetching more would cost about as much as reading the block again.
const MOST_KEYS: usize = 64;

/// What the list may grow to, which its block is charged from the start.
pub(super) const WRITTEN_BYTES: usize = MOST_KEYS * size_of::<(Key, Seen)>();

/// The version from which snapshots see what a commit did. It is the greatest until the commit ends.
#[derive(Clone)]
pub(super) struct Seen(Arc<AtomicU64>);

impl Seen {
    pub(super) fn not_yet() -> Self {
        Self(Arc::new(Version::MAX.into()))
    }

    pub(super) fn set(&self, version: Version) {
        self.0.store(version, SeqCst);
    }

    fn version(&self) -> Version {
        self.0.load(SeqCst)
    }
}

#[derive(Default)]
pub(super) struct Written {
    any: AtomicBool,
    /// In order. One more than [`MOST_KEYS`] stands for any number.
    keys: Mutex<Vec<(Key, Seen)>>,
}

impl Written {
    /// Returns whether the block is still worth keeping.
    pub(super) fn add<'a>(&self, mut keys: impl Iterator<Item = &'a [u8]>, seen: &Seen) -> bool {
        keys.all(|key| {
            let mut known = self.keys.lock();
            self.any.store(true, SeqCst);
            let (at, has_room) =
                (known.partition_point(|it| *it.0 < *key), known.len() <= MOST_KEYS);
            match known.get_mut(at) {
                // Of two commits that are under way together, either may be the later.
                Some((own, last)) if **own == *key && last.version() < Version::MAX => {
                    *last = seen.clone();
                }
                _ if has_room => known.insert(at, (key.into(), seen.clone())),
                _ => {}
            }
            known.len() <= MOST_KEYS
        })
    }

    /// Takes over the writes of `old` that are not seen at `version`. Returns whether it has them all.
    pub(super) fn inherit(&self, old: &Self, version: Version) -> bool {
        let (mut own, old) = (self.keys.lock(), old.keys.lock());
        own.extend(old.iter().filter(|(_, seen)| seen.version() > version).cloned());
        self.any.store(!own.is_empty(), SeqCst);
        old.len() <= MOST_KEYS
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

    /// The keys, and the version of the last write that is seen at `version`. `None` if there are
    /// too many.
    pub(super) fn list(&self, version: Version) -> Option<(Vec<Key>, Version)> {
        let known = Some(self.keys.lock()).filter(|keys| keys.len() <= MOST_KEYS)?;
        let mut keys = Vec::from_iter(known.iter().map(|(key, _)| key.clone()));
        keys.dedup();
        let versions = known.iter().map(|(_, seen)| seen.version());
        Some((keys, versions.filter(|it| *it <= version).max().unwrap_or(0)))
    }

    fn any_from(&self, start: &[u8], counts: impl Fn(&[u8]) -> bool) -> bool {
        let keys = self.keys.lock();
        keys.len() > MOST_KEYS
            || keys.get(keys.partition_point(|it| *it.0 < *start)).is_some_and(|it| counts(&it.0))
    }
}

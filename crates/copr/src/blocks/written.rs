//! The keys of a block that commits have written since it was read.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;
use reckon_meter::{ServerArc, ServerOwned};
use reckon_store::{Key, KeyRange, Version};

/// Fetching more would cost about as much as reading the block again.
const MOST_KEYS: usize = 64;

/// What the list may grow to, which its block is charged from the start.
pub(super) const WRITTEN_BYTES: usize = MOST_KEYS * size_of::<(Key, CommitVersion)>();

/// The version from which snapshots see what a commit did. It is the greatest until the commit ends.
#[derive(Clone)]
pub(super) struct CommitVersion(ServerArc<AtomicU64>);

impl CommitVersion {
    pub(super) fn not_yet() -> Self {
        Self(ServerArc::share(|| Version::MAX.into()))
    }

    pub(super) fn set(&self, version: Version) {
        self.0.store(version, SeqCst);
    }

    fn version(&self) -> Version {
        self.0.load(SeqCst)
    }
}

#[derive(Default)]
pub(super) struct WrittenKeys {
    /// Spares the readers of an unwritten block the lock.
    any: AtomicBool,
    known: Mutex<ServerOwned<Known>>,
}

enum Known {
    /// In order of key.
    Listed(Vec<(Key, CommitVersion)>),
    /// There were more than [`MOST_KEYS`], so any key may have been written.
    TooMany,
}

impl Default for Known {
    fn default() -> Self {
        Self::Listed(Vec::new())
    }
}

impl Known {
    fn add(&mut self, key: &[u8], commit: &CommitVersion) {
        let Self::Listed(keys) = self else { return };
        let at = keys.partition_point(|(listed, _)| **listed < *key);
        let is_full = keys.len() == MOST_KEYS;
        match keys.get_mut(at) {
            // Of two commits that are under way together, either may be the later, so both stay.
            Some((listed, last)) if **listed == *key && last.version() < Version::MAX => {
                *last = commit.clone();
            }
            _ if is_full => *self = Self::TooMany,
            _ => keys.insert(at, (key.into(), commit.clone())),
        }
    }
}

impl WrittenKeys {
    /// Returns whether the block is still worth keeping.
    pub(super) fn add<'a>(
        &self,
        mut keys: impl Iterator<Item = &'a [u8]>,
        commit: &CommitVersion,
    ) -> bool {
        keys.all(|key| {
            let mut known = self.known.lock();
            self.any.store(true, SeqCst);
            known.change(|known| known.add(key, commit));
            matches!(**known, Known::Listed(_))
        })
    }

    /// For a new block: takes over the writes of `old` that are not seen at `version`. Returns false if
    /// there were too many to tell.
    pub(super) fn inherit(&self, old: &Self, version: Version) -> bool {
        let Known::Listed(keys) = &**old.known.lock() else { return false };
        let unseen = || keys.iter().filter(|(_, commit)| commit.version() > version);
        self.known.lock().change(|known| {
            let unseen = Vec::from_iter(unseen().cloned());
            self.any.store(!unseen.is_empty(), SeqCst);
            *known = Known::Listed(unseen);
        });
        true
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        !self.any.load(SeqCst)
    }

    #[inline]
    pub(super) fn may_have(&self, key: &[u8]) -> bool {
        !self.is_empty() && self.first_from_may_match(key, |first| first == key)
    }

    pub(super) fn may_have_any(&self, range: &KeyRange) -> bool {
        !self.is_empty() && self.first_from_may_match(&range.start, |first| *first < *range.end)
    }

    /// The keys, and the version of the last write that is seen at `version`. `None` if there are
    /// too many.
    pub(super) fn list(&self, version: Version) -> Option<(Vec<Key>, Version)> {
        let Known::Listed(listed) = &**self.known.lock() else { return None };
        let mut keys = Vec::from_iter(listed.iter().map(|(key, _)| key.clone()));
        keys.dedup();
        let versions = listed.iter().map(|(_, commit)| commit.version());
        Some((keys, versions.filter(|it| *it <= version).max().unwrap_or(0)))
    }

    /// Tests the first written key that is not below `start`.
    fn first_from_may_match(&self, start: &[u8], matches: impl Fn(&[u8]) -> bool) -> bool {
        let Known::Listed(keys) = &**self.known.lock() else { return true };
        let first = keys.partition_point(|(key, _)| **key < *start);
        keys.get(first).is_some_and(|(key, _)| matches(key))
    }
}

//! Keeps the cache true in a cluster, where commits do not pass through it.
//!
//! There each family of keys has its own line of versions, which are its
//! [stamps](Snapshot::stamp). The first reader to bring a later stamp asks which keys were written
//! since the last, and notes them as one commit would. Only then does it look at a block. If nobody can
//! say, the family's blocks are dropped.

use std::ops::Bound::{Included, Unbounded};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::Mutex;
use reckon_catalog::keys::{self, PREFIX_BYTES};
use reckon_meter::ServerOwned;
use reckon_store::{Key, Snapshot, Version, WriteBatch};

use super::evict::BLOCKS_PER_LOCK;
use super::{ColumnCache, WRITE_RECORDS};

/// Gives at least the keys of a family that were written between two snapshots, which go by their
/// [addresses](Snapshot::address). `None` if it cannot tell.
pub type WrittenBetween = Arc<dyn Fn(u16, &[u8], &[u8]) -> Option<Vec<Key>> + Send + Sync>;

pub(super) struct Follower {
    written_between: WrittenBetween,
    families: Box<[Family]>,
}

#[derive(Default)]
struct Family {
    /// Of a snapshot with the family's latest stamp. Empty until there has been one.
    address: Mutex<ServerOwned<Vec<u8>>>,
    /// Otherwise there is no need to ask.
    may_have_blocks: AtomicBool,
}

impl Follower {
    pub(super) fn new(written_between: WrittenBetween) -> Self {
        Self { written_between, families: (0..WRITE_RECORDS).map(|_| Family::default()).collect() }
    }

    /// Call it before asking whether the block may come in.
    pub(super) fn expect_block(&self, start: &[u8]) {
        self.families[usize::from(keys::family(start))].may_have_blocks.store(true, SeqCst);
    }
}

impl ColumnCache {
    /// The version at which `snapshot` reads the blocks of the index of `key`. By then they list
    /// every write that it sees. `None` if it must do without them.
    #[inline]
    pub(crate) fn version_for(&self, snapshot: &dyn Snapshot, key: &[u8]) -> Option<Version> {
        match (&self.follower, snapshot.stamp(key)) {
            (None, None) => Some(snapshot.version()),
            (Some(follower), Some(stamp)) => {
                if self.writes_to(key).latest.load(SeqCst) < stamp {
                    self.catch_up(follower, key, stamp, snapshot.address()?);
                }
                Some(stamp)
            }
            _ => None,
        }
    }

    fn catch_up(&self, follower: &Follower, key: &[u8], stamp: Version, address: &[u8]) {
        let number = keys::family(key);
        let family = &follower.families[usize::from(number)];
        let mut known = family.address.lock();
        if self.writes_to(key).latest.load(SeqCst) >= stamp {
            return;
        }
        let ask = || (follower.written_between)(number, &known, address);
        let written = family.may_have_blocks.load(SeqCst).then(ask).flatten();
        let mut commit = self.begin_commit();
        commit.enter(key);
        if let Some(written) = written {
            commit.note(&WriteBatch::from_iter(written.iter().map(|key| (&**key, None))));
        } else if family.may_have_blocks.swap(false, SeqCst) {
            self.remove(&self.starts_in(number));
        }
        known.change(|known| address.clone_into(known));
        commit.end_at(stamp);
    }

    /// Those of a family's blocks. It steps over each other index at once.
    fn starts_in(&self, family: u16) -> Vec<Key> {
        let mut starts = Vec::new();
        let mut from = Key::default();
        loop {
            let blocks = self.blocks.read();
            for _ in 0..BLOCKS_PER_LOCK {
                let mut rest = blocks.range::<Key, _>((Included(&from), Unbounded));
                let Some((start, _)) = rest.next() else { return starts };
                if keys::family(start) == family {
                    starts.push(start.clone());
                    from = start.successor();
                } else {
                    from = Key::from(&start[..PREFIX_BYTES]).prefix_end();
                }
            }
        }
    }
}

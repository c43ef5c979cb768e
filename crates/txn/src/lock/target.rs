//! What can be locked.

use std::hash::{BuildHasher, RandomState};

use reckon_store::Key;
use serde::{Deserialize, Serialize};

/// All kinds share one lock table, so a deadlock across them is found.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LockTarget {
    /// DDL holds it in an intention mode, and `FLUSH TABLES WITH READ LOCK` holds it shared.
    Schema,
    /// By the table's id. Whoever may change the definition holds it exclusively, and takes it before
    /// [`Self::Table`].
    TableDefinition(u32),
    /// By the table's id. Readers and writers hold it in an intention mode.
    Table(u32),
    /// The key of a row, or of an entry in a unique index. It need not exist.
    Record(Key),
    /// A lock of `GET_LOCK`.
    Named(String),
    /// In a cluster: the sole right to change the metadata under this prefix.
    Metadata(Key),
    /// In a cluster: the next write to the stored block that starts at this key.
    StoredBlock(Key),
}

/// A target's hash under a secret seed, which stands in for it: a lock then takes the same few bytes
/// however long its key is. If two targets ever collide they share a lock, which can cause a needless
/// wait but never lets two writers at one key.
pub(super) type LockId = u64;

/// A [`LockTarget`], or the bare key of a record. A statement may lock millions of those, and copies
/// one only to wait for it or to send it.
pub(crate) trait Lockable {
    fn id(&self, hasher: &RandomState) -> LockId;

    fn to_target(&self) -> LockTarget;
}

impl Lockable for &[u8] {
    fn id(&self, hasher: &RandomState) -> LockId {
        hasher.hash_one(self)
    }

    fn to_target(&self) -> LockTarget {
        LockTarget::Record(Key::from(*self))
    }
}

impl Lockable for LockTarget {
    fn id(&self, hasher: &RandomState) -> LockId {
        match self {
            Self::Record(key) => Lockable::id(&&**key, hasher),
            other => hasher.hash_one(other),
        }
    }

    fn to_target(&self) -> LockTarget {
        self.clone()
    }
}

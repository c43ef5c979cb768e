//! What can be locked.

use std::borrow::Cow;

use reckon_store::{Key, KeyRange};
use serde::{Deserialize, Serialize};

/// No key of the store's callers begins with this.
const NOT_STORED: u8 = 0;

/// All kinds share one lock table, so a deadlock across them is found.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LockTarget {
    /// DDL holds it in an intention mode, and `FLUSH TABLES WITH READ LOCK` holds it shared.
    Schema,
    /// By the table's id. Whoever may change the definition holds it exclusively, and takes it before
    /// [`Self::Table`].
    TableDefinition(u32),
    /// By the table's id. Readers and writers hold it in an intention mode. Those who add to a
    /// change log hold the one with the log's id too.
    Table(u32),
    /// Keys of rows or of index entries. They need not exist.
    Keys(KeyRange),
    /// A lock of `GET_LOCK`.
    Named(String),
    /// In a cluster: the sole right to change the metadata under this prefix.
    Metadata(Key),
    /// In a cluster: the next write to the stored block that starts at this key.
    StoredBlock(Key),
    /// A commit holds it in an intention mode, and `FLUSH TABLES WITH READ LOCK` holds it shared.
    Commits,
}

impl LockTarget {
    /// Where every [`Self::Table`] lies in the lock table.
    pub(super) fn keys_of_tables() -> KeyRange {
        KeyRange::prefix(&[NOT_STORED, b't'])
    }

    /// Where it lies in the lock table.
    #[inline]
    pub(super) fn keys(&self) -> Cow<'_, KeyRange> {
        let named = |kind: u8, name: &[u8]| {
            Cow::Owned(KeyRange::point(&Key::concat(&[NOT_STORED, kind], name)))
        };
        match self {
            Self::Keys(keys) => Cow::Borrowed(keys),
            Self::Schema => named(b's', &[]),
            Self::Commits => named(b'c', &[]),
            Self::TableDefinition(id) => named(b'd', &id.to_be_bytes()),
            Self::Table(id) => named(b't', &id.to_be_bytes()),
            Self::Named(name) => named(b'n', name.as_bytes()),
            Self::Metadata(key) => named(b'm', key),
            Self::StoredBlock(key) => named(b'b', key),
        }
    }
}

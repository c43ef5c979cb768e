//! The layout of the key space. Every prefix is declared here.

use reckon_error::Result;
use reckon_store::{Key, KeyRange, Snapshot, for_each_page};

use crate::table::{IndexId, StorageId};

const METADATA: u8 = b'm';
const TABLES: u8 = b't';
/// Rows take the place of the index with the highest id, so they sort after every index.
const ROWS: u32 = u32::MAX;

/// The length of what all keys of one index, or of one table's rows, begin with.
pub const PREFIX_BYTES: usize = 9;
/// The same for all keys of one table.
pub(crate) const STORAGE_PREFIX_BYTES: usize = 5;

/// A kind of metadata. The letters are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Space {
    /// The format version, and the counter of ids.
    Server = b'0',
    Accounts = b'a',
    Databases = b'd',
    Tables = b't',
    Views = b'w',
    /// Key ranges that nothing refers to any more, each under the node that is to reclaim it.
    Garbage = b'g',
    GlobalVariables = b'v',
    TopSqlHistory = b'h',
    /// Resource groups and watches.
    ResourceControl = b'q',
    /// Runaways and daily totals.
    ResourceRecords = b'p',
    // Names in the spaces below begin with a storage id, and are reclaimed with that storage.
    Counters = b'c',
    Regions = b'r',
    RowCounts = b'n',
    Statistics = b's',
}

impl Space {
    const OWNED_BY_STORAGE: [Self; 4] =
        [Self::Counters, Self::Regions, Self::RowCounts, Self::Statistics];

    /// The key whose name is `parts`, joined.
    pub fn key(self, parts: &[&[u8]]) -> Key {
        Key::concat(&[METADATA, self as u8], &parts.concat())
    }

    /// Visits every name and value in the space, in order of name.
    pub fn for_each(
        self,
        snapshot: &dyn Snapshot,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        let prefix = self.key(&[]);
        for_each_page(snapshot, &KeyRange::prefix(&prefix), |page| {
            page.iter().try_for_each(|(key, value)| visit(&key[prefix.len()..], value))
        })
    }
}

/// What the keys of an index's entries begin with.
#[inline]
pub(crate) fn index_prefix(storage: StorageId, index: IndexId) -> [u8; PREFIX_BYTES] {
    let mut prefix = [TABLES; PREFIX_BYTES];
    prefix[1..5].copy_from_slice(&storage.to_be_bytes());
    prefix[5..].copy_from_slice(&index.to_be_bytes());
    prefix
}

/// What the keys of rows begin with.
#[inline]
pub(crate) fn row_prefix(storage: StorageId) -> [u8; PREFIX_BYTES] {
    index_prefix(storage, ROWS)
}

pub(crate) fn index_range(storage: StorageId, index: IndexId) -> KeyRange {
    KeyRange::prefix(&index_prefix(storage, index))
}

/// The keys of all index entries and rows.
pub fn storage_range(storage: StorageId) -> KeyRange {
    KeyRange::prefix(&row_prefix(storage)[..STORAGE_PREFIX_BYTES])
}

/// Everything that is stored under a storage id.
pub(crate) fn owned_by(storage: StorageId) -> impl Iterator<Item = KeyRange> {
    let metadata = |space: Space| KeyRange::prefix(&space.key(&[&storage.to_be_bytes()]));
    [storage_range(storage)].into_iter().chain(Space::OWNED_BY_STORAGE.map(metadata))
}

/// `None` for a key of metadata.
pub fn storage_of(key: &[u8]) -> Option<StorageId> {
    let (id, _) = key.strip_prefix(&[TABLES])?.split_first_chunk()?;
    Some(StorageId::from_be_bytes(*id))
}

/// The index id in a key and the bytes after it. The id is `None` in a row's key.
pub(crate) fn split(key: &[u8]) -> Option<(Option<u32>, &[u8])> {
    let (id, rest) = key.get(STORAGE_PREFIX_BYTES..)?.split_first_chunk()?;
    Some((Some(u32::from_be_bytes(*id)).filter(|id| *id != ROWS), rest))
}

/// Which of a cluster's [stamps](Snapshot::stamp) counts the commits to `key`. Each space has its
/// own. An index, or a table's rows, shares one only with those that happen to hash alike.
pub fn family(key: &[u8]) -> u16 {
    const SPACES: u32 = 128;
    const OF_TABLES: u32 = 251;
    match key {
        [METADATA, space, ..] => (u32::from(*space) % SPACES) as u16,
        _ => {
            let mix = |hash: u32, byte: &u8| (hash * 37 + u32::from(*byte)) % OF_TABLES;
            (SPACES + key.iter().take(PREFIX_BYTES).fold(0, mix)) as u16
        }
    }
}

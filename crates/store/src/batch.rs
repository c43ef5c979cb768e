//! The writes and preconditions of one commit.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::OnceLock;

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};
use reckon_error::Result;

use crate::key::belongs_to_caller;
use crate::sort::sorted_positions;
use crate::{Key, KeyRange, errors};

/// A commit with a longer key fails.
pub const MAX_KEY_BYTES: usize = 60 * 1024;
/// A commit with a longer value fails. It is the largest packet that a MySQL client can send.
pub const MAX_VALUE_BYTES: usize = 1 << 30;

/// Whether a commit can have written `key`.
#[inline]
pub(crate) fn can_be_stored(key: &[u8]) -> bool {
    belongs_to_caller(key) && key.len() <= MAX_KEY_BYTES
}

/// A key with its new value, or with `None` when it is deleted.
pub type Write<'a> = (&'a [u8], Option<&'a [u8]>);

/// A map from keys to their new values; the last write of a key wins.
///
/// Writes are appended to one arena and found through a hash index. They are sorted once, when
/// first read in order. A tree would pay an allocation and a chain of cache misses for each.
#[derive(Clone, Default)]
pub struct WriteBatch {
    arena: Vec<u8>,
    /// One for each distinct key, in order of arrival.
    slots: Vec<Slot>,
    index: HashTable<Indexed>,
    hasher: DefaultHashBuilder,
    /// Positions in `slots`, in key order.
    order: OnceLock<Vec<u32>>,
    /// The bytes of `arena` that have not been overwritten.
    live_bytes: usize,
    preconditions: BTreeMap<Key, Option<Box<[u8]>>>,
    /// The first write that no store takes. It fails the commit.
    refused: Option<reckon_error::Error>,
    is_of_store: bool,
}

/// A key in the arena, with its value right behind it.
#[derive(Clone, Copy)]
struct Slot {
    offset: usize,
    value_len: u32,
    key_len: u16,
    deleted: bool,
}

impl Slot {
    #[inline]
    fn key(self, arena: &[u8]) -> &[u8] {
        &arena[self.offset..][..usize::from(self.key_len)]
    }

    #[inline]
    fn write(self, arena: &[u8]) -> Write<'_> {
        let (key, value) = arena[self.offset..][..self.len()].split_at(self.key_len.into());
        (key, (!self.deleted).then_some(value))
    }

    #[inline]
    fn len(self) -> usize {
        usize::from(self.key_len) + self.value_len as usize
    }
}

/// Keeps the hash, so that growing the index does not touch the arena.
#[derive(Clone, Copy)]
struct Indexed {
    hash: u32,
    position: u32,
}

/// The table takes its bucket from the low bits of a hash and its tag from the high ones.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

impl WriteBatch {
    pub fn new() -> Self {
        Self::default()
    }

    /// For a store's own use: it also takes keys that begin with a zero byte. Those may be a little
    /// longer than a caller's, so that they can hold one.
    pub fn of_store() -> Self {
        Self { is_of_store: true, ..Self::default() }
    }

    pub fn put(&mut self, key: &[u8], value: &[u8]) {
        self.write(key, Some(value));
    }

    pub fn delete(&mut self, key: &[u8]) {
        self.write(key, None);
    }

    /// Makes the commit conflict unless `key` has `value` just before it; `None` means absent.
    /// A later precondition on the same key replaces this one.
    pub fn expect(&mut self, key: &[u8], value: Option<&[u8]>) {
        self.preconditions.insert(key.into(), value.map(Box::from));
    }

    /// Lays the writes of `newer` over these. Where both have a precondition, this batch's stays.
    pub fn absorb(&mut self, newer: &Self) {
        for slot in &newer.slots {
            let (key, value) = slot.write(&newer.arena);
            self.write(key, value);
        }
        for (key, value) in &newer.preconditions {
            self.preconditions.entry(key.clone()).or_insert_with(|| value.clone());
        }
        self.refused = self.refused.take().or_else(|| newer.refused.clone());
    }

    /// How many distinct keys are written.
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// Whether no key is written. There may be preconditions.
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// The total length of the written keys and values.
    pub fn bytes(&self) -> usize {
        self.live_bytes
    }

    /// The memory that holds the writes.
    pub fn heap_bytes(&self) -> usize {
        let slots = self.slots.capacity() * size_of::<Slot>();
        self.arena.capacity() + slots + self.index.allocation_size()
    }

    /// What the batch does to `key`: `None` if nothing, `Some(None)` if it deletes it.
    #[inline]
    pub fn get(&self, key: &[u8]) -> Option<Option<&[u8]>> {
        let hash = self.hasher.hash_one(key) as u32;
        let is_key = |it: &Indexed| it.hash == hash && self.key_at(it.position) == key;
        self.index.find(spread(hash), is_key).map(|it| self.write_at(it.position).1)
    }

    /// The writes, in key order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Write<'_>> + ExactSizeIterator + Clone {
        self.order().iter().map(|&position| self.write_at(position))
    }

    /// The writes that lie in `range`, in key order.
    pub fn range<'a>(
        &'a self,
        range: &KeyRange,
    ) -> impl DoubleEndedIterator<Item = Write<'a>> + ExactSizeIterator + Clone + use<'a> {
        self.order()[self.ranks(range)].iter().map(|&position| self.write_at(position))
    }

    /// Where the writes that lie in `range` come in key order.
    pub fn ranks(&self, range: &KeyRange) -> Range<usize> {
        let order = self.order();
        let first = order.partition_point(|&at| self.key_at(at) < &*range.start);
        first..first + order[first..].partition_point(|&at| self.key_at(at) < &*range.end)
    }

    /// The write that has `rank` others before it in key order.
    #[inline]
    pub fn at_rank(&self, rank: usize) -> Write<'_> {
        self.write_at(self.order()[rank])
    }

    /// The keys and the values that they must have, in key order.
    pub fn preconditions(&self) -> impl ExactSizeIterator<Item = Write<'_>> {
        self.preconditions.iter().map(|(key, value)| (&**key, value.as_deref()))
    }

    /// Fails if a key or a value was too long, or a key lay outside [`KeyRange::all`]. Such a
    /// write is not kept, and a store refuses the whole batch with this error.
    pub fn validate(&self) -> Result<()> {
        self.refused.clone().map_or(Ok(()), Err)
    }

    /// [`put`](Self::put), or [`delete`](Self::delete) for `None`.
    pub fn write(&mut self, key: &[u8], value: Option<&[u8]>) {
        let bytes = value.unwrap_or_default();
        if let Err(error) = self.check_write(key, bytes) {
            self.refused.get_or_insert(error);
            return;
        }
        let slot = Slot {
            offset: self.arena.len(),
            value_len: bytes.len() as u32,
            key_len: key.len() as u16,
            deleted: value.is_none(),
        };
        self.arena.reserve(slot.len());
        self.arena.extend_from_slice(key);
        self.arena.extend_from_slice(bytes);
        self.live_bytes += slot.len();

        let hash = self.hasher.hash_one(key) as u32;
        let is_key = |it: &Indexed| {
            it.hash == hash && self.slots[it.position as usize].key(&self.arena) == key
        };
        match self.index.entry(spread(hash), is_key, |it| spread(it.hash)) {
            Entry::Vacant(entry) => {
                entry.insert(Indexed { hash, position: self.slots.len() as u32 });
                self.slots.push(slot);
                self.order.take();
            }
            Entry::Occupied(entry) => {
                let old = std::mem::replace(&mut self.slots[entry.get().position as usize], slot);
                self.live_bytes -= old.len();
                if self.arena.len() > 2 * self.live_bytes + 1024 {
                    self.drop_overwritten_bytes();
                }
            }
        }
    }

    fn check_write(&self, key: &[u8], value: &[u8]) -> Result<()> {
        let is_own = self.is_of_store && key.first() == Some(&0) && key.len() <= u16::MAX.into();
        if !belongs_to_caller(key) && !is_own {
            Err(reckon_error::internal("a write to a key that belongs to the store"))
        } else if key.len() > MAX_KEY_BYTES && !is_own {
            Err(errors::key_too_long(MAX_KEY_BYTES))
        } else if value.len() > MAX_VALUE_BYTES {
            Err(errors::value_too_long(MAX_VALUE_BYTES))
        } else if self.slots.len() == u32::MAX as usize {
            Err(reckon_error::unsupported("2^32 keys in one transaction"))
        } else {
            Ok(())
        }
    }

    fn drop_overwritten_bytes(&mut self) {
        let mut arena = Vec::with_capacity(self.live_bytes);
        for slot in &mut self.slots {
            let old = std::mem::replace(&mut slot.offset, arena.len());
            arena.extend_from_slice(&self.arena[old..][..slot.len()]);
        }
        self.arena = arena;
    }

    /// Sorts on first use, under the ledger of the thread that asks.
    pub(crate) fn order(&self) -> &[u32] {
        self.order.get_or_init(|| sorted_positions(self.len() as u32, |at| self.key_at(at)))
    }

    #[inline]
    fn key_at(&self, position: u32) -> &[u8] {
        self.slots[position as usize].key(&self.arena)
    }

    #[inline]
    fn write_at(&self, position: u32) -> Write<'_> {
        self.slots[position as usize].write(&self.arena)
    }
}

impl<'a> FromIterator<Write<'a>> for WriteBatch {
    fn from_iter<I: IntoIterator<Item = Write<'a>>>(writes: I) -> Self {
        let mut batch = Self::new();
        writes.into_iter().for_each(|(key, value)| batch.write(key, value));
        batch
    }
}

impl std::fmt::Debug for WriteBatch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_write_wins_and_overwritten_bytes_are_dropped() {
        let mut batch = WriteBatch::new();
        batch.put(b"c", b"kept");
        batch.put(b"a", b"gone");
        assert_eq!(batch.iter().len(), 2);
        for round in 0..10_000_u32 {
            batch.put(b"b", &round.to_be_bytes());
        }
        batch.delete(b"a");
        let last = 9_999_u32.to_be_bytes();
        let expected: [Write; 3] = [(b"a", None), (b"b", Some(&last)), (b"c", Some(b"kept"))];
        assert_eq!(batch.iter().collect::<Vec<_>>(), expected);
        assert_eq!(batch.range(&KeyRange::new(b"b", b"c")).collect::<Vec<_>>(), expected[1..2]);
        assert_eq!((batch.get(b"a"), batch.get(b"d")), (Some(None), None));
        assert_eq!((batch.len(), batch.bytes()), (3, 11));
        assert!(batch.arena.len() < 2048);
    }
}

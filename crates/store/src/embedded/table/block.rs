//! Some sorted writes, laid out to be searched and copied without decoding.
//!
//! The keys lie apart from the values and without their common prefix, so a search touches only a
//! few cache lines. `docs/formats.md` gives the bytes.

use std::ops::Range;

use reckon_meter::ServerArc;

use crate::{Direction, Entries, Key};

/// Only a block of one entry is larger. So offsets fit in 15 bits.
pub(in crate::embedded) const BLOCK_BYTES: usize = 16_000;
const HEADER_BYTES: usize = 6;
const OFFSETS_BYTES: usize = 4;
/// In a value's offset.
const DELETED: usize = 1 << 15;

pub(in crate::embedded) struct Block {
    bytes: Vec<u8>,
    len: usize,
    /// Where the sections begin.
    prefix: usize,
    suffixes: usize,
    values: usize,
}

/// Some entries of a block, at least one.
pub(in crate::embedded) struct Chunk {
    pub block: ServerArc<Block>,
    pub entries: Range<usize>,
}

impl Block {
    pub(super) fn decode(bytes: Vec<u8>) -> Option<Self> {
        let header: &[u8; HEADER_BYTES] = bytes.first_chunk()?;
        let [len, prefix_bytes, suffix_bytes] = [0, 2, 4].map(|at| number_at(header, at));
        let prefix = HEADER_BYTES + OFFSETS_BYTES * len;
        let suffixes = prefix + prefix_bytes;
        let values = suffixes + suffix_bytes;
        (len > 0 && values <= bytes.len()).then_some(Self { bytes, len, prefix, suffixes, values })
    }

    pub(in crate::embedded) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(in crate::embedded) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(in crate::embedded) fn key(&self, at: usize) -> Key {
        Key::concat(&self.bytes[self.prefix..self.suffixes], &self.bytes[self.suffix_range(at)])
    }

    #[inline]
    pub(in crate::embedded) fn is_deleted(&self, at: usize) -> bool {
        self.offset(at, 2) & DELETED != 0
    }

    #[inline]
    pub(in crate::embedded) fn value(&self, at: usize) -> Option<&[u8]> {
        (!self.is_deleted(at)).then(|| &self.bytes[self.value_range(at)])
    }

    /// Adds the entry to `out`.
    #[inline]
    pub(in crate::embedded) fn copy(&self, at: usize, out: &mut Entries) {
        let parts = [self.prefix..self.suffixes, self.suffix_range(at), self.value_range(at)];
        out.push_parts(&self.bytes, parts);
    }

    /// Where `key` is, or else where it would be.
    #[inline]
    pub(in crate::embedded) fn search(&self, key: &[u8]) -> Result<usize, usize> {
        let prefix = &self.bytes[self.prefix..self.suffixes];
        let Some(suffix) = key.strip_prefix(prefix) else {
            return Err(if key < prefix { 0 } else { self.len });
        };
        let mut low = 0;
        let mut high = self.len;
        while low < high {
            let middle = low.midpoint(high);
            // Suffixes differ early, so a loop beats a call to compare them.
            match self.bytes[self.suffix_range(middle)].iter().cmp(suffix) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Equal => return Ok(middle),
                std::cmp::Ordering::Greater => high = middle,
            }
        }
        Err(low)
    }

    /// How many entries lie before `key`.
    #[inline]
    pub(in crate::embedded) fn position(&self, key: &[u8]) -> usize {
        self.search(key).unwrap_or_else(|at| at)
    }

    #[inline]
    fn offset(&self, at: usize, field: usize) -> usize {
        number_at(&self.bytes, HEADER_BYTES + OFFSETS_BYTES * at + field)
    }

    #[inline]
    fn suffix_range(&self, at: usize) -> Range<usize> {
        let start = |at| self.suffixes + self.offset(at, 0);
        start(at)..if at + 1 < self.len { start(at + 1) } else { self.values }
    }

    #[inline]
    fn value_range(&self, at: usize) -> Range<usize> {
        let start = |at| self.values + (self.offset(at, 2) & !DELETED);
        start(at)..if at + 1 < self.len { start(at + 1) } else { self.bytes.len() }
    }
}

#[inline]
fn number_at(bytes: &[u8], at: usize) -> usize {
    let pair = &bytes[at..at + 2];
    u16::from_le_bytes([pair[0], pair[1]]).into()
}

#[derive(Default)]
pub(in crate::embedded) struct BlockBuilder {
    entries: Entries,
    deleted: Vec<bool>,
}

impl BlockBuilder {
    pub(in crate::embedded) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn last_key(&self) -> Option<&[u8]> {
        self.entries.last().map(|(key, _)| key)
    }

    /// Returns whether there was room. An empty block has room for anything.
    #[inline]
    pub(in crate::embedded) fn push(&mut self, key: &[u8], value: Option<&[u8]>) -> bool {
        let bytes = value.unwrap_or_default();
        let size = self.entries.bytes() + key.len() + bytes.len() + OFFSETS_BYTES * self.len();
        if size > BLOCK_BYTES && !self.entries.is_empty() {
            return false;
        }
        self.entries.push(key, bytes);
        self.deleted.push(value.is_none());
        true
    }

    /// The entries, which were pushed in `direction`, if there are any.
    pub(in crate::embedded) fn into_chunk(mut self, direction: Direction) -> Option<Chunk> {
        let entries = 0..self.len();
        self.last_key()?;
        let block = ServerArc::try_new(|| {
            let mut bytes = Vec::new();
            self.take(direction, &mut bytes);
            Block::decode(bytes).map(Into::into).ok_or(())
        });
        Some(Chunk { block: block.ok()?, entries })
    }

    /// Moves the entries into `out`, as a block. There must be one.
    pub(super) fn take(&mut self, direction: Direction, out: &mut Vec<u8>) {
        let len = self.len();
        let ascending = (0..len).map(|at| match direction {
            Direction::Forward => at,
            Direction::Backward => len - 1 - at,
        });
        let (first, _) = self.entries.get(0);
        let (last, _) = self.entries.get(len - 1);
        let shared = first.iter().zip(last).take_while(|(a, b)| a == b).count();
        let suffix_bytes: usize = self.entries.iter().map(|(key, _)| key.len() - shared).sum();

        out.clear();
        out.reserve(HEADER_BYTES + OFFSETS_BYTES * len + self.entries.bytes());
        let mut push_number = |number: usize| out.extend((number as u16).to_le_bytes());
        [len, shared, suffix_bytes].into_iter().for_each(&mut push_number);
        let mut key_offset = 0;
        let mut value_offset = 0;
        for at in ascending.clone() {
            let (key, value) = self.entries.get(at);
            push_number(key_offset);
            push_number(value_offset | if self.deleted[at] { DELETED } else { 0 });
            key_offset += key.len() - shared;
            value_offset += value.len();
        }
        out.extend_from_slice(&first[..shared]);
        ascending.clone().for_each(|at| out.extend_from_slice(&self.entries.get(at).0[shared..]));
        ascending.for_each(|at| out.extend_from_slice(self.entries.get(at).1));
        self.entries.clear();
        self.deleted.clear();
    }
}

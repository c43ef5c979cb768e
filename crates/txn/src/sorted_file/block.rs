//! A few kilobytes of writes, which are searched as they lie on disk.
//!
//! A block is its entries, then the offset of each, then their number. An entry is its kind, its
//! key's length, its key and its value.

use super::Extent;

const DELETED: u8 = 0;
const INLINE: u8 = 1;
const APART: u8 = 2;
const HEADER_BYTES: usize = 3;

/// What a write does to its key.
#[derive(Clone, Copy)]
pub(crate) enum Stored<'a> {
    Deleted,
    Inline(&'a [u8]),
    /// The value lies elsewhere in the file.
    Apart(Extent),
}

#[derive(Default)]
pub(super) struct BlockBuilder {
    bytes: Vec<u8>,
    offsets: Vec<u32>,
}

impl BlockBuilder {
    /// A batch takes no key whose length needs more than 16 bits.
    #[inline]
    pub(super) fn push(&mut self, key: &[u8], stored: Stored) {
        let extent;
        let (kind, value) = match stored {
            Stored::Deleted => (DELETED, &[][..]),
            Stored::Inline(value) => (INLINE, value),
            Stored::Apart(apart) => {
                extent = apart.encode();
                (APART, extent.as_flattened())
            }
        };
        let [low, high] = (key.len() as u16).to_le_bytes();
        self.offsets.push(self.bytes.len() as u32);
        self.bytes.extend_from_slice(&[kind, low, high]);
        self.bytes.extend_from_slice(key);
        self.bytes.extend_from_slice(value);
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes.len()
    }

    pub(super) fn last_key(&self) -> Option<&[u8]> {
        self.offsets.last().map(|&offset| key_of(&self.bytes[offset as usize..]))
    }

    /// Adds the block to `out`, and starts another.
    pub(super) fn finish(&mut self, out: &mut Vec<u8>) {
        let count = self.offsets.len() as u32;
        let end = self.bytes.len() as u32;
        out.append(&mut self.bytes);
        out.extend(self.offsets.drain(..).chain([end, count]).flat_map(u32::to_le_bytes));
    }
}

/// Its bytes have passed their checksum.
#[derive(Default)]
pub(super) struct Block {
    pub(super) bytes: Vec<u8>,
}

impl Block {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.number_from_end(0)
    }

    #[inline]
    pub(super) fn key(&self, at: usize) -> &[u8] {
        key_of(&self.bytes[self.offset(at)..])
    }

    #[inline]
    pub(super) fn stored(&self, at: usize) -> Stored<'_> {
        let entry = &self.bytes[self.offset(at)..self.offset(at + 1)];
        let value = &entry[HEADER_BYTES + key_of(entry).len()..];
        match entry[0] {
            DELETED => Stored::Deleted,
            INLINE => Stored::Inline(value),
            _ => Stored::Apart(Extent::decode(value)),
        }
    }

    /// How many entries have a key before `key`.
    pub(super) fn position(&self, key: &[u8]) -> usize {
        let mut low = 0;
        let mut high = self.len();
        while low < high {
            let middle = low.midpoint(high);
            if self.key(middle) < key { low = middle + 1 } else { high = middle }
        }
        low
    }

    #[inline]
    fn offset(&self, at: usize) -> usize {
        self.number_from_end(self.len() + 1 - at)
    }

    #[inline]
    fn number_from_end(&self, back: usize) -> usize {
        let numbers = self.bytes.as_rchunks().1;
        u32::from_le_bytes(numbers[numbers.len() - 1 - back]) as usize
    }
}

#[inline]
fn key_of(entry: &[u8]) -> &[u8] {
    &entry[HEADER_BYTES..][..usize::from(u16::from_le_bytes([entry[1], entry[2]]))]
}

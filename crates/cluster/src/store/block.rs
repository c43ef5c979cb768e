//! A run of adjacent keys, and its document. `docs/formats.md` describes the bytes.
//!
//! The blocks' ranges cover all keys, with no gap or overlap. A document for each key would be
//! thirty times slower to scan.

use mongodb::bson::spec::BinarySubtype;
use mongodb::bson::{Binary, Document, RawDocument, doc};
use reckon_error::corrupt;
use reckon_store::{Entries, Key, KeyRange};
use reckon_varint as varint;

use crate::engine::Attempt;

/// A point read fetches a whole block, and a write stores one.
pub(super) const BLOCK_BYTES: usize = 8 << 10;
/// A longer value lies apart from its block, in pieces.
pub(super) const LARGEST_INLINE_VALUE: usize = 64 << 10;
pub(super) const PIECE_BYTES: usize = 4 << 20;
/// Where the last block ends.
pub(super) const END: &[u8] = &[0xFF];

/// The first byte of each stored value.
const INLINE: u8 = 0;
const IN_PIECES: u8 = 1;

pub(super) struct StoredBlock {
    pub(super) range: KeyRange,
    /// With their values as [`StoredValue`] bytes.
    pub(super) entries: Entries,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum StoredValue<'a> {
    Inline(&'a [u8]),
    /// How many.
    Pieces(u32),
}

impl<'a> StoredValue<'a> {
    /// Of a block's entry, which was checked as it was read.
    #[inline]
    pub(super) fn read(bytes: &'a [u8]) -> Self {
        match *bytes {
            [IN_PIECES, a, b, c, d] => Self::Pieces(u32::from_be_bytes([a, b, c, d])),
            _ => Self::Inline(&bytes[1..]),
        }
    }

    pub(super) fn write(self, out: &mut Vec<u8>) {
        out.clear();
        match self {
            Self::Inline(value) => out.extend([INLINE].iter().chain(value)),
            Self::Pieces(count) => out.extend([IN_PIECES].into_iter().chain(count.to_be_bytes())),
        }
    }
}

/// Text, because MongoDB sorts binary data by its length first.
pub(super) fn id_of(fence: &[u8]) -> String {
    hex::encode(fence)
}

pub(super) fn piece_id(key: &[u8], number: u32) -> String {
    format!("{}.{number}", id_of(key))
}

pub(super) fn fence(document: &RawDocument, field: &str) -> Attempt<Key> {
    Ok(hex::decode(document.get_str(field)?).map_err(|_| corrupt("a block's range"))?.into())
}

pub(super) fn binary(bytes: Vec<u8>) -> Binary {
    Binary { subtype: BinarySubtype::Generic, bytes }
}

/// The fields of an empty store's only block.
pub(crate) fn first_block() -> Document {
    doc! { "end": id_of(END), "data": binary(Vec::new()) }
}

/// `mark` differs for each commit. MongoDB takes no note of a write that changes nothing.
pub(super) fn document(range: &KeyRange, data: Vec<u8>, mark: i64) -> Document {
    doc! { "_id": id_of(&range.start), "end": id_of(&range.end), "mark": mark, "data": binary(data) }
}

impl StoredBlock {
    pub(super) fn read(document: &RawDocument) -> Attempt<Self> {
        let range = KeyRange { start: fence(document, "_id")?, end: fence(document, "end")? };
        let entries = decode(document.get_binary("data")?.bytes);
        let is_within = |entries: &Entries| {
            entries.iter().take(1).chain(entries.last()).all(|(key, _)| range.contains(key))
        };
        let entries = entries.filter(is_within).ok_or_else(|| corrupt("a block in the store"))?;
        Ok(Self { range, entries })
    }

    pub(super) fn get(&self, key: &[u8]) -> Option<StoredValue<'_>> {
        let at = Some(self.entries.position(key)).filter(|at| *at < self.entries.len())?;
        let (found, value) = self.entries.get(at);
        (found == key).then(|| StoredValue::read(value))
    }

    pub(super) fn memory_bytes(&self) -> usize {
        size_of::<Self>() + 2 * (self.entries.bytes() + 16 * self.entries.len())
    }
}

/// Cuts the entries of `range` into blocks of about equal size. Gives each one's range and data.
pub(super) fn pack(range: &KeyRange, entries: &Entries) -> Vec<(KeyRange, Vec<u8>)> {
    let total = encoded_bytes(entries);
    let target = total.div_ceil(total.div_ceil(BLOCK_BYTES).max(1));
    let mut blocks = Vec::new();
    let mut data = Vec::new();
    let mut start = range.start.clone();
    let mut previous = &[][..];
    for (key, value) in entries.iter() {
        if data.len() >= target || !data.is_empty() && value.len() > BLOCK_BYTES {
            // The shortest key that parts the two.
            let end = Key::from(&key[..=shared_bytes(previous, key)]);
            let start = std::mem::replace(&mut start, end.clone());
            blocks.push((KeyRange { start, end }, std::mem::take(&mut data)));
            previous = &[];
        }
        encode_entry(previous, (key, value), &mut data);
        previous = key;
    }
    blocks.push((KeyRange { start, end: range.end.clone() }, data));
    blocks
}

pub(super) fn encoded_bytes(entries: &Entries) -> usize {
    let mut previous = &[][..];
    let mut entry = Vec::new();
    let size = |(key, value)| {
        entry.clear();
        encode_entry(std::mem::replace(&mut previous, key), (key, value), &mut entry);
        entry.len()
    };
    entries.iter().map(size).sum()
}

fn shared_bytes(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

fn encode_entry(previous: &[u8], (key, value): (&[u8], &[u8]), out: &mut Vec<u8>) {
    let shared = shared_bytes(previous, key);
    for length in [shared, key.len() - shared, value.len()] {
        varint::write(length as u64, out);
    }
    out.extend_from_slice(&key[shared..]);
    out.extend_from_slice(value);
}

fn decode(mut data: &[u8]) -> Option<Entries> {
    let mut entries = Entries::new();
    let mut key = Vec::new();
    while !data.is_empty() {
        let shared = varint::read_length(&mut data)?;
        let own_length = varint::read_length(&mut data)?;
        let value_length = varint::read_length(&mut data)?;
        let own = data.split_off(..own_length)?;
        let value = data.split_off(..value_length)?;
        if own.first() <= key.get(shared..)?.first()
            || !matches!(value, [INLINE, ..] | [IN_PIECES, _, _, _, _])
        {
            return None;
        }
        key.truncate(shared);
        key.extend_from_slice(own);
        entries.push(&key, value);
    }
    Some(entries)
}

#[cfg(test)]
mod tests {
    use reckon_store::conformance::{Model, seeded_rng};

    use super::*;

    fn stored(pairs: impl Iterator<Item = (impl AsRef<[u8]>, impl AsRef<[u8]>)>) -> Entries {
        let mut entries = Entries::new();
        let mut bytes = Vec::new();
        for (key, value) in pairs {
            StoredValue::Inline(value.as_ref()).write(&mut bytes);
            entries.push(key.as_ref(), &bytes);
        }
        entries
    }

    #[test]
    fn the_stored_bytes_never_change() {
        let mut entries = stored([("tab", "1"), ("tac", "")].into_iter());
        entries.push(b"u", &[IN_PIECES, 0, 0, 0, 2]);
        let [(range, data)] = &pack(&KeyRange::new(b"t", END), &entries)[..] else { panic!() };
        assert_eq!(data, b"\0\x03\x02tab\x001\x02\x01\x01c\0\0\x01\x05u\x01\0\0\0\x02");
        let fields = doc! { "_id": "74", "end": "ff", "mark": 7_i64, "data": binary(data.clone()) };
        assert_eq!(document(range, data.clone(), 7), fields);
        assert_eq!(piece_id(b"u", 1), "75.1");
    }

    #[test]
    fn packed_blocks_tile_their_range_and_damage_never_panics() {
        let mut rng = seeded_rng();
        let mut model = Model::default();
        (0..20).for_each(|_| drop(model.random_batch(&mut rng, 300)));
        let entries = stored(model.entries().iter().chain([(&b"\xFE\xFF"[..], &[7; 9000][..])]));
        let mut read = Entries::new();
        let mut end = Key::default();
        for (range, mut data) in pack(&KeyRange::new(b"", END), &entries) {
            assert_eq!(std::mem::replace(&mut end, range.end.clone()), range.start);
            for (key, value) in decode(&data).unwrap().iter() {
                assert!(range.contains(key));
                read.push(key, value);
            }
            assert!(decode(&data[..data.len() - 1]).is_none());
            let at = rng.usize(..data.len());
            data[at] = rng.u8(..);
            assert!(decode(&data).is_none_or(|it| it.iter().is_sorted_by(|a, b| a.0 < b.0)));
        }
        assert_eq!((read, &*end), (entries, END));
    }
}

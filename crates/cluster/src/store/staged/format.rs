//! The keys and values of staged commits. `docs/formats.md` describes the bytes.

use std::collections::BTreeSet;

use reckon_error::{Error, Result, corrupt};
use reckon_store::{Key, KeyRange, Term, WriteBatch};
use reckon_varint as varint;
use serde::{Deserialize, Serialize};

pub(super) const RECORDS: &[u8] = b"\0r";
const MARKERS: &[u8] = b"\0m";
const PARTS: &[u8] = b"\0p";

const STAGING: u8 = 0;
const PUBLISHED: u8 = 1;
const DISCARDED: u8 = 2;

pub(in crate::store) fn is_own_key(key: &[u8]) -> bool {
    key.first() == Some(&0)
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct CommitId {
    /// The only one in which it can be published.
    pub(super) term: Term,
    pub(super) serial: u64,
}

/// Every staged commit that is not done with, as of some snapshot.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::store) struct Records {
    /// How many commits have written a record. The heads count them.
    pub(in crate::store) changes: u64,
    pub(in crate::store) all: Vec<Record>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::store) struct Record {
    pub(super) id: CommitId,
    pub(super) state: State,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum State {
    Staging,
    Published { range: KeyRange, families: BTreeSet<u16> },
    Discarded,
}

/// Says where a part's keys lie, for as long as the part is not applied.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Marker {
    pub(super) id: CommitId,
    pub(super) number: u64,
    pub(super) first: Key,
    pub(super) last: Key,
}

impl CommitId {
    fn key(self, space: &[u8], rest: &[u8]) -> Key {
        [space, &self.term.to_be_bytes(), &self.serial.to_be_bytes(), rest].concat().into()
    }

    /// Also returns the rest of the key.
    fn of_key<'k>(key: &'k [u8], space: &[u8]) -> Option<(Self, &'k [u8])> {
        let (term, rest) = key.strip_prefix(space)?.split_first_chunk()?;
        let (serial, rest) = rest.split_first_chunk()?;
        Some((Self { term: u64::from_be_bytes(*term), serial: u64::from_be_bytes(*serial) }, rest))
    }

    pub(super) fn record_key(self) -> Key {
        self.key(RECORDS, &[])
    }

    /// Markers are in the order of their parts' last keys.
    pub(super) fn marker_key(self, last: &[u8]) -> Key {
        self.key(MARKERS, last)
    }
}

impl Records {
    pub(super) fn published(&self) -> impl Iterator<Item = (CommitId, &KeyRange)> {
        self.all.iter().filter_map(|record| match &record.state {
            State::Published { range, .. } => Some((record.id, range)),
            State::Staging | State::Discarded => None,
        })
    }
}

impl Record {
    /// If a write is that of a record: the families of keys that it changes for readers.
    pub(in crate::store) fn families_of_write(
        key: &[u8],
        value: Option<&[u8]>,
    ) -> Option<BTreeSet<u16>> {
        key.starts_with(RECORDS).then(|| match value.and_then(State::decode) {
            Some(State::Published { families, .. }) => families,
            _ => BTreeSet::new(),
        })
    }

    pub(super) fn decode(key: &[u8], value: &[u8]) -> Result<Self> {
        let (id, _) = CommitId::of_key(key, RECORDS).ok_or_else(damaged)?;
        Ok(Self { id, state: State::decode(value).ok_or_else(damaged)? })
    }
}

impl State {
    pub(super) fn encode(&self) -> Vec<u8> {
        let (range, families) = match self {
            Self::Staging => return vec![STAGING],
            Self::Discarded => return vec![DISCARDED],
            Self::Published { range, families } => (range, families),
        };
        let mut out = vec![PUBLISHED];
        for bound in [&range.start, &range.end] {
            varint::write(bound.len() as u64, &mut out);
            out.extend_from_slice(bound);
        }
        out.extend(families.iter().flat_map(|family| family.to_be_bytes()));
        out
    }

    fn decode(value: &[u8]) -> Option<Self> {
        let mut rest = match value {
            [STAGING] => return Some(Self::Staging),
            [DISCARDED] => return Some(Self::Discarded),
            _ => value.strip_prefix(&[PUBLISHED])?,
        };
        let mut bound = || {
            let length = varint::read_length(&mut rest)?;
            rest.split_off(..length)
        };
        let range = KeyRange::new(bound()?, bound()?);
        let (families, []) = rest.as_chunks() else { return None };
        let families = families.iter().copied().map(u16::from_be_bytes).collect();
        Some(Self::Published { range, families })
    }
}

impl Marker {
    pub(super) fn key(&self) -> Key {
        self.id.marker_key(&self.last)
    }

    pub(super) fn value(&self) -> Vec<u8> {
        [&self.number.to_be_bytes()[..], &self.first].concat()
    }

    pub(super) fn part_key(&self) -> Key {
        self.id.key(PARTS, &self.number.to_be_bytes())
    }

    pub(super) fn range(&self) -> KeyRange {
        KeyRange { start: self.first.clone(), end: self.last.successor() }
    }

    pub(super) fn decode(key: &[u8], value: &[u8]) -> Result<Self> {
        let (id, last) = CommitId::of_key(key, MARKERS).ok_or_else(damaged)?;
        let (number, first) = value.split_first_chunk().ok_or_else(damaged)?;
        Ok(Self { id, number: u64::from_be_bytes(*number), first: first.into(), last: last.into() })
    }
}

pub(super) fn encode_part(writes: &WriteBatch) -> Vec<u8> {
    let mut out = Vec::with_capacity(writes.bytes() + 4 * writes.len() + 8);
    for (key, value) in writes.iter() {
        varint::write(key.len() as u64, &mut out);
        varint::write(value.map_or(0, |value| value.len() as u64 + 1), &mut out);
        out.extend_from_slice(key);
        out.extend_from_slice(value.unwrap_or_default());
    }
    out
}

pub(super) fn decode_part(mut bytes: &[u8]) -> Result<WriteBatch> {
    let mut writes = WriteBatch::new();
    let mut take_write = |bytes: &mut &[u8]| {
        let key_length = varint::read_length(bytes)?;
        let value_length = varint::read_length(bytes)?.checked_sub(1);
        let key = bytes.split_off(..key_length)?;
        let value = bytes.split_off(..value_length.unwrap_or(0))?;
        writes.write(key, value_length.map(|_| value));
        Some(())
    };
    while !bytes.is_empty() {
        take_write(&mut bytes).ok_or_else(damaged)?;
    }
    writes.validate().map(|()| writes).map_err(|_| damaged())
}

pub(super) fn damaged() -> Error {
    corrupt("a staged commit in the store")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_bytes_never_change() {
        let id = CommitId { term: 1, serial: 2 };
        let key = |space: &[u8], rest: &[u8]| {
            Key::from([space, b"\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0\x02", rest].concat())
        };
        let published =
            State::Published { range: KeyRange::new(b"a", b"bc"), families: [258].into() };
        let states: [(State, &[u8]); 3] = [
            (State::Staging, b"\0"),
            (published, b"\x01\x01a\x02bc\x01\x02"),
            (State::Discarded, b"\x02"),
        ];
        for (state, bytes) in states {
            assert_eq!(state.encode(), bytes);
            assert_eq!(Record::decode(&id.record_key(), bytes), Ok(Record { id, state }));
        }
        assert_eq!(id.record_key(), key(b"\0r", b""));

        let marker = Marker { id, number: 3, first: b"a".into(), last: b"b".into() };
        assert_eq!(marker.key(), key(b"\0m", b"b"));
        assert_eq!(marker.value(), b"\0\0\0\0\0\0\0\x03a");
        assert_eq!(marker.part_key(), key(b"\0p", b"\0\0\0\0\0\0\0\x03"));
        assert_eq!(Marker::decode(&marker.key(), &marker.value()), Ok(marker));

        let part = WriteBatch::from_iter([(&b"a"[..], None), (b"b", Some(&b"xy"[..]))]);
        let bytes = b"\x01\0a\x01\x03bxy";
        assert_eq!(encode_part(&part), bytes);
        assert!(decode_part(bytes).unwrap().iter().eq(part.iter()));
        assert!(decode_part(&bytes[..7]).is_err());
    }
}

//! Reads from the engine.

use std::io::ErrorKind;
use std::ops::Range;

use fjall::{Keyspace, Readable};
use reckon_error::{Error, Result};
use reckon_meter::MemoryScope;

use super::direct::{Getter, SnapshotRuns, WINDOW_KEYS};
use super::engine::{Engine, io_cause};
use crate::batch::can_be_stored;
use crate::{
    Direction, Entries, Key, KeyRange, MAX_KEY_BYTES, ReadLimit, Scanned, Snapshot, Version, errors,
};

/// Fewer keys than this do not repay setting up a position in every source.
const MIN_ASCENDING_KEYS: usize = 4;
/// Starting a scan costs about as much as this many gets.
const MIN_DENSE_KEYS: usize = 16;
/// A get costs about as much as stepping over this many entries.
const MAX_DENSE_GAP: u64 = 6;

pub(super) struct EmbeddedSnapshot {
    snapshot: fjall::Snapshot,
    keyspace: Keyspace,
    /// The faster way to the same data, when the engine's state allows it.
    direct: Option<SnapshotRuns>,
    pub(super) version: Version,
}

impl EmbeddedSnapshot {
    /// No commit may be under way. What has not changed since `last` is shared with it.
    pub(super) fn take(engine: &Engine, version: Version, last: Option<&Self>) -> Self {
        let snapshot = engine.database.snapshot();
        let last = last.and_then(|last| last.direct.as_ref());
        let direct = SnapshotRuns::capture(&engine.keyspace, snapshot.seqno(), last);
        Self { snapshot, keyspace: engine.keyspace.clone(), direct, version }
    }

    fn get_into(&self, keys: &[&[u8]], mut out: ReadOutput) -> fjall::Result<usize> {
        let mut done = 0;
        for ascending in keys.chunk_by(|a, b| a <= b) {
            let direct = self.direct.as_ref().filter(|_| ascending.len() >= MIN_ASCENDING_KEYS);
            let mut getter = direct.map(SnapshotRuns::getter);
            let mut rest = ascending;
            while !rest.is_empty() {
                let (sparse, dense) = split_at_dense_keys(rest);
                done += self.get_each(sparse, getter.as_mut(), &mut out)?;
                if !out.is_full && !dense.is_empty() {
                    done += self.get_dense(dense, &mut out)?;
                }
                if out.is_full {
                    return Ok(done);
                }
                rest = &rest[sparse.len() + dense.len()..];
            }
        }
        Ok(done)
    }

    /// Returns how many keys it looked up.
    fn get_each(
        &self,
        keys: &[&[u8]],
        mut getter: Option<&mut Getter>,
        out: &mut ReadOutput,
    ) -> fjall::Result<usize> {
        let mut values: [_; WINDOW_KEYS] = Default::default();
        for (index, key) in keys.iter().enumerate() {
            let value = match &mut getter {
                Some(getter) => {
                    if index % WINDOW_KEYS == 0 {
                        values = getter.get(&keys[index..keys.len().min(index + WINDOW_KEYS)])?;
                    }
                    values[index % WINDOW_KEYS].take()
                }
                None if can_be_stored(key) => self.snapshot.get(&self.keyspace, key)?,
                None => None,
            };
            if value.is_some_and(|value| !out.push(key, &value)) {
                return Ok(index + 1);
            }
        }
        Ok(keys.len())
    }

    /// Answers ascending `keys` with one scan, and returns how many it looked up.
    fn get_dense(&self, keys: &[&[u8]], out: &mut ReadOutput) -> fjall::Result<usize> {
        let end = Key::concat(keys[keys.len() - 1], &[0]);
        let mut next = 0;
        self.visit(keys[0], &end, Direction::Forward, |entries, stretch| {
            stretch.map(|at| entries.get(at)).all(|(key, value)| {
                // The range ends at the last key, so this stops in time.
                while keys[next] < key {
                    next += 1;
                }
                keys[next] != key || out.push(key, value)
            })
        })?;
        Ok(if out.is_full { next + 1 } else { keys.len() })
    }

    /// Shows `visit` the entries in `start..end`, some at a time, until it returns false.
    fn visit(
        &self,
        start: &[u8],
        end: &[u8],
        direction: Direction,
        mut visit: impl FnMut(&Entries, Range<usize>) -> bool,
    ) -> fjall::Result<()> {
        let start = engine_bound(start);
        let end = engine_bound(end);
        if start >= end {
            return Ok(());
        }
        if let (Some(direct), Direction::Forward) = (&self.direct, direction) {
            return Ok(direct.scan(start, end, visit)?);
        }
        let mut entries = self.snapshot.range(&self.keyspace, start..end);
        let mut one = Entries::new();
        while let Some(entry) = direction.next(&mut entries) {
            let (key, value) = entry.into_inner()?;
            one.clear();
            one.push(&key, &value);
            if !visit(&one, 0..1) {
                break;
            }
        }
        Ok(())
    }
}

impl Snapshot for EmbeddedSnapshot {
    fn version(&self) -> Version {
        self.version
    }

    fn is_committed(&self, _: &KeyRange) -> bool {
        true
    }

    fn get_many(&self, keys: &[&[u8]], max_bytes: usize, out: &mut Entries) -> Result<usize> {
        let limit = ReadLimit { bytes: max_bytes, ..ReadLimit::NONE };
        self.get_into(keys, ReadOutput::new(out, limit)).map_err(|error| read_error(&error))
    }

    fn scan(
        &self,
        range: &KeyRange,
        direction: Direction,
        limit: ReadLimit,
        out: &mut Entries,
    ) -> Result<Scanned> {
        let mut out = ReadOutput::new(out, limit);
        let visited = self
            .visit(&range.start, &range.end, direction, |from, stretch| out.extend(from, stretch));
        let scanned = if out.is_full { Scanned::Paused } else { Scanned::Complete };
        // The error is made outside the server's scope, because the caller will free it.
        drop(out);
        visited.map(|()| scanned).map_err(|error| read_error(&error))
    }
}

/// Copies entries out of the engine. While it exists, allocations belong to the server, because a
/// read fills the engine's cache. Only the growth of the caller's buffer is the caller's.
struct ReadOutput<'a> {
    entries: &'a mut Entries,
    limit: ReadLimit,
    is_full: bool,
    server_scope: Option<MemoryScope>,
}

impl<'a> ReadOutput<'a> {
    fn new(entries: &'a mut Entries, limit: ReadLimit) -> Self {
        Self { entries, limit, is_full: false, server_scope: Some(MemoryScope::server()) }
    }

    /// Returns whether the limit leaves room for more.
    #[inline]
    fn push(&mut self, key: &[u8], value: &[u8]) -> bool {
        if !self.entries.has_room_for(key.len() + value.len()) {
            self.server_scope = None;
        }
        self.entries.push(key, value);
        self.server_scope.get_or_insert_with(MemoryScope::server);
        self.is_full = self.limit.spend(key, value);
        !self.is_full
    }

    /// [`push`](Self::push) for each entry of a stretch.
    fn extend(&mut self, from: &Entries, mut stretch: Range<usize>) -> bool {
        let room = self.limit.keys.max(1).min(from.count_to_reach(stretch.start, self.limit.bytes));
        self.is_full = room <= stretch.len();
        stretch.end = stretch.start + room.min(stretch.len());
        self.limit.keys = self.limit.keys.saturating_sub(stretch.len());
        self.limit.bytes = self.limit.bytes.saturating_sub(from.bytes_of(&stretch));
        self.server_scope = None;
        self.entries.extend_from(from, stretch);
        self.server_scope = Some(MemoryScope::server());
        !self.is_full
    }
}

/// The keys before the first stretch that is best answered by a scan, and that stretch, if any.
fn split_at_dense_keys<'a>(keys: &'a [&'a [u8]]) -> (&'a [&'a [u8]], &'a [&'a [u8]]) {
    let mut sparse = 0;
    for close in keys.chunk_by(|a, b| are_close(a, b)) {
        if close.len() >= MIN_DENSE_KEYS && can_be_stored(close[0]) {
            return (&keys[..sparse], close);
        }
        sparse += close.len();
    }
    (keys, &[])
}

/// Whether `b` follows `a` with room for only a few keys of their length between them.
///
/// Judging by the keys bounds a scan's work before it starts. Counting the entries that it returns
/// would not, because it steps over deleted ones unseen.
#[inline]
fn are_close(a: &[u8], b: &[u8]) -> bool {
    let (Some((head_a, tail_a)), Some((head_b, tail_b))) =
        (a.split_last_chunk(), b.split_last_chunk())
    else {
        return false;
    };
    let gap = u64::from_be_bytes(*tail_b).saturating_sub(u64::from_be_bytes(*tail_a));
    (1..=MAX_DENSE_GAP).contains(&gap) && head_a == head_b && can_be_stored(b)
}

/// A bound that the engine takes, and that sorts among the callers' keys as `bound` does.
fn engine_bound(bound: &[u8]) -> &[u8] {
    Ord::clamp(&bound[..bound.len().min(MAX_KEY_BYTES + 1)], &[0x01], &[0xFF])
}

pub(super) fn read_error(error: &fjall::Error) -> Error {
    match io_cause(error) {
        Some(cause) if cause.kind() != ErrorKind::UnexpectedEof => errors::read_failed(cause),
        _ => reckon_error::corrupt(format_args!("a table in the data folder ({error:?})")),
    }
}

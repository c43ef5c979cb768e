//! Reads from the engine.

use std::io::ErrorKind;

use fjall::{Keyspace, Readable};
use reckon_error::{Error, Result};
use reckon_meter::MemoryScope;

use super::engine::{Engine, io_cause};
use crate::key::belongs_to_caller;
use crate::{
    Direction, Entries, KeyRange, MAX_KEY_BYTES, ReadLimit, Scanned, Snapshot, Version, errors,
};

/// Opening an iterator costs about as much as this many gets.
const MIN_DENSE_KEYS: usize = 12;
/// A get costs about as much as stepping over this many entries.
const MAX_DENSE_GAP: u64 = 6;

pub(super) struct EmbeddedSnapshot {
    snapshot: fjall::Snapshot,
    keyspace: Keyspace,
    pub(super) version: Version,
}

impl EmbeddedSnapshot {
    /// No commit may be under way.
    pub(super) fn take(engine: &Engine, version: Version) -> Self {
        Self { snapshot: engine.database.snapshot(), keyspace: engine.keyspace.clone(), version }
    }

    fn get_into(&self, keys: &[&[u8]], mut out: Output) -> fjall::Result<usize> {
        let mut done = 0;
        while done < keys.len() && !out.is_full {
            let rest = &keys[done..];
            let run = 1 + rest.windows(2).take_while(|pair| are_close(pair[0], pair[1])).count();
            done += if !belongs_to_caller(rest[0]) || rest[0].len() > MAX_KEY_BYTES {
                1
            } else if run >= MIN_DENSE_KEYS {
                self.get_dense(&rest[..run], &mut out)?
            } else {
                if let Some(value) = self.snapshot.get(&self.keyspace, rest[0])? {
                    out.push(rest[0], &value);
                }
                1
            };
        }
        Ok(done)
    }

    /// Answers ascending `keys` with one scan, and returns how many it looked up.
    fn get_dense(&self, keys: &[&[u8]], out: &mut Output) -> fjall::Result<usize> {
        let mut next = 0;
        for entry in self.snapshot.range(&self.keyspace, keys[0]..=keys[keys.len() - 1]) {
            let (key, value) = entry.into_inner()?;
            // The range ends at the last key, so this stops in time.
            while *keys[next] < *key {
                next += 1;
            }
            if *keys[next] == *key {
                out.push(&key, &value);
                next += 1;
                if out.is_full {
                    return Ok(next);
                }
            }
        }
        Ok(keys.len())
    }

    fn scan_into(
        &self,
        range: &KeyRange,
        direction: Direction,
        mut out: Output,
    ) -> fjall::Result<Scanned> {
        let (start, end) = (engine_bound(&range.start), engine_bound(&range.end));
        if start >= end {
            return Ok(Scanned::Complete);
        }
        let mut entries = self.snapshot.range(&self.keyspace, start..end);
        while let Some(entry) = direction.next(&mut entries) {
            let (key, value) = entry.into_inner()?;
            out.push(&key, &value);
            if out.is_full {
                return Ok(Scanned::Paused);
            }
        }
        Ok(Scanned::Complete)
    }
}

impl Snapshot for EmbeddedSnapshot {
    fn version(&self) -> Version {
        self.version
    }

    fn get_many(&self, keys: &[&[u8]], max_bytes: usize, out: &mut Entries) -> Result<usize> {
        let limit = ReadLimit { bytes: max_bytes, ..ReadLimit::NONE };
        self.get_into(keys, Output::new(out, limit)).map_err(|error| read_error(&error))
    }

    fn scan(
        &self,
        range: &KeyRange,
        direction: Direction,
        limit: ReadLimit,
        out: &mut Entries,
    ) -> Result<Scanned> {
        let scanned = self.scan_into(range, direction, Output::new(out, limit));
        scanned.map_err(|error| read_error(&error))
    }
}

/// Copies entries out of the engine. While it exists, allocations belong to the server, because a
/// read fills the engine's cache. Only the growth of the caller's buffer is the caller's.
struct Output<'a> {
    entries: &'a mut Entries,
    limit: ReadLimit,
    is_full: bool,
    server_scope: Option<MemoryScope>,
}

impl<'a> Output<'a> {
    fn new(entries: &'a mut Entries, limit: ReadLimit) -> Self {
        Self { entries, limit, is_full: false, server_scope: Some(MemoryScope::server()) }
    }

    #[inline]
    fn push(&mut self, key: &[u8], value: &[u8]) {
        if !self.entries.has_room_for(key.len() + value.len()) {
            self.server_scope = None;
        }
        self.entries.push(key, value);
        self.server_scope.get_or_insert_with(MemoryScope::server);
        self.is_full = self.limit.spend(key, value);
    }
}

/// Whether `b` follows `a` with room for only a few keys of their length between them.
///
/// Judging by the keys bounds a scan's work before it starts. Counting the entries that it returns
/// would not, because the engine steps over deleted ones unseen.
#[inline]
fn are_close(a: &[u8], b: &[u8]) -> bool {
    let (Some((head_a, tail_a)), Some((head_b, tail_b))) =
        (a.split_last_chunk(), b.split_last_chunk())
    else {
        return false;
    };
    let gap = u64::from_be_bytes(*tail_b).saturating_sub(u64::from_be_bytes(*tail_a));
    (1..=MAX_DENSE_GAP).contains(&gap) && head_a == head_b && belongs_to_caller(b)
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

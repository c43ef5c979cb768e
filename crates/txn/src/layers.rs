//! Writes that no longer change.

use std::sync::Arc;

use reckon_error::Result;
use reckon_store::{Direction, Key, KeyRange, ReadLimit, WriteBatch};

use crate::sorted_file::{FileCursor, SortedFile, Stored, key_hash};

/// From this many keys on, one search of a file for their range costs less than asking its filters.
const KEYS_WORTH_A_SEEK: usize = 8;

/// Oldest first, and every file is older than every batch. Views and savepoints share layers, so
/// they copy no write.
#[derive(Clone, Default)]
pub(crate) struct Layers {
    pub(crate) files: Vec<Arc<SortedFile>>,
    pub(crate) batches: Vec<Arc<WriteBatch>>,
}

impl Layers {
    pub(crate) fn is_empty(&self) -> bool {
        self.files.is_empty() && self.batches.is_empty()
    }

    /// What the batches do to `key`, as [`WriteBatch::get`] tells it.
    pub(crate) fn get_in_memory(&self, key: &[u8]) -> Option<Option<&[u8]>> {
        self.batches.iter().rev().find_map(|batch| batch.get(key))
    }

    /// A file that cannot be read counts as having some.
    pub(crate) fn may_write_in(&self, range: &KeyRange) -> bool {
        let is_clear = |file: &Arc<SortedFile>| {
            file.scan(range, Direction::Forward).is_ok_and(|first| first.is_none())
        };
        self.batches.iter().any(|batch| !batch.ranks(range).is_empty())
            || !self.files.iter().all(is_clear)
    }
}

/// The newest writes that `files` have for `keys`, apart from the keys that `is_shadowed` names.
/// Stops after the value that brings them to `max_bytes`, and also returns how many keys it looked up.
pub(crate) fn find_in_files<'a>(
    files: impl DoubleEndedIterator<Item = &'a Arc<SortedFile>>,
    keys: &[&[u8]],
    is_shadowed: impl Fn(&[u8]) -> bool,
    max_bytes: usize,
) -> Result<(WriteBatch, usize)> {
    let span = span_of(keys).filter(|_| keys.len() >= KEYS_WORTH_A_SEEK);
    let mut cursors = Vec::new();
    for file in files.rev() {
        cursors.extend(match &span {
            Some(span) => file.scan(span, Direction::Forward)?,
            None => Some(FileCursor::new(file)),
        });
    }
    let mut found = WriteBatch::new();
    if cursors.is_empty() {
        return Ok((found, keys.len()));
    }
    let mut limit = ReadLimit { bytes: max_bytes, ..ReadLimit::NONE };
    let mut long_value = Vec::new();
    for (index, &key) in keys.iter().enumerate().filter(|(_, key)| !is_shadowed(key)) {
        let Some(cursor) = first_with(&mut cursors, key)? else { continue };
        let value = match cursor.stored() {
            Stored::Deleted => None,
            Stored::Inline(value) => Some(value),
            Stored::Apart(extent) => {
                cursor.file.read(extent, &mut long_value)?;
                Some(&long_value[..])
            }
        };
        found.write(key, value);
        if value.is_some_and(|value| limit.spend(key, value)) {
            return Ok((found, index + 1));
        }
    }
    Ok((found, keys.len()))
}

fn span_of(keys: &[&[u8]]) -> Option<KeyRange> {
    Some(KeyRange::new(*keys.iter().min()?, Key::concat(keys.iter().max()?, &[0])))
}

fn first_with<'c, 'a>(
    cursors: &'c mut [FileCursor<'a>],
    key: &[u8],
) -> Result<Option<&'c FileCursor<'a>>> {
    let hash = key_hash(key);
    for cursor in cursors {
        if cursor.find(key, hash)? {
            return Ok(Some(cursor));
        }
    }
    Ok(None)
}

//! A table has two keys: its counts, which change often, and its distributions.

use jiff::Timestamp;
use reckon_catalog::StorageId;
use reckon_catalog::keys::Space;
use reckon_error::{Result, corrupt};
use reckon_store::{Key, Snapshot};

use crate::counts::RowCounts;

const COUNTS_FORMAT: u8 = 1;

pub(crate) fn counts_key(storage: StorageId) -> Key {
    Space::RowCounts.key(&[&storage.to_be_bytes()])
}

pub(crate) fn distributions_key(storage: StorageId) -> Key {
    Space::Statistics.key(&[&storage.to_be_bytes()])
}

/// The format byte, then big-endian words. The last two are absent until the table is analyzed.
pub(crate) fn counts_value(counts: &RowCounts) -> Vec<u8> {
    let words = [counts.rows, counts.modified.cast_signed(), counts.updated_at.as_second()];
    let analyzed = counts.analyzed.map(|(at, rows)| [at.as_second(), rows.cast_signed()]);
    let words = words.into_iter().chain(analyzed.into_iter().flatten());
    [COUNTS_FORMAT].into_iter().chain(words.flat_map(i64::to_be_bytes)).collect()
}

/// Visits each table's value in a space. Statistics can be made again, so damaged ones are skipped.
pub(crate) fn for_each<T>(
    space: Space,
    snapshot: &dyn Snapshot,
    read: impl Fn(&[u8]) -> Result<T>,
    mut visit: impl FnMut(StorageId, T),
) -> Result<()> {
    space.for_each(snapshot, |name, value| {
        let storage = name.try_into().map_err(|_| corrupt("a key of statistics"));
        match storage.and_then(|storage| Ok((StorageId::from_be_bytes(storage), read(value)?))) {
            Ok((storage, value)) => visit(storage, value),
            Err(error) => tracing::warn!(%error, "ignoring stored statistics"),
        }
        Ok(())
    })
}

pub(crate) fn counts(value: &[u8]) -> Result<RowCounts> {
    read_counts(value).ok_or_else(|| corrupt("a storage's counts"))
}

fn read_counts(value: &[u8]) -> Option<RowCounts> {
    let (words, []) = value.strip_prefix(&[COUNTS_FORMAT])?.as_chunks() else { return None };
    let words: Vec<i64> = words.iter().copied().map(i64::from_be_bytes).collect();
    let (&[rows, modified, updated_at], analyzed) = words.split_first_chunk()?;
    let analyzed = match *analyzed {
        [] => None,
        [at, rows] => Some((Timestamp::from_second(at).ok()?, rows.cast_unsigned())),
        _ => return None,
    };
    let updated_at = Timestamp::from_second(updated_at).ok()?;
    Some(RowCounts { rows, modified: modified.cast_unsigned(), updated_at, analyzed })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_counts_are_pinned() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let counts =
            RowCounts { rows: 1, modified: 2, updated_at: at(3), analyzed: Some((at(4), 5)) };
        let bytes = b"\x01\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0\x02\0\0\0\0\0\0\0\x03\0\0\0\0\0\0\0\x04\0\0\0\0\0\0\0\x05";
        assert_eq!(counts_value(&counts), bytes);
        assert_eq!(read_counts(bytes), Some(counts));
        assert_eq!(read_counts(&bytes[..25]), Some(RowCounts { analyzed: None, ..counts }));
        assert_eq!(read_counts(&bytes[..33]), None);
        let storage = StorageId::from_be_bytes([0, 0, 0, 7]);
        assert_eq!(&*counts_key(storage), b"mn\0\0\0\x07");
        assert_eq!(&*distributions_key(storage), b"ms\0\0\0\x07");
    }
}

//! All writes of one key, oldest first. Each is its value, that value's length, and its version.

use crate::Version;

const DELETED: u32 = u32::MAX;
const TRAILER_BYTES: usize = size_of::<u32>() + size_of::<Version>();

pub(super) fn push(writes: &mut Vec<u8>, version: Version, value: Option<&[u8]>) {
    let bytes = value.unwrap_or_default();
    writes.reserve(bytes.len() + TRAILER_BYTES);
    writes.extend_from_slice(bytes);
    writes.extend(value.map_or(DELETED, |value| value.len() as u32).to_le_bytes());
    writes.extend(version.to_le_bytes());
}

pub(super) fn newest_first(mut writes: &[u8]) -> impl Iterator<Item = (Version, Option<&[u8]>)> {
    std::iter::from_fn(move || {
        let (rest, version) = writes.split_last_chunk()?;
        let (rest, length) = rest.split_last_chunk()?;
        let length = Some(u32::from_le_bytes(*length)).filter(|length| *length != DELETED);
        let (rest, value) = rest.split_at(rest.len() - length.unwrap_or(0) as usize);
        writes = rest;
        Some((Version::from_le_bytes(*version), length.map(|_| value)))
    })
}

/// The write that a snapshot of `version` sees, if any.
#[inline]
pub(super) fn seen_at(writes: &[u8], version: Version) -> Option<Option<&[u8]>> {
    newest_first(writes).find(|(written, _)| *written <= version).map(|(_, value)| value)
}

/// Only the writes that one of the ascending `snapshots` sees.
pub(super) fn seen_by(writes: &[u8], mut snapshots: &[Version]) -> Vec<u8> {
    let mut seen = Vec::new();
    for (version, value) in newest_first(writes) {
        let older = snapshots.partition_point(|snapshot| *snapshot < version);
        if older < snapshots.len() {
            seen.push((version, value));
        }
        snapshots = &snapshots[..older];
    }
    let mut kept = Vec::new();
    seen.into_iter().rev().for_each(|(version, value)| push(&mut kept, version, value));
    kept
}

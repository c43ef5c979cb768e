//! Brings what a few gets will read into the processor's cache, all at once.
//!
//! A get in a block is a chain of four cache misses: the trailer, the hash bucket, the offset of
//! the restart point, and the entries. Taking each step for many keys in a tight loop lets their
//! misses overlap. Nothing read here is used, so a wrong guess at the layout only costs time.

use std::hint::black_box;

use lsm_tree::table::DataBlock;

use super::get::WINDOW_KEYS;

const TRAILER_BYTES: usize = 31;
/// Where the trailer has the offset of the list of restart points.
const RESTARTS_IN_TRAILER: usize = 6;

/// Takes at most [`WINDOW_KEYS`] look-ups: each an index into `keys`, with that key's block.
pub(super) fn warm(look_ups: &[(usize, DataBlock)], keys: &[&[u8]]) {
    let mut blocks: [&[u8]; WINDOW_KEYS] = [&[]; WINDOW_KEYS];
    blocks.iter_mut().zip(look_ups).for_each(|(bytes, (_, block))| *bytes = block.as_slice());

    let restarts = blocks.map(|bytes| {
        let field = bytes.len().checked_sub(TRAILER_BYTES - RESTARTS_IN_TRAILER)?;
        Some(u32::from_le_bytes(*bytes[field..].first_chunk()?) as usize)
    });
    let mut restart = [0; WINDOW_KEYS];
    for (restart, (index, block)) in restart.iter_mut().zip(look_ups) {
        *restart = block.get_hash_index_reader().map_or(0, |buckets| buckets.get(keys[*index]));
    }
    let entries: [_; WINDOW_KEYS] = std::array::from_fn(|at| {
        let offset = blocks[at].get(restarts[at]? + 2 * usize::from(restart[at])..)?;
        Some(usize::from(u16::from_le_bytes(*offset.first_chunk()?)))
    });
    for (bytes, start) in blocks.iter().zip(entries) {
        let byte_at = |offset| bytes.get(start? + offset).copied();
        black_box((byte_at(0), byte_at(64)));
    }
}

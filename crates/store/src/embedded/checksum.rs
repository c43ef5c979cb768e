//! Every piece of a file ends in a checksum.

use xxhash_rust::xxh3::xxh3_64_with_seed;

pub(super) const CHECKSUM_BYTES: usize = 8;

/// `place` says where the piece belongs, so that right bytes in a wrong place fail too.
pub(super) fn append_checksum(piece: &mut Vec<u8>, place: u64) {
    let checksum = xxh3_64_with_seed(piece, place);
    piece.extend(checksum.to_le_bytes());
}

/// The piece without its checksum, if that is right.
pub(super) fn verified(piece: &[u8], place: u64) -> Option<&[u8]> {
    let (content, checksum) = piece.split_last_chunk::<CHECKSUM_BYTES>()?;
    (xxh3_64_with_seed(content, place) == u64::from_le_bytes(*checksum)).then_some(content)
}

//! A Bloom filter that keeps all bits of a key in one short line, so that a filter on disk answers
//! with one small read.

use reckon_error::Result;
use reckon_spill::SpillFile;
use xxhash_rust::xxh3::xxh3_64;

const LINE_BYTES: usize = 32;
/// About 12 bits for each key, which lets some one in a hundred other keys through.
const KEYS_PER_LINE: usize = 21;
const BITS_PER_KEY: usize = 8;

pub(super) enum Filter {
    InMemory(Vec<u8>),
    OnDisk { offset: u64, lines: usize },
}

#[inline]
pub(crate) fn key_hash(key: &[u8]) -> u64 {
    xxh3_64(key)
}

pub(crate) fn filter_bytes(keys: usize) -> usize {
    keys.div_ceil(KEYS_PER_LINE) * LINE_BYTES
}

pub(super) fn build(hashes: &[u64]) -> Vec<u8> {
    let mut bytes = vec![0; filter_bytes(hashes.len())];
    let lines = bytes.as_chunks_mut::<LINE_BYTES>().0;
    for &hash in hashes {
        let line = &mut lines[line_of(hash, lines.len())];
        bits_of(hash).for_each(|(byte, mask)| line[byte] |= mask);
    }
    bytes
}

impl Filter {
    pub(super) fn on_disk(offset: u64, bytes: &[u8]) -> Self {
        Self::OnDisk { offset, lines: bytes.len() / LINE_BYTES }
    }

    #[inline]
    pub(super) fn may_have(&self, hash: u64, file: &SpillFile) -> Result<bool> {
        let mut line = [0; LINE_BYTES];
        match self {
            Self::InMemory(bytes) => {
                let lines = bytes.as_chunks().0;
                line = lines[line_of(hash, lines.len())];
            }
            Self::OnDisk { offset, lines } => {
                file.read(offset + (line_of(hash, *lines) * LINE_BYTES) as u64, &mut line)?;
            }
        }
        Ok(bits_of(hash).all(|(byte, mask)| line[byte] & mask != 0))
    }

    pub(super) fn heap_bytes(&self) -> usize {
        if let Self::InMemory(bytes) = self { bytes.len() } else { 0 }
    }
}

/// By the top 24 bits of the hash.
#[inline]
fn line_of(hash: u64, lines: usize) -> usize {
    (((hash >> 40) * lines as u64) >> 24) as usize
}

/// One bit in each four bytes of the line, by five of the other 40 bits.
#[inline]
fn bits_of(hash: u64) -> impl Iterator<Item = (usize, u8)> {
    (0..BITS_PER_KEY).map(move |word| {
        let bit = (hash >> (5 * word)) as usize % 32;
        (4 * word + bit / 8, 1 << (bit % 8))
    })
}

//! A Bloom filter that keeps all bits of a key in one cache line. It is stored and cached in pages.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

/// About one key in a hundred is then taken to be present when it is not.
const BITS_PER_KEY: usize = 10;
const PROBES: u32 = 7;
const LINE_BYTES: usize = 64;
const PAGE_LINES: usize = 63;
pub(super) const PAGE_BYTES: usize = PAGE_LINES * LINE_BYTES;

#[derive(Clone, Copy)]
pub(in crate::embedded) struct KeyHash(u64);

impl KeyHash {
    #[inline]
    pub(in crate::embedded) fn of(key: &[u8]) -> Self {
        Self(xxh3_64(key))
    }

    /// Which page has its line, and where, in the filter of so many `keys`.
    #[inline]
    pub(super) fn place(self, keys: usize) -> (usize, Range<usize>) {
        let line = self.line(keys);
        let start = line % PAGE_LINES * LINE_BYTES;
        (line / PAGE_LINES, start..start + LINE_BYTES)
    }

    #[inline]
    pub(super) fn may_be_in(self, line: &[u8]) -> bool {
        self.bits().all(|(byte, bit)| line[byte] & bit != 0)
    }

    #[inline]
    fn line(self, keys: usize) -> usize {
        (((self.0 >> 32) * line_count(keys) as u64) >> 32) as usize
    }

    #[inline]
    fn bits(self) -> impl Iterator<Item = (usize, u8)> {
        let mixed = self.0.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (1..=PROBES).map(move |probe| {
            let bit = (mixed >> (u64::BITS - 9 * probe)) as usize % (8 * LINE_BYTES);
            (bit / 8, 1 << (bit % 8))
        })
    }
}

#[inline]
fn line_count(keys: usize) -> usize {
    (keys * BITS_PER_KEY).div_ceil(8 * LINE_BYTES)
}

pub(super) fn build(hashes: &[KeyHash]) -> Vec<u8> {
    let mut filter = vec![0; line_count(hashes.len()) * LINE_BYTES];
    for hash in hashes {
        let line = &mut filter[hash.line(hashes.len()) * LINE_BYTES..][..LINE_BYTES];
        hash.bits().for_each(|(byte, bit)| line[byte] |= bit);
    }
    filter
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_passes_and_few_others_do() {
        let hash = |number: u32| KeyHash::of(&number.to_be_bytes());
        let filter = build(&Vec::from_iter((0..20_000).map(hash)));
        let passes = |number: &u32| {
            let (page, line) = hash(*number).place(20_000);
            hash(*number).may_be_in(&filter[page * PAGE_BYTES..][line])
        };
        assert_eq!((0..20_000).filter(passes).count(), 20_000);
        assert!((20_000..40_000).filter(passes).count() < 300);
    }
}

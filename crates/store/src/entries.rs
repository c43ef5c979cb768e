//! The buffer that reads fill.

use std::fmt;
use std::ops::Range;

/// Key-value pairs in one flat buffer. Clear and reuse it, and reads allocate nothing.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Entries {
    bytes: Vec<u8>,
    /// Where each entry's key and value end. An entry starts where the one before it ends.
    ends: Vec<(usize, usize)>,
}

impl Entries {
    pub fn new() -> Self {
        Self::default()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The total length of the keys and values.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }

    /// The length of the keys and values of some entries.
    #[inline]
    pub fn bytes_of(&self, indexes: &Range<usize>) -> usize {
        self.start_of(indexes.end) - self.start_of(indexes.start)
    }

    /// The key and value at `index`, which must be less than [`len`](Self::len).
    #[inline]
    pub fn get(&self, index: usize) -> (&[u8], &[u8]) {
        let (key_end, value_end) = self.ends[index];
        (&self.bytes[self.start_of(index)..key_end], &self.bytes[key_end..value_end])
    }

    #[inline]
    pub fn last(&self) -> Option<(&[u8], &[u8])> {
        self.len().checked_sub(1).map(|index| self.get(index))
    }

    pub fn iter(
        &self,
    ) -> impl DoubleEndedIterator<Item = (&[u8], &[u8])> + ExactSizeIterator + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    #[inline]
    pub fn push(&mut self, key: &[u8], value: &[u8]) {
        self.bytes.extend_from_slice(key);
        let key_end = self.bytes.len();
        self.bytes.extend_from_slice(value);
        self.ends.push((key_end, self.bytes.len()));
    }

    /// [`push`](Self::push), of two parts of a key and a value that all lie in `from`.
    #[inline]
    pub(crate) fn push_parts(&mut self, from: &[u8], [head, tail, value]: [Range<usize>; 3]) {
        self.append(from, head);
        self.append(from, tail);
        let key_end = self.bytes.len();
        self.append(from, value);
        self.ends.push((key_end, self.bytes.len()));
    }

    /// Copying a fixed length needs no call, so a short part is copied with what follows it.
    #[inline(always)]
    fn append(&mut self, from: &[u8], part: Range<usize>) {
        let end = self.bytes.len() + part.len();
        match from[part.start..].first_chunk::<32>() {
            Some(padded) if part.len() <= padded.len() => self.bytes.extend_from_slice(padded),
            _ => self.bytes.extend_from_slice(&from[part]),
        }
        self.bytes.truncate(end);
    }

    /// Copies some entries of `other`.
    pub fn extend_from(&mut self, other: &Self, indexes: Range<usize>) {
        let from = other.start_of(indexes.start);
        let to = self.bytes.len();
        self.bytes.extend_from_slice(&other.bytes[from..other.start_of(indexes.end)]);
        self.ends.extend(
            other.ends[indexes].iter().map(|(key, value)| (key - from + to, value - from + to)),
        );
    }

    /// How many of the entries, which must ascend, have a key before `key`.
    #[inline]
    pub fn position(&self, key: &[u8]) -> usize {
        let mut low = 0;
        let mut high = self.len();
        while low < high {
            let middle = low.midpoint(high);
            if self.get(middle).0 < key { low = middle + 1 } else { high = middle }
        }
        low
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    #[inline]
    fn start_of(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |previous| self.ends[previous].1)
    }
}

impl fmt::Debug for Entries {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

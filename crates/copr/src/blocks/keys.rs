//! The keys of a block, in ascending order and without the prefix that they share.

use std::ops::Range;

use reckon_store::Key;

pub(super) enum BlockKeys {
    /// Keys that count up by one, as generated ids do, need no memory and no search.
    Dense(Series),
    /// End to end.
    Listed { bytes: Vec<u8>, ends: Vec<u32> },
}

/// `head`, and after it each of `len` numbers from `first` on.
pub(super) struct Series {
    head: Key,
    first: u64,
    len: usize,
}

/// A key's last eight bytes as a number, and the bytes before them.
#[inline]
fn numbered(key: &[u8]) -> Option<(&[u8], u64)> {
    key.split_last_chunk().map(|(head, tail)| (head, u64::from_be_bytes(*tail)))
}

impl Series {
    /// Ascending keys of one length count up by one if the first and the last lie that far apart.
    fn of<'a>(mut keys: impl ExactSizeIterator<Item = &'a [u8]>) -> Option<Self> {
        let len = keys.len();
        let lowest = keys.next()?;
        let highest = keys.try_fold(lowest, |_, key| (key.len() == lowest.len()).then_some(key))?;
        let (head, first) = numbered(lowest)?;
        (numbered(highest)? == (head, first.checked_add(len as u64 - 1)?)).then(|| Self {
            head: head.into(),
            first,
            len,
        })
    }

    fn is_followed_by(&self, next: &Self) -> bool {
        self.head == next.head && self.first.checked_add(self.len as u64) == Some(next.first)
    }

    /// IndexWrites all keys before it shows any: to read one just after its writing stalls the processor.
    #[inline]
    fn visit(&self, rows: Range<usize>, visit: impl FnMut(&[u8])) {
        let key = [&self.head[..], &[0; 8]].concat();
        let mut keys = key.repeat(rows.len());
        for (key, row) in keys.chunks_exact_mut(key.len()).zip(rows) {
            key[self.head.len()..][..8].copy_from_slice(&(self.first + row as u64).to_be_bytes());
        }
        keys.chunks_exact(key.len()).for_each(visit);
    }

    fn rows_before(&self, key: &[u8]) -> usize {
        let Some(rest) = key.strip_prefix(&*self.head) else {
            return if *key < *self.head { 0 } else { self.len };
        };
        let mut word = [0; 8];
        word.iter_mut().zip(rest).for_each(|(byte, given)| *byte = *given);
        let Some(lower) = u64::from_be_bytes(word).checked_sub(self.first) else { return 0 };
        lower.saturating_add(u64::from(rest.len() > word.len())).min(self.len as u64) as usize
    }
}

impl BlockKeys {
    pub(super) fn new() -> Self {
        Self::Listed { bytes: Vec::new(), ends: Vec::new() }
    }

    pub(super) fn extend<'a>(&mut self, keys: impl ExactSizeIterator<Item = &'a [u8]> + Clone) {
        if let Some(series) = Series::of(keys.clone()) {
            self.add_series(series);
        } else if let Some(first) = keys.clone().next() {
            let (bytes, ends) = self.listed();
            bytes.reserve(first.len() * keys.len());
            ends.extend(keys.map(|key| {
                bytes.extend_from_slice(key);
                bytes.len() as u32
            }));
        }
    }

    pub(super) fn copy(&mut self, other: &Self, rows: Range<usize>) {
        match other {
            _ if rows.is_empty() => {}
            Self::Dense(Series { head, first, .. }) => self.add_series(Series {
                head: head.clone(),
                first: first + rows.start as u64,
                len: rows.len(),
            }),
            Self::Listed { bytes: their_bytes, ends: their_ends } => {
                let (bytes, ends) = self.listed();
                let from = start_of(their_ends, rows.start);
                let to = bytes.len();
                bytes.extend_from_slice(&their_bytes[from..start_of(their_ends, rows.end)]);
                ends.extend(their_ends[rows].iter().map(|end| end - from as u32 + to as u32));
            }
        }
    }

    /// Frees its spare room, and returns the bytes that it keeps.
    pub(super) fn shrink(&mut self) -> usize {
        let Self::Listed { bytes, ends } = self else { return 0 };
        bytes.shrink_to_fit();
        ends.shrink_to_fit();
        bytes.len() + size_of_val(&**ends)
    }

    #[inline]
    pub(super) fn visit(&self, rows: Range<usize>, mut visit: impl FnMut(&[u8])) {
        match self {
            Self::Dense(series) => series.visit(rows, visit),
            Self::Listed { bytes, ends } => rows.for_each(|row| visit(key_at(bytes, ends, row))),
        }
    }

    #[inline]
    pub(super) fn row_of(&self, key: &[u8]) -> Option<usize> {
        match self {
            Self::Dense(Series { head, first, len }) => {
                let (_, number) = numbered(key).filter(|(own, _)| *own == &**head)?;
                Some(number.checked_sub(*first)? as usize).filter(|row| row < len)
            }
            Self::Listed { bytes, ends } => Some(self.rows_before(key))
                .filter(|row| *row < ends.len() && key_at(bytes, ends, *row) == key),
        }
    }

    pub(super) fn rows_before(&self, key: &[u8]) -> usize {
        let (bytes, ends) = match self {
            Self::Dense(series) => return series.rows_before(key),
            Self::Listed { bytes, ends } => (bytes, ends),
        };
        let mut low = 0;
        let mut high = ends.len();
        while low < high {
            let middle = low.midpoint(high);
            if key_at(bytes, ends, middle) < key { low = middle + 1 } else { high = middle }
        }
        low
    }

    fn add_series(&mut self, next: Series) {
        match self {
            Self::Listed { ends, .. } if ends.is_empty() => *self = Self::Dense(next),
            Self::Dense(series) if series.is_followed_by(&next) => series.len += next.len,
            _ => self.spell_out(&next),
        }
    }

    fn listed(&mut self) -> (&mut Vec<u8>, &mut Vec<u32>) {
        match self {
            Self::Listed { bytes, ends } => (bytes, ends),
            Self::Dense(series) => {
                let series = Series { head: series.head.clone(), ..*series };
                *self = Self::new();
                self.spell_out(&series);
                self.listed()
            }
        }
    }

    fn spell_out(&mut self, series: &Series) {
        let (bytes, ends) = self.listed();
        series.visit(0..series.len, |key| {
            bytes.extend_from_slice(key);
            ends.push(bytes.len() as u32);
        });
    }
}

#[inline]
fn key_at<'a>(bytes: &'a [u8], ends: &[u32], row: usize) -> &'a [u8] {
    &bytes[start_of(ends, row)..ends[row] as usize]
}

/// Where a row starts, given where each ends.
#[inline]
pub(super) fn start_of(ends: &[u32], row: usize) -> usize {
    row.checked_sub(1).map_or(0, |previous| ends[previous] as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(head: u8, number: u64) -> Vec<u8> {
        [&[head][..], &number.to_be_bytes()].concat()
    }

    #[test]
    fn keys_in_any_parts_are_found_as_in_a_plain_list() {
        let seed = fastrand::u64(..);
        println!("seed {seed}");
        let mut random = fastrand::Rng::with_seed(seed);
        let mut dense = 0;
        for _ in 0..1000 {
            let first = random.choice([0, 250, u64::MAX - 19]).unwrap();
            let mut probes = vec![vec![], vec![0], vec![1], vec![2], key(0, first), key(2, first)];
            let mut plain = Vec::new();
            for own in (first..=first + 19).map(|number| key(1, number)) {
                let near = [own[..8].to_vec(), [&own[..], &[0]].concat(), own];
                plain.extend(
                    near.get(random.usize(..100).min(2)).filter(|_| random.u8(..50) > 0).cloned(),
                );
                probes.extend(near);
            }
            plain.sort();
            plain.dedup();
            let mut whole = BlockKeys::new();
            let mut keys = BlockKeys::new();
            let mut done = 0;
            whole.extend(plain.iter().map(Vec::as_slice));
            while done < plain.len() {
                let rows = done..random.usize(done..=plain.len());
                done = rows.end;
                if random.bool() {
                    keys.copy(&whole, rows);
                } else {
                    keys.extend(plain[rows].iter().map(Vec::as_slice));
                }
            }
            let mut visited = Vec::new();
            keys.visit(0..plain.len(), |key| visited.push(key.to_vec()));
            assert_eq!(visited, plain);
            for probe in &probes {
                assert_eq!(keys.row_of(probe), plain.binary_search(probe).ok());
                assert_eq!(keys.rows_before(probe), plain.partition_point(|key| key < probe));
            }
            dense += usize::from(keys.shrink() == 0);
        }
        assert!((100..900).contains(&dense), "{dense}");
    }
}

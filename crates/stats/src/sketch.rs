//! Counts distinct values: exactly while they are few, then by HyperLogLog.
//!
//! The count is a function of the set of hashes alone, so the order of merges cannot matter.

use hashbrown::HashTable;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The logarithm of the number of registers. The standard error is 1.04 over their square root.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Precision(u32);

impl Precision {
    /// Exact to 10,000 values. Above that, 2% is five standard errors.
    pub(crate) const FULL: Self = Self(16);
    pub(crate) const LOWEST: Self = Self(9);

    /// The highest that fits in `bytes`, or else the lowest.
    pub(crate) fn within(bytes: usize) -> Self {
        let mut descending = (Self::LOWEST.0..=Self::FULL.0).rev().map(Self);
        descending.find(|precision| precision.peak_bytes() <= bytes).unwrap_or(Self::LOWEST)
    }

    /// The exact set at its largest: a slot of 9 bytes for every 4 registers.
    pub(crate) fn peak_bytes(self) -> usize {
        self.registers() / 4 * 9
    }

    pub(crate) fn standard_error(self) -> f64 {
        1.04 / (self.registers() as f64).sqrt()
    }

    fn registers(self) -> usize {
        1 << self.0
    }

    fn exact_limit(self) -> usize {
        10_000 >> (Self::FULL.0 - self.0)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Sketch {
    /// With repeats. A small region's hashes are then looked up once, and not again at every merge.
    Listed(Vec<u64>),
    Exact(#[serde(serialize_with = "write_set", deserialize_with = "read_set")] HashTable<u64>),
    /// For the hashes whose top bits choose each register, the most leading zeros after, plus one.
    Registers(Box<[u8]>),
}

impl Sketch {
    pub(crate) fn new() -> Self {
        Self::Listed(Vec::new())
    }

    /// Call it before counting.
    pub(crate) fn settle(&mut self, precision: Precision) {
        if let Self::Listed(hashes) = self {
            let hashes = std::mem::take(hashes);
            *self = Self::Exact(HashTable::new());
            self.extend(hashes.into_iter(), precision);
        }
    }

    pub(crate) fn extend(&mut self, mut hashes: impl Iterator<Item = u64>, precision: Precision) {
        if let Self::Listed(listed) = self {
            listed.extend(hashes);
            if listed.len() > precision.exact_limit() / 2 {
                self.settle(precision);
            }
            return;
        }
        if let Self::Exact(set) = self {
            if set.is_empty() {
                set.reserve(hashes.size_hint().0.min(precision.exact_limit()), |hash| *hash);
            }
            let overflowed = hashes.any(|hash| {
                if set.find(hash, |known| *known == hash).is_some() {
                    return false;
                }
                set.insert_unique(hash, hash, |known| *known);
                set.len() > precision.exact_limit()
            });
            if !overflowed {
                return;
            }
            let mut registers = vec![0; precision.registers()].into_boxed_slice();
            observe(&mut registers, set.iter().copied(), precision);
            *self = Self::Registers(registers);
        }
        if let Self::Registers(registers) = self {
            observe(registers, hashes, precision);
        }
    }

    pub(crate) fn merge(&mut self, other: Self, precision: Precision) {
        match (&mut *self, other) {
            (_, Self::Listed(hashes)) => self.extend(hashes.into_iter(), precision),
            (_, Self::Exact(set)) => self.extend(set.into_iter(), precision),
            (Self::Registers(ours), Self::Registers(theirs)) => {
                ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| *ours = theirs.max(*ours));
            }
            (_, registers) => {
                let exact = std::mem::replace(self, registers);
                self.merge(exact, precision);
            }
        }
    }

    pub(crate) fn is_exact(&self) -> bool {
        !matches!(self, Self::Registers(_))
    }

    pub(crate) fn count(&self, precision: Precision) -> u64 {
        match self {
            Self::Listed(_) => unreachable!("a sketch is settled before it is counted"),
            Self::Exact(set) => set.len() as u64,
            Self::Registers(registers) => {
                (estimate(registers).round() as u64).max(precision.exact_limit() as u64 + 1)
            }
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        match self {
            Self::Listed(hashes) => hashes.capacity() * size_of::<u64>(),
            Self::Exact(set) => set.allocation_size(),
            Self::Registers(registers) => registers.len(),
        }
    }
}

fn write_set<S: Serializer>(set: &HashTable<u64>, out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(set)
}

fn read_set<'de, D: Deserializer<'de>>(input: D) -> Result<HashTable<u64>, D::Error> {
    let hashes = Vec::<u64>::deserialize(input)?;
    let mut set = HashTable::with_capacity(hashes.len());
    hashes.into_iter().for_each(|hash| _ = set.insert_unique(hash, hash, |known| *known));
    Ok(set)
}

fn observe(registers: &mut [u8], hashes: impl Iterator<Item = u64>, Precision(bits): Precision) {
    for hash in hashes {
        let rank = (hash << bits | 1).leading_zeros() as u8 + 1;
        let register = &mut registers[(hash >> (64 - bits)) as usize];
        *register = rank.max(*register);
    }
}

/// The harmonic mean, with Ertl's series in place of the empty registers. Unlike a switch to
/// linear counting, that leaves no range in which the estimate is biased.
fn estimate(registers: &[u8]) -> f64 {
    let size = registers.len() as f64;
    let mut with_rank = [0_u32; 65];
    registers.iter().for_each(|rank| with_rank[usize::from(*rank)] += 1);
    let occupied = with_rank[1..].iter().rev().fold(0.0, |sum, n| (sum + f64::from(*n)) / 2.0);

    let mut power = f64::from(with_rank[0]) / size;
    let mut empty = power;
    let mut weight = 1.0;
    while power > 0.0 && power < 1.0 {
        power *= power;
        empty += power * weight;
        weight *= 2.0;
    }
    size * size / (2.0 * std::f64::consts::LN_2 * (occupied + size * empty))
}

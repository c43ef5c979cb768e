//! Histograms over the values that are not top values.
//!
//! Buckets of equal depth bound an estimate's error only by the size of a bucket, which is four
//! times a predicate that matches 0.1% of the rows. So each bucket is split into [`Step`]s wherever
//! the sample shows that interpolation misleads: at a gap, a cluster or a frequent value. Smooth data
//! needs no splits.

use std::collections::BinaryHeap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A step is split if it misplaces more than this share of the sample.
const TOLERANCE: f64 = 0.0002;

/// One distinct key of the sample.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub(crate) key: &'a [u8],
    pub(crate) rows: u32,
    /// A row of the sample that has it.
    pub(crate) example: u32,
}

/// Keys between which rows lie evenly. The order of the fields is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Step {
    pub(crate) lower: Box<[u8]>,
    pub(crate) upper: Box<[u8]>,
    /// The rows in this step and those before.
    pub(crate) rows_through: u64,
    /// The rows that equal `upper`.
    pub(crate) repeats: u64,
    pub(crate) distinct: u64,
}

/// Scales what a sample shows to the rows that it was drawn from.
pub(crate) struct Sampling {
    sampled: f64,
    rows: f64,
    distinct: u64,
    /// How many of the table's values a value stands for if the sample has it once. The values that
    /// the sample missed are like those.
    values_per_single: f64,
}

impl Sampling {
    pub(crate) fn new(runs: &[Run], rows: u64, distinct: u64) -> Self {
        let sampled: u64 = runs.iter().map(|run| u64::from(run.rows)).sum();
        let distinct = distinct.max(runs.len() as u64);
        let missed = if sampled == rows { 0 } else { distinct - runs.len() as u64 };
        let values_per_single = 1.0 + missed as f64 / singles(runs).max(1.0);
        Self { sampled: sampled as f64, rows: rows as f64, distinct, values_per_single }
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.sampled == self.rows
    }

    pub(crate) fn all_distinct(&self) -> u64 {
        self.distinct
    }

    pub(crate) fn rows(&self, sampled: u32) -> u64 {
        (f64::from(sampled) * self.rows / self.sampled).round() as u64
    }

    pub(crate) fn distinct(&self, runs: &[Run]) -> u64 {
        (runs.len() as f64 + singles(runs) * (self.values_per_single - 1.0)).round() as u64
    }

    /// The rows that equal the last of `runs`.
    pub(crate) fn repeats(&self, runs: &[Run]) -> u64 {
        let last = runs[runs.len() - 1].rows;
        let sampled = runs.iter().map(|run| run.rows).sum();
        // Among values that are mostly missed, to be seen twice is luck.
        if last > 2 || self.values_per_single == 1.0 {
            return self.rows(last);
        }
        (self.rows(sampled) / self.distinct(runs)).clamp(1, self.rows(last))
    }

    /// The rows of a value that exists though the sample lacks it. Zero if there is none.
    pub(crate) fn rare_value_rows(&self) -> f64 {
        if self.values_per_single == 1.0 {
            return 0.0;
        }
        (self.rows / self.sampled.max(1.0) / self.values_per_single).max(1.0)
    }
}

fn singles(runs: &[Run]) -> f64 {
    runs.iter().filter(|run| run.rows == 1).count() as f64
}

/// At most `count` ranges of `runs`, with about as many rows in each.
pub(crate) fn equal_depth(runs: &[Run], count: usize) -> Vec<Range<usize>> {
    let mut rows_left: usize = runs.iter().map(|run| run.rows as usize).sum();
    let mut buckets = Vec::new();
    let mut start = 0;
    let mut rows = 0;
    for (at, run) in runs.iter().enumerate() {
        rows += run.rows as usize;
        if rows * (count - buckets.len()) >= rows_left {
            buckets.push(start..at + 1);
            start = at + 1;
            rows_left -= rows;
            rows = 0;
        }
    }
    buckets
}

/// Splits the buckets, the most misleading first, until all are within tolerance or the steps take
/// `most_bytes`.
pub(crate) fn steps(
    runs: &[Run],
    buckets: &[Range<usize>],
    sampling: &Sampling,
    most_bytes: usize,
) -> Vec<Step> {
    let judge = |range: Range<usize>| {
        let (error, after) = worst_error(&runs[range.clone()], sampling)?;
        Some((error, range.start, range.start + after, range.end))
    };
    let mut misleading: BinaryHeap<_> = buckets.iter().cloned().filter_map(judge).collect();
    let mut ends: Vec<usize> = buckets.iter().map(|bucket| bucket.end).collect();
    let mut bytes = 0;
    while bytes < most_bytes
        && let Some((_, start, middle, end)) = misleading.pop()
    {
        ends.push(middle);
        bytes += size_of::<Step>() + runs[middle - 1].key.len() + runs[middle].key.len();
        misleading.extend([start..middle, middle..end].into_iter().filter_map(judge));
    }
    ends.sort_unstable();

    let mut start = 0;
    let mut through = 0;
    let step = |end: usize| {
        let runs = &runs[std::mem::replace(&mut start, end)..end];
        through += runs.iter().map(|run| run.rows).sum::<u32>();
        Step {
            lower: runs[0].key.into(),
            upper: runs[runs.len() - 1].key.into(),
            rows_through: sampling.rows(through),
            repeats: sampling.repeats(runs),
            distinct: sampling.distinct(runs),
        }
    };
    ends.into_iter().map(step).collect()
}

/// If interpolating over `runs` errs by more than chance and the tolerance allow: by how many rows,
/// and after how many runs to split them.
fn worst_error(runs: &[Run], sampling: &Sampling) -> Option<(u64, usize)> {
    let (last, inner) = runs.split_last()?;
    let rows = f64::from(inner.iter().map(|run| run.rows).sum::<u32>());
    let scale = Scale::new(runs[0].key, last.key);
    let mut below = 0.0;
    let mut worst = (0.0, 0);
    for (at, run) in inner.iter().enumerate() {
        let guess = rows * scale.place(run.key);
        let error = f64::max(guess - below, below + f64::from(run.rows) - guess);
        if error > worst.0 {
            worst = (error, at + 1);
        }
        below += f64::from(run.rows);
    }
    let chance = 1.25 * (rows * (1.0 - sampling.sampled / sampling.rows)).sqrt();
    let allowed = chance.max(TOLERANCE * sampling.sampled).max(1.01);
    (worst.0 > allowed).then_some((worst.0 as u64, worst.1))
}

/// Places keys between two bounds, by the 8 bytes after the bounds' common prefix.
pub(crate) struct Scale {
    common: usize,
    lower: u64,
    width: f64,
}

impl Scale {
    pub(crate) fn new(lower: &[u8], upper: &[u8]) -> Self {
        let common = lower.iter().zip(upper).take_while(|(a, b)| a == b).count();
        let lower = number(lower, common);
        let upper = number(upper, common);
        Self { common, lower, width: upper.saturating_sub(lower).max(1) as f64 }
    }

    /// From 0 at the lower bound to 1 at the upper.
    pub(crate) fn place(&self, key: &[u8]) -> f64 {
        (number(key, self.common).saturating_sub(self.lower) as f64 / self.width).min(1.0)
    }
}

fn number(key: &[u8], skip: usize) -> u64 {
    let mut bytes = [0; 8];
    bytes.iter_mut().zip(key.iter().skip(skip)).for_each(|(to, from)| *to = *from);
    u64::from_be_bytes(bytes)
}

//! Sorted runs, in memory or on disk, and their merge.

use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::collections::{BinaryHeap, VecDeque};

use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::Batch;

use super::keyed::{Keyed, prefix};
use crate::spill::{BatchFile, SpillBlock, rows_within};

/// A run on disk has one block in memory at a time. This many make a batch.
const BLOCKS_PER_BATCH: usize = 16;

pub(super) struct Run {
    /// All of the run, or its current block.
    rows: Keyed,
    /// The first row that has not been returned.
    next: usize,
    on_disk: Option<OnDisk>,
}

struct OnDisk {
    file: BatchFile,
    unread: VecDeque<SpillBlock>,
    /// How many times its rows have been written.
    generation: u32,
}

impl Run {
    pub(super) fn in_memory(rows: Keyed) -> Self {
        Self { rows, next: 0, on_disk: None }
    }

    /// Merges `runs` into one on disk.
    pub(super) fn spill(mut runs: Vec<Self>, cx: &Context) -> Result<Self> {
        let generation = runs.iter().map(Self::generation).max().unwrap_or(0) + 1;
        let mut file = BatchFile::create(cx)?;
        let mut unread = VecDeque::new();
        let block_bytes = cx.batch_bytes() / BLOCKS_PER_BATCH;
        while let Some(Keyed(rows)) = pop_least(&mut runs, cx.batch_rows, block_bytes)? {
            unread.push_back(file.append(&rows)?);
        }
        let on_disk = Some(OnDisk { file, unread, generation });
        Ok(Self { rows: Keyed(Batch::default()), next: 0, on_disk })
    }

    /// Zero for a run in memory.
    pub(super) fn generation(&self) -> u32 {
        self.on_disk.as_ref().map_or(0, |on_disk| on_disk.generation)
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.rows.0.heap_bytes()
    }

    pub(super) fn spilled_bytes(&self) -> u64 {
        self.on_disk.as_ref().map_or(0, |on_disk| on_disk.file.bytes())
    }

    fn rows_at_hand(&self) -> usize {
        self.rows.len() - self.next
    }

    fn refill(&mut self) -> Result<()> {
        if self.rows_at_hand() == 0
            && let Some(OnDisk { file, unread, .. }) = &mut self.on_disk
            && let Some(block) = unread.pop_front()
        {
            self.rows = Keyed(file.read(block)?);
            self.next = 0;
        }
        Ok(())
    }

    fn advance(&mut self, rows: usize) -> Batch {
        self.next += rows;
        self.rows.0.slice(self.next - rows, rows)
    }
}

/// The least rows that are left in `runs`, whose order breaks ties.
pub(super) fn pop_least(
    runs: &mut Vec<Run>,
    max_rows: usize,
    max_bytes: usize,
) -> Result<Option<Keyed>> {
    runs.iter_mut().try_for_each(Run::refill)?;
    runs.retain(|run| run.rows_at_hand() > 0);
    let fitting = runs.iter().map(|run| rows_within(&run.rows.0, max_bytes));
    let max_rows = fitting.fold(max_rows, usize::min);
    Ok(match &mut runs[..] {
        [] => None,
        [only] => Some(Keyed(only.advance(max_rows.min(only.rows_at_hand())))),
        runs => Some(merge(runs, max_rows)),
    })
}

/// Each run gives a slice. The slices are joined, and then put in order with one `take`.
fn merge(runs: &mut [Run], max_rows: usize) -> Keyed {
    let sources = sources_of_least(runs, max_rows);
    let mut counts = vec![0; runs.len()];
    sources.iter().for_each(|&run| counts[run] += 1);

    let mut slices = Vec::new();
    let mut positions = Vec::with_capacity(counts.len());
    let mut joined_rows = 0;
    for (run, count) in runs.iter_mut().zip(counts) {
        positions.push(joined_rows as u32);
        joined_rows += count;
        slices.extend((count > 0).then(|| run.advance(count)));
    }
    let order = sources.iter().map(|&run| {
        positions[run] += 1;
        positions[run] - 1
    });
    Keyed(Batch::concat(&slices).take(&order.collect::<Vec<_>>()))
}

/// The run that each of the next rows comes from.
fn sources_of_least(runs: &[Run], max_rows: usize) -> Vec<usize> {
    let head = |run: usize, row: usize| {
        let key = runs[run].rows.keys().value(row);
        Reverse((prefix(key), key, run, row))
    };
    let mut heads: BinaryHeap<_> =
        runs.iter().enumerate().map(|(index, run)| head(index, run.next)).collect();
    let mut sources = Vec::new();
    while sources.len() < max_rows
        && let Some(mut least) = heads.peek_mut()
    {
        let Reverse((_, _, run, row)) = *least;
        sources.push(run);
        if row + 1 < runs[run].rows.len() {
            *least = head(run, row + 1);
        } else if runs[run].on_disk.is_some() {
            // Its next block may begin before the other heads.
            break;
        } else {
            PeekMut::pop(least);
        }
    }
    sources
}

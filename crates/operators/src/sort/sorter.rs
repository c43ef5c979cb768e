//! A stable merge sort over batches, which moves to disk when memory is short.
//!
//! Rows gather until there are enough for a run, which is sorted at once. The runs are merged as
//! the output is read. One sort of everything would be simpler, but could not be cancelled.

use std::mem::take;

use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::Batch;

use super::keyed::Keyed;
use super::runs::{Run, pop_least};

/// A run ends at either bound, so that sorting it takes milliseconds.
const RUN_BATCHES: usize = 32;
const RUN_BYTES: usize = 16 << 20;
/// This many files of one generation are merged into one, which bounds those open at a time.
const FILES_PER_MERGE: usize = 32;

/// Takes all its rows before it gives any back.
#[derive(Default)]
pub(crate) struct Sorter {
    unsorted: Vec<Batch>,
    unsorted_rows: usize,
    unsorted_bytes: usize,
    /// In order of arrival, which breaks ties. So those on disk come first.
    runs: Vec<Run>,
    in_memory_bytes: usize,
}

impl Sorter {
    pub(crate) fn push(&mut self, Keyed(batch): Keyed, cx: &Context) -> Result<()> {
        cx.check()?;
        if batch.is_empty() {
            return Ok(());
        }
        let bytes = batch.heap_bytes();
        self.unsorted_rows += batch.len();
        self.unsorted_bytes += bytes;
        self.in_memory_bytes += bytes;
        self.unsorted.push(batch);
        // Sorting a run copies it. What is not spilled stays while the operators above work.
        if cx.must_spill(self.in_memory_bytes, self.unsorted_bytes + self.in_memory_bytes / 2) {
            return self.spill(cx);
        }
        if self.unsorted_rows / RUN_BATCHES >= cx.batch_rows || self.unsorted_bytes >= RUN_BYTES {
            self.end_run();
        }
        Ok(())
    }

    /// The least rows that are left, up to `max_rows` of them.
    pub(crate) fn pop(&mut self, max_rows: usize, cx: &Context) -> Result<Option<Keyed>> {
        cx.check()?;
        // If memory was short once, the operators above will want it.
        if self.in_memory_bytes > 0 && self.spilled_bytes() > 0 {
            self.spill(cx)?;
        }
        self.end_run();
        pop_least(&mut self.runs, max_rows, cx.batch_bytes())
    }

    pub(crate) fn held_bytes(&self) -> usize {
        self.unsorted_bytes + self.runs.iter().map(Run::held_bytes).sum::<usize>()
    }

    pub(crate) fn spilled_bytes(&self) -> u64 {
        self.runs.iter().map(Run::spilled_bytes).sum()
    }

    fn end_run(&mut self) {
        if !self.unsorted.is_empty() {
            let rows = Keyed(Batch::concat(&take(&mut self.unsorted)));
            self.runs.push(Run::in_memory(rows.sorted()));
            self.unsorted_rows = 0;
            self.unsorted_bytes = 0;
        }
    }

    fn spill(&mut self, cx: &Context) -> Result<()> {
        self.end_run();
        self.in_memory_bytes = 0;
        for generation in 0.. {
            let first = self.runs.partition_point(|run| run.generation() > generation);
            if generation > 0 && self.runs.len() - first < FILES_PER_MERGE {
                break;
            }
            let merged = Run::spill(self.runs.split_off(first), cx)?;
            self.runs.push(merged);
        }
        Ok(())
    }
}

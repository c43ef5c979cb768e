//! A stable merge sort over batches.
//!
//! Rows gather until there are enough for a run, which is sorted at once. The runs are merged as
//! the output is read. One sort of everything would be simpler, but could not be cancelled.
//! A run is a plain batch that is read from front to back, so it could as well be on disk.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::mem::take;

use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::{Batch, Class, Column, ColumnBuilder, LargeBinaryArray};

use crate::SortKey;
use crate::keys::KeyColumns;

/// A run ends at either bound, so that sorting it takes milliseconds.
const RUN_BATCHES: usize = 32;
const RUN_BYTES: usize = 16 << 20;

/// Rows with their sort keys, which are the last column.
pub(super) struct Keyed(Batch);

impl Keyed {
    pub(super) fn new(batch: Batch, order: &[SortKey], cx: &Context) -> Result<Self> {
        let rows = batch.len();
        let terms = order.iter().map(|key| (&key.expr, key.descending));
        let key_columns = KeyColumns::eval(terms, &batch, cx)?;
        let mut keys = ColumnBuilder::of_class(Class::Bytes, rows);
        (0..rows).for_each(|row| keys.push_written(|out| key_columns.write(row, out)));
        let mut columns = batch.into_columns();
        columns.push(keys.finish());
        Ok(Self(Batch::new(columns, rows)))
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn keys(&self) -> &LargeBinaryArray {
        let Some(Column::Bytes(keys)) = self.0.columns().last() else {
            unreachable!("the constructor appends the keys")
        };
        keys
    }

    pub(super) fn before(&self, bound: &[u8]) -> Self {
        let keys = self.keys();
        let rows: Vec<_> =
            (0..self.len() as u32).filter(|&row| keys.value(row as usize) < bound).collect();
        Self(self.0.take(&rows))
    }

    /// In buffers of its own: a slice would keep its whole run alive.
    pub(super) fn copied(&self) -> Self {
        Self(self.0.take(&(0..self.len() as u32).collect::<Vec<_>>()))
    }

    pub(super) fn into_rows(self) -> Batch {
        let rows = self.len();
        let mut columns = self.0.into_columns();
        columns.pop();
        Batch::new(columns, rows)
    }

    fn sorted(&self) -> Self {
        let keys = self.keys();
        let key = |row: u32| keys.value(row as usize);
        let mut order: Vec<_> = (0..self.len() as u32).map(|row| (prefix(key(row)), row)).collect();
        order.sort_unstable();
        for ties in order.chunk_by_mut(|a, b| a.0 == b.0) {
            // No key is a prefix of another, so short ones that tie are equal.
            if key(ties[0].1).len() > PREFIX_BYTES {
                ties.sort_by_key(|&(_, row)| key(row));
            }
        }
        Self(self.0.take(&order.iter().map(|&(_, row)| row).collect::<Vec<_>>()))
    }
}

const PREFIX_BYTES: usize = size_of::<u128>();

/// The start of a key as a number, which compares without a call or a visit to the key.
#[inline]
fn prefix(key: &[u8]) -> u128 {
    let mut bytes = [0; PREFIX_BYTES];
    let length = key.len().min(PREFIX_BYTES);
    bytes[..length].copy_from_slice(&key[..length]);
    u128::from_be_bytes(bytes)
}

struct Run {
    rows: Keyed,
    /// The first row that has not been returned.
    next: usize,
}

/// Takes all its rows before it gives any back.
#[derive(Default)]
pub(super) struct Sorter {
    unsorted: Vec<Batch>,
    unsorted_rows: usize,
    unsorted_bytes: usize,
    /// In order of arrival, which breaks ties.
    runs: Vec<Run>,
}

impl Sorter {
    pub(super) fn push(&mut self, Keyed(batch): Keyed, cx: &Context) -> Result<()> {
        cx.check()?;
        if !batch.is_empty() {
            self.unsorted_rows += batch.len();
            self.unsorted_bytes += batch.heap_bytes();
            self.unsorted.push(batch);
        }
        if self.unsorted_rows / RUN_BATCHES >= cx.batch_rows || self.unsorted_bytes >= RUN_BYTES {
            self.end_run();
        }
        Ok(())
    }

    fn end_run(&mut self) {
        if !self.unsorted.is_empty() {
            let rows = Keyed(Batch::concat(&take(&mut self.unsorted)));
            self.runs.push(Run { rows: rows.sorted(), next: 0 });
            (self.unsorted_rows, self.unsorted_bytes) = (0, 0);
        }
    }

    /// The least rows that are left, up to `max_rows` of them.
    pub(super) fn pop(&mut self, max_rows: usize, cx: &Context) -> Result<Option<Keyed>> {
        cx.check()?;
        self.end_run();
        self.runs.retain(|run| run.next < run.rows.len());
        Ok(match &mut self.runs[..] {
            [] => None,
            [only] => Some(Keyed(only.advance(max_rows.min(only.rows.len() - only.next)))),
            _ => Some(self.merge(max_rows)),
        })
    }

    /// Each run gives a slice. The slices are joined, and then put in order with one `take`.
    fn merge(&mut self, max_rows: usize) -> Keyed {
        let sources = self.sources_of_least(max_rows);
        let mut counts = vec![0; self.runs.len()];
        sources.iter().for_each(|&run| counts[run] += 1);

        let mut slices = Vec::new();
        let mut positions = Vec::with_capacity(counts.len());
        let mut joined_rows = 0;
        for (run, count) in self.runs.iter_mut().zip(counts) {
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
    fn sources_of_least(&self, max_rows: usize) -> Vec<usize> {
        let head = |run: usize, row: usize| {
            let key = self.runs[run].rows.keys().value(row);
            Reverse((prefix(key), key, run, row))
        };
        let mut heads: BinaryHeap<_> =
            self.runs.iter().enumerate().map(|(index, run)| head(index, run.next)).collect();
        let mut sources = Vec::new();
        while sources.len() < max_rows
            && let Some(mut least) = heads.peek_mut()
        {
            let Reverse((_, _, run, row)) = *least;
            sources.push(run);
            if row + 1 < self.runs[run].rows.len() {
                *least = head(run, row + 1);
            } else {
                PeekMut::pop(least);
            }
        }
        sources
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.unsorted_bytes + self.runs.iter().map(|run| run.rows.0.heap_bytes()).sum::<usize>()
    }
}

impl Run {
    fn advance(&mut self, rows: usize) -> Batch {
        self.next += rows;
        self.rows.0.slice(self.next - rows, rows)
    }
}

//! A uniform sample of rows that merges in any order.
//!
//! Each row draws a ticket, the hash of its key, and the sample is the rows with the lowest tickets.
//! A reservoir would need weights to merge, and its result would depend on the order. Here a row at
//! or above the cutoff costs one hash and one comparison, and a new sample can start from the cutoff
//! that another has reached.

use reckon_error::Result;
use reckon_types::Batch;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Check, SampleSize, Survey, cell};

/// What a row takes besides its cells: here, and later while its values are sorted.
const ROW_OVERHEAD_BYTES: usize = 96;

/// The handles of some rows. They need not all be in memory at once.
pub trait Handles {
    /// Shows `visit` each of them, in the order of the rows.
    fn visit(&self, visit: impl FnMut(&[u8]));
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Sample {
    /// Every row seen with a lower ticket is here, and no other.
    cutoff: u64,
    tickets: Vec<u64>,
    row_bytes: Vec<u32>,
    /// Packed cells: those of each column of the survey, and last the rows' handles.
    columns: Vec<Vec<u8>>,
    bytes: usize,
}

impl Sample {
    pub(crate) fn new(survey: &Survey, cutoff: u64) -> Self {
        Self {
            cutoff: cutoff.min(first_cutoff(survey)),
            tickets: Vec::new(),
            row_bytes: Vec::new(),
            columns: vec![Vec::new(); survey.columns.len() + 1],
            bytes: 0,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.tickets.len()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn cutoff(&self) -> u64 {
        self.cutoff
    }

    pub(crate) fn column(&self, at: usize) -> &[u8] {
        &self.columns[at]
    }

    pub(crate) fn handles(&self) -> &[u8] {
        &self.columns[self.columns.len() - 1]
    }

    /// Whether the budget cost it rows that the options ask for. Call [`Self::trim`] first.
    pub(crate) fn is_short(&self, survey: &Survey) -> bool {
        self.cutoff < first_cutoff(survey) && self.len() < most_rows(survey)
    }

    pub(crate) fn add(&mut self, survey: &Survey, handles: &impl Handles, mut batches: &[Batch]) {
        let mut row = 0;
        let mut scratch = Vec::new();
        handles.visit(
            #[inline(always)]
            |handle| {
                let ticket = xxh3_64(handle);
                if ticket < self.cutoff {
                    while row >= batches[0].len() {
                        row -= batches[0].len();
                        batches = &batches[1..];
                    }
                    self.push(survey, ticket, handle, (&batches[0], row), &mut scratch);
                }
                row += 1;
            },
        );
    }

    /// Out of line, so that the loop over the rows that are not sampled stays small.
    #[inline(never)]
    fn push(
        &mut self,
        survey: &Survey,
        ticket: u64,
        handle: &[u8],
        (rows, row): (&Batch, usize),
        scratch: &mut Vec<u8>,
    ) {
        let (handles, columns) = self.columns.split_last_mut().expect("the handles' column");
        let before = handles.len();
        cell::push(handle, &[], handles);
        let mut bytes = ROW_OVERHEAD_BYTES + handles.len() - before;
        for (at, packed) in columns.iter_mut().enumerate() {
            let before = packed.len();
            let data_type = &survey.columns[at].data_type;
            cell::push_value((rows.column(at), row), data_type, scratch, packed);
            bytes += packed.len() - before;
        }
        self.tickets.push(ticket);
        self.row_bytes.push(bytes as u32);
        self.bytes += bytes;
    }

    pub(crate) fn merge(&mut self, mut other: Self, survey: &Survey, check: Check) -> Result<()> {
        self.lower_cutoff(other.cutoff, check)?;
        other.lower_cutoff(self.cutoff, check)?;
        append(&mut self.tickets, &other.tickets);
        append(&mut self.row_bytes, &other.row_bytes);
        self.columns.iter_mut().zip(other.columns).for_each(|(ours, theirs)| append(ours, &theirs));
        self.bytes += other.bytes;
        // Trimming passes over the whole sample, so it waits for a quarter more than will be kept.
        if self.len() / 5 > most_rows(survey) / 4 || self.bytes / 5 > survey.budget.sample_bytes / 4
        {
            self.trim(survey, check)?;
        }
        Ok(())
    }

    /// Keeps as many of the lowest tickets as the options and the budget allow.
    pub(crate) fn trim(&mut self, survey: &Survey, check: Check) -> Result<()> {
        if self.len() > most_rows(survey) {
            let first_dropped = *self.tickets.clone().select_nth_unstable(most_rows(survey)).1;
            self.lower_cutoff(first_dropped, check)?;
        }
        if self.bytes > survey.budget.sample_bytes {
            let mut rows: Vec<_> = self.tickets.iter().copied().zip(&self.row_bytes).collect();
            rows.sort_unstable_by_key(|(ticket, _)| *ticket);
            let mut bytes = 0;
            let first_dropped = rows.into_iter().find(|(_, row_bytes)| {
                bytes += **row_bytes as usize;
                bytes > survey.budget.sample_bytes
            });
            self.lower_cutoff(first_dropped.map_or(self.cutoff, |(ticket, _)| ticket), check)?;
        }
        Ok(())
    }

    fn lower_cutoff(&mut self, cutoff: u64, check: Check) -> Result<()> {
        if cutoff >= self.cutoff {
            return Ok(());
        }
        self.cutoff = cutoff;
        for packed in &mut self.columns {
            check()?;
            let mut kept = 0..0;
            let mut written = 0;
            for ticket in &self.tickets {
                let next = kept.end + cell::packed_bytes(&packed[kept.end..]);
                if *ticket >= cutoff {
                    packed.copy_within(kept.clone(), written);
                    written += kept.len();
                    kept.start = next;
                }
                kept.end = next;
            }
            packed.drain(written..kept.start);
        }
        let mut tickets = self.tickets.iter();
        self.row_bytes.retain(|_| tickets.next().is_some_and(|ticket| *ticket < cutoff));
        self.tickets.retain(|ticket| *ticket < cutoff);
        self.bytes = self.row_bytes.iter().map(|bytes| *bytes as usize).sum();
        Ok(())
    }
}

fn first_cutoff(survey: &Survey) -> u64 {
    match survey.options.sample {
        SampleSize::Rows(_) => u64::MAX,
        SampleSize::Rate(rate) => (rate * u64::MAX as f64) as u64,
    }
}

fn most_rows(survey: &Survey) -> usize {
    match survey.options.sample {
        SampleSize::Rows(rows) => rows,
        SampleSize::Rate(_) => SampleSize::MAX_ROWS,
    }
}

/// Grows by an eighth, because doubling could take the sample to twice its budget.
fn append<T: Copy>(list: &mut Vec<T>, more: &[T]) {
    if list.capacity() - list.len() < more.len() {
        list.reserve_exact(more.len().max(list.len() / 8));
    }
    list.extend_from_slice(more);
}

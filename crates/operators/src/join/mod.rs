//! Joins. [`Join`] pairs each left row with its [`Partners`], and keeps the left side's order.

mod growing;
mod hashed;
mod key;
mod spilled;
mod table;

use std::sync::Arc;

pub use growing::GrowingBatches;
pub use hashed::HashedRows;
pub use key::JoinKey;
use reckon_error::Result;
use reckon_expr::{Context, Expr};
use reckon_types::{Batch, Column, DataType, Value};

use crate::Operator;
use crate::spill::rows_within;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    /// A left row without a match is padded with NULLs.
    Left,
    /// The left rows that have a match, each once.
    Semi,
    /// The left rows that have none.
    Anti,
}

/// What a join makes of the pairs that its partners give.
pub struct Pairing {
    pub kind: JoinKind,
    /// Over the left columns, then the right ones. A pair matches only where it is TRUE.
    pub condition: Option<Expr>,
    /// The columns that it yields, by position in their side.
    pub left_outputs: Vec<usize>,
    pub right_outputs: Vec<(usize, DataType)>,
}

#[derive(Clone, Copy)]
pub struct Wanted {
    /// One partner for a left row is enough.
    pub first_only: bool,
    /// Each pair copies its left row, which may be wide.
    pub max_rows: usize,
}

/// Finds the right rows that may match a left row.
pub trait Partners: Send {
    /// Reads whatever it needs for any left row, if it has not yet.
    fn prepare(&mut self, _cx: &Context) -> Result<()> {
        Ok(())
    }

    /// Begins on a new batch of left rows.
    fn start(&mut self, left: &Batch, cx: &Context) -> Result<()>;

    /// The next pairs for that batch: positions in it, which never fall, and a right row for each.
    fn next_pairs(&mut self, wanted: Wanted, cx: &Context) -> Result<Option<(Vec<u32>, Batch)>>;

    /// The left rows before this one need no more partners.
    fn skip_to(&mut self, left_row: usize);

    /// Whether that holds for later batches too.
    fn has_none_for_any_row(&self) -> bool {
        false
    }

    fn held_bytes(&self) -> usize {
        0
    }

    fn spilled_bytes(&self) -> u64 {
        0
    }
}

pub struct Join {
    input: Box<dyn Operator>,
    partners: Box<dyn Partners>,
    pairing: Arc<Pairing>,
    left: Option<Batch>,
    /// The left rows before this one have matched, or are known not to.
    settled: u32,
    may_stop_early: bool,
    always_prepares: bool,
}

impl JoinKind {
    /// Whether it only asks if a left row has a match, and so yields no right column.
    pub fn is_filter(self) -> bool {
        matches!(self, Self::Semi | Self::Anti)
    }

    fn keeps_unmatched(self) -> bool {
        matches!(self, Self::Left | Self::Anti)
    }
}

impl Join {
    pub fn new(
        input: Box<dyn Operator>,
        partners: Box<dyn Partners>,
        pairing: Arc<Pairing>,
    ) -> Self {
        Self {
            input,
            partners,
            pairing,
            left: None,
            settled: 0,
            may_stop_early: true,
            always_prepares: false,
        }
    }

    /// For an input that locks what it reads, which must happen even if nothing can match it.
    pub fn reading_all(self) -> Self {
        Self { may_stop_early: false, ..self }
    }

    /// The same for partners that lock, and must do so even if the input is empty.
    pub fn always_preparing(self) -> Self {
        Self { always_prepares: true, ..self }
    }

    /// The output for the next pairs, and for the unmatched left rows before them.
    fn paired(&mut self, left: &Batch, rows: &[u32], right: &Batch, cx: &Context) -> Result<Batch> {
        let Pairing { kind, condition, left_outputs, right_outputs } = &*self.pairing;
        let matches: Vec<u32> = match condition {
            Some(condition) => {
                let pairs = beside(left.take(rows), right.columns().iter().cloned());
                condition.true_rows(&pairs, cx)?.set_indices_u32().collect()
            }
            None => (0..rows.len() as u32).collect(),
        };
        let mut left_rows = Vec::with_capacity(matches.len());
        let mut padded_matches = Vec::new();
        for &pair in &matches {
            let row = rows[pair as usize];
            if kind.keeps_unmatched() {
                left_rows.extend(self.settled..row);
            }
            match kind {
                JoinKind::Inner => left_rows.push(row),
                JoinKind::Left => {
                    padded_matches.resize(left_rows.len(), None);
                    padded_matches.push(Some(pair));
                    left_rows.push(row);
                }
                JoinKind::Semi if row >= self.settled => left_rows.push(row),
                JoinKind::Semi | JoinKind::Anti => {}
            }
            self.settled = row + 1;
        }
        if kind.is_filter() {
            self.partners.skip_to(self.settled as usize);
        }
        let right_column = |&(position, _): &(usize, DataType)| match right.column(position) {
            column if left_rows.len() > matches.len() => column.take_or_null(&padded_matches),
            column if matches.len() < rows.len() => column.take(&matches),
            column => column.clone(),
        };
        let left = left.project(left_outputs).take(&left_rows);
        Ok(beside(left, right_outputs.iter().map(right_column)))
    }

    /// The output for the left rows after the last match.
    fn unmatched_rest(&self, left: &Batch) -> Option<Batch> {
        let Pairing { kind, left_outputs, right_outputs, .. } = &*self.pairing;
        let start = self.settled as usize;
        let rows = left.len() - self.settled as usize;
        let nulls = |(_, data_type): &(usize, _)| Column::repeat(&Value::Null, data_type, rows);
        kind.keeps_unmatched().then(|| {
            beside(left.project(left_outputs).slice(start, rows), right_outputs.iter().map(nulls))
        })
    }
}

impl Operator for Join {
    fn next(&mut self, cx: &Context) -> Result<Option<Batch>> {
        let kind = self.pairing.kind;
        let first_only = kind.is_filter() && self.pairing.condition.is_none();
        loop {
            cx.check()?;
            let Some(left) = self.left.take() else {
                if self.may_stop_early
                    && !kind.keeps_unmatched()
                    && self.partners.has_none_for_any_row()
                {
                    return Ok(None);
                }
                if self.always_prepares {
                    self.partners.prepare(cx)?;
                }
                let Some(left) = self.input.next(cx)? else { return Ok(None) };
                self.partners.start(&left, cx)?;
                self.left = Some(left);
                self.settled = 0;
                continue;
            };
            let max_rows = cx.batch_rows.min(rows_within(&left, cx.batch_bytes()));
            let output = match self.partners.next_pairs(Wanted { first_only, max_rows }, cx)? {
                Some((rows, right)) => {
                    let output = self.paired(&left, &rows, &right, cx)?;
                    self.left = Some(left);
                    Some(output)
                }
                None => self.unmatched_rest(&left),
            };
            if let Some(output) = output.filter(|output| !output.is_empty()) {
                return Ok(Some(output));
            }
        }
    }

    fn held_bytes(&self) -> usize {
        self.partners.held_bytes()
    }

    fn spilled_bytes(&self) -> u64 {
        self.partners.spilled_bytes()
    }
}

fn beside(left: Batch, right: impl Iterator<Item = Column>) -> Batch {
    let rows = left.len();
    Batch::new(left.into_columns().into_iter().chain(right).collect(), rows)
}

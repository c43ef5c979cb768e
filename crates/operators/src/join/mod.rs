//! Joins. [`Join`] pairs each left row with its [`Partners`], and keeps the left side's order.

mod hashed;

pub use hashed::{HashedRows, JoinKey};
use reckon_error::Result;
use reckon_expr::{Context, Expr};
use reckon_types::{Batch, Column, DataType, Value};

use crate::Operator;

/// Finds the right rows that may match a left row.
pub trait Partners: Send {
    /// Begins on a new batch of left rows.
    fn start(&mut self, left: &Batch, cx: &Context) -> Result<()>;

    /// The next pairs for that batch: positions in it, which never fall, and a right row for each.
    fn next_pairs(&mut self, left: &Batch, cx: &Context) -> Result<Option<(Vec<u32>, Batch)>>;

    fn held_bytes(&self) -> usize {
        0
    }
}

/// Yields the left columns, then the right ones.
pub struct Join {
    input: Box<dyn Operator>,
    partners: Box<dyn Partners>,
    /// Over a pair's columns. A pair matches only where it is TRUE.
    condition: Option<Expr>,
    /// For an outer join, the types of the NULLs that a left row without a match gets.
    padding: Option<Vec<DataType>>,
    left: Option<Batch>,
    /// The left rows before this one have matched or been padded.
    settled: u32,
}

impl Join {
    pub fn new(
        input: Box<dyn Operator>,
        partners: Box<dyn Partners>,
        condition: Option<Expr>,
        padding: Option<Vec<DataType>>,
    ) -> Self {
        Self { input, partners, condition, padding, left: None, settled: 0 }
    }

    fn matches(&mut self, left: &Batch, rows: &[u32], right: Batch, cx: &Context) -> Result<Batch> {
        let pairs = beside(left.take(rows), right.columns().iter().cloned());
        let kept =
            self.condition.as_ref().map(|condition| condition.true_rows(&pairs, cx)).transpose()?;
        if self.padding.is_none() {
            return Ok(kept.map(|kept| pairs.filter(&kept)).unwrap_or(pairs));
        }
        let (mut left_rows, mut right_rows) = (Vec::new(), Vec::new());
        for (pair, &row) in rows
            .iter()
            .enumerate()
            .filter(|(pair, _)| kept.as_ref().is_none_or(|kept| kept.value(*pair)))
        {
            left_rows.extend(self.settled..row);
            right_rows.resize(left_rows.len(), None);
            left_rows.push(row);
            right_rows.push(Some(pair as u32));
            self.settled = row + 1;
        }
        Ok(beside(
            left.take(&left_rows),
            right.columns().iter().map(|column| column.take_or_null(&right_rows)),
        ))
    }

    /// The left rows after the last match.
    fn padded_rest(&self, left: &Batch) -> Option<Batch> {
        let rest = left.slice(self.settled as usize, left.len() - self.settled as usize);
        let rows = rest.len();
        let nulls = |data_type| Column::repeat(&Value::Null, data_type, rows);
        Some(beside(rest, self.padding.as_ref()?.iter().map(nulls)))
    }
}

impl Operator for Join {
    fn next(&mut self, cx: &Context) -> Result<Option<Batch>> {
        loop {
            cx.check()?;
            let Some(left) = self.left.take() else {
                let Some(left) = self.input.next(cx)? else { return Ok(None) };
                self.partners.start(&left, cx)?;
                (self.left, self.settled) = (Some(left), 0);
                continue;
            };
            let output = match self.partners.next_pairs(&left, cx)? {
                Some((rows, right)) => {
                    let matches = self.matches(&left, &rows, right, cx)?;
                    self.left = Some(left);
                    Some(matches)
                }
                None => self.padded_rest(&left),
            };
            if let Some(output) = output.filter(|output| !output.is_empty()) {
                return Ok(Some(output));
            }
        }
    }

    fn held_bytes(&self) -> usize {
        self.partners.held_bytes()
    }
}

fn beside(left: Batch, right: impl Iterator<Item = Column>) -> Batch {
    let rows = left.len();
    Batch::new(left.into_columns().into_iter().chain(right).collect(), rows)
}

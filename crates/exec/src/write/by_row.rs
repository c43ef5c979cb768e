//! Inserts rows one at a time, since the fate of each must be known before the next.
//!
//! In a cluster that would cost several round trips for each. So there the writer is shown a guess of
//! the coming rows, and locks and reads their keys together.

use std::ops::Range;

use reckon_error::Result;
use reckon_expr::Expr;
use reckon_plan::OnDuplicate;
use reckon_table::ComingRows;
use reckon_types::Batch;

use super::auto_increment::AutoIncrement;
use super::insert::Inserter;

const MOST_FORESEEN_ROWS: usize = 256;
/// Foresight has round trips of its own.
const FEWEST_FORESEEN_ROWS: usize = 4;

/// Whether it may be evaluated once more without anyone noticing.
pub(super) fn can_be_guessed(expr: &Expr) -> bool {
    expr.is_deterministic() && expr.can_push_down()
}

impl Inserter<'_, '_> {
    /// Calls `insert` for each of `count` rows. `guess` gives the first of some rows as they will be
    /// stored, if it can tell.
    pub(super) fn insert_by_row(
        &mut self,
        count: usize,
        guess: impl Fn(&Self, Range<usize>) -> Result<Option<Batch>>,
        mut insert: impl FnMut(&mut Self, usize) -> Result<()>,
    ) -> Result<()> {
        if count < FEWEST_FORESEEN_ROWS || !self.writer.rows.gains_by_foresight() {
            return (0..count).try_for_each(|row| insert(self, row));
        }
        let mut next = 0;
        let mut window = MOST_FORESEEN_ROWS;
        while next < count {
            let rows = next..count.min(next + window);
            let coming = self.quietly(|it| guess(it, rows.clone()));
            let end = coming.as_ref().map_or(rows.end, |coming| next + coming.len());
            let is_foreseen = coming.map_or(Ok(false), |coming| self.foresee(coming))?;
            let reserved = self.auto_increment.as_ref().map(AutoIncrement::reserved_end);
            self.auto_increment.iter().for_each(AutoIncrement::put_off_skips);
            let mut outcome = Ok(());
            // With other ids, the guess is worth nothing.
            while next < end
                && outcome.is_ok()
                && reserved == self.auto_increment.as_ref().map(AutoIncrement::reserved_end)
            {
                outcome = insert(self, next);
                next += 1;
            }
            let skipped = self.auto_increment.as_ref().map_or(Ok(()), AutoIncrement::settle_skips);
            outcome.and(skipped)?;
            self.writer.rows.end_foresight()?;
            // After a guess that was cut short, the next is a smaller one.
            if is_foreseen {
                window = (2 * (next - rows.start)).clamp(FEWEST_FORESEEN_ROWS, MOST_FORESEEN_ROWS);
            }
        }
        Ok(())
    }

    /// Whatever is wrong with a row is reported in its turn.
    fn quietly(&mut self, guess: impl Fn(&Self) -> Result<Option<Batch>>) -> Option<Batch> {
        let warnings = &self.assigner.cx.warnings;
        let count = warnings.count();
        let assigner = std::mem::replace(&mut self.assigner, Self::new_assigner(self.writer));
        let rows = guess(self);
        self.assigner = assigner;
        warnings.truncate(count);
        rows.ok().flatten().filter(|rows| !rows.is_empty())
    }

    /// Returns false if the rows are too few, or their ids cannot be told.
    fn foresee(&mut self, rows: Batch) -> Result<bool> {
        let count = rows.len();
        let mut columns = rows.into_columns();
        let generated = match &self.auto_increment {
            Some(ids) => ids.guess(&mut columns[ids.position]),
            None => Some(0),
        };
        let Some(generated) = generated.filter(|_| count >= FEWEST_FORESEEN_ROWS) else {
            return Ok(false);
        };
        let coming = ComingRows {
            rows: &Batch::new(columns, count),
            replaces: matches!(self.plan.on_duplicate, OnDuplicate::Replace),
            pass_on_ids: generated == count,
        };
        self.writer.rows.foresee(0, &coming).map(|()| true)
    }
}

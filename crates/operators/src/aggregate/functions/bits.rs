use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::{Column, ColumnBuilder};

use crate::aggregate::accumulator::{Cell, Fold, Rows};
use crate::aggregate::call::BitOperation;

impl BitOperation {
    /// The result for no rows.
    fn identity(self) -> u64 {
        if self == Self::And { u64::MAX } else { 0 }
    }

    #[inline]
    fn apply(self, state: &mut Option<u64>, bits: u64) {
        let so_far = state.unwrap_or(self.identity());
        *state = Some(match self {
            Self::And => so_far & bits,
            Self::Or => so_far | bits,
            Self::Xor => so_far ^ bits,
        });
    }
}

impl Fold for BitOperation {
    type State = Option<u64>;

    fn add(&mut self, states: &mut [Self::State], args: &[Column], rows: Rows) -> Result<()> {
        match &args[0] {
            signed @ Column::Int(_) => rows.each_cell(states, signed, |state, bits: i64, _| {
                self.apply(state, bits.cast_unsigned());
            }),
            other => rows.each_cell(states, other, |state, bits, _| self.apply(state, bits)),
        }
    }

    fn combine(&self, state: &mut Self::State, later: &Self::State) -> Result<()> {
        self.apply(state, later.unwrap_or(self.identity()));
        Ok(())
    }

    fn write(&mut self, state: &Self::State, out: &mut ColumnBuilder, _: &Context) -> Result<()> {
        state.unwrap_or(self.identity()).push(out);
        Ok(())
    }
}

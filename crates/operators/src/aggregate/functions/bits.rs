use reckon_error::Result;
use reckon_expr::{Context, unequal_bit_operands};
use reckon_types::{Column, ColumnBuilder};

use crate::aggregate::accumulator::{Cell, Fold, Rows, push_or_null};
use crate::aggregate::call::BitOperation;

impl BitOperation {
    /// The result for no rows.
    fn identity(self) -> u64 {
        if self == Self::And { u64::MAX } else { 0 }
    }

    #[inline]
    fn of(self, a: u64, b: u64) -> u64 {
        match self {
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
        }
    }

    #[inline]
    fn apply(self, state: &mut Option<u64>, bits: u64) {
        *state = Some(self.of(state.unwrap_or(self.identity()), bits));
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

/// The operation on binary strings, which must all be of one length.
pub(super) struct Bytewise {
    pub(super) operation: BitOperation,
    /// Of the result for no rows.
    pub(super) length: usize,
}

impl Bytewise {
    fn apply(&self, state: &mut Option<Vec<u8>>, bytes: &[u8]) -> Result<()> {
        let so_far = state.get_or_insert_with(|| self.identity(bytes.len()));
        if so_far.len() != bytes.len() {
            return Err(unequal_bit_operands());
        }
        for (own, &byte) in so_far.iter_mut().zip(bytes) {
            *own = self.operation.of((*own).into(), byte.into()) as u8;
        }
        Ok(())
    }

    fn identity(&self, length: usize) -> Vec<u8> {
        vec![self.operation.identity() as u8; length]
    }
}

impl Fold for Bytewise {
    type State = Option<Vec<u8>>;

    fn add(&mut self, states: &mut [Self::State], args: &[Column], rows: Rows) -> Result<()> {
        let mut outcome = Ok(());
        rows.each_cell(states, &args[0], |state, bytes, _| {
            outcome = outcome.clone().and(self.apply(state, bytes));
        })?;
        outcome
    }

    fn combine(&self, state: &mut Self::State, later: &Self::State) -> Result<()> {
        later.as_ref().map_or(Ok(()), |bytes| self.apply(state, bytes))
    }

    fn write(&mut self, state: &Self::State, out: &mut ColumnBuilder, _: &Context) -> Result<()> {
        state.as_ref().unwrap_or(&self.identity(self.length)).as_slice().push(out);
        Ok(())
    }

    fn write_state(
        &mut self,
        state: &Self::State,
        out: &mut [ColumnBuilder],
        _: &Context,
    ) -> Result<()> {
        push_or_null(state.as_deref(), &mut out[0]);
        Ok(())
    }
}

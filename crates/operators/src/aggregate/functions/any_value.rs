use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::{Column, ColumnBuilder, Value};

use crate::aggregate::accumulator::{Fold, Rows};

/// Keeps the first value even if it is NULL, so that several calls all show the same row.
#[derive(Default)]
pub(super) struct AnyValue {
    owned_bytes: usize,
}

impl AnyValue {
    #[inline]
    fn offer(&mut self, first: &mut Option<Value>, column: &Column, row: usize) {
        if first.is_none() {
            self.owned_bytes += first.insert(column.value(row)).heap_bytes();
        }
    }
}

impl Fold for AnyValue {
    type State = Option<Value>;

    fn add(&mut self, states: &mut [Self::State], args: &[Column], rows: Rows) -> Result<()> {
        rows.each(states, |first, row| self.offer(first, &args[0], row));
        Ok(())
    }

    fn merge(&mut self, states: &mut [Self::State], args: &[Column], rows: Rows) -> Result<()> {
        rows.each_cell(states, &args[1], |first, saw_a_row: i64, row| {
            if saw_a_row != 0 {
                self.offer(first, &args[0], row);
            }
        })
    }

    fn combine(&self, first: &mut Self::State, later: &Self::State) -> Result<()> {
        if first.is_none() {
            first.clone_from(later);
        }
        Ok(())
    }

    fn write(&mut self, first: &Self::State, out: &mut ColumnBuilder, _: &Context) -> Result<()> {
        out.push(first.as_ref().unwrap_or(&Value::Null));
        Ok(())
    }

    fn write_state(
        &mut self,
        first: &Self::State,
        out: &mut [ColumnBuilder],
        cx: &Context,
    ) -> Result<()> {
        out[1].push_int(first.is_some().into());
        self.write(first, &mut out[0], cx)
    }

    fn owned_bytes(&self) -> usize {
        self.owned_bytes
    }
}

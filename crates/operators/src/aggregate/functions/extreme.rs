//! `MIN` and `MAX`. Of equal values, the first is kept.

use std::cmp::Ordering;
use std::marker::PhantomData;

use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::json::Json;
use reckon_types::{Class, Column, ColumnBuilder, DataType, Decimal};

use crate::aggregate::accumulator::{Accumulator, Cell, Fold, Rows, accumulator, push_or_null};

/// `wanted` is how a better value compares with the best so far.
pub(super) fn of(data_type: &DataType, wanted: Ordering) -> Box<dyn Accumulator> {
    match data_type.class() {
        Class::Int | Class::DateTime | Class::Time | Class::Null => {
            accumulator(Extreme::<i64>(wanted, PhantomData))
        }
        Class::UInt => accumulator(Extreme::<u64>(wanted, PhantomData)),
        Class::Double => accumulator(Extreme::<f64>(wanted, PhantomData)),
        Class::Decimal => accumulator(Extreme::<Decimal>(wanted, PhantomData)),
        Class::Bytes => {
            accumulator(ExtremeString { wanted, data_type: data_type.clone(), owned_bytes: 0 })
        }
    }
}

struct Extreme<T>(Ordering, PhantomData<T>);

impl<T: Copy + PartialOrd> Extreme<T> {
    #[inline]
    fn offer(&self, best: &mut Option<T>, cell: T) {
        if best.is_none_or(|best| cell.partial_cmp(&best) == Some(self.0)) {
            *best = Some(cell);
        }
    }
}

impl<T: for<'a> Cell<'a> + PartialOrd + Send + 'static> Fold for Extreme<T> {
    type State = Option<T>;

    fn add(&mut self, states: &mut [Self::State], args: &[Column], rows: Rows) -> Result<()> {
        rows.each_cell(states, &args[0], |best, cell, _| self.offer(best, cell))
    }

    fn combine(&self, best: &mut Self::State, later: &Self::State) -> Result<()> {
        if let Some(cell) = *later {
            self.offer(best, cell);
        }
        Ok(())
    }

    fn write(&mut self, best: &Self::State, out: &mut ColumnBuilder, _: &Context) -> Result<()> {
        push_or_null(*best, out);
        Ok(())
    }
}

struct ExtremeString {
    wanted: Ordering,
    data_type: DataType,
    owned_bytes: usize,
}

impl ExtremeString {
    /// Returns how many bytes it allocated.
    fn offer(&self, best: &mut Option<Vec<u8>>, text: &[u8]) -> usize {
        let compare = |best| match self.data_type {
            DataType::Json => Json::read(text).key().cmp(&Json::read(best).key()),
            _ => self.data_type.collation().compare(text, best),
        };
        if best.as_deref().is_some_and(|best| compare(best) != self.wanted) {
            return 0;
        }
        let best = best.get_or_insert_default();
        let capacity_before = best.capacity();
        text.clone_into(best);
        best.capacity() - capacity_before
    }
}

impl Fold for ExtremeString {
    type State = Option<Vec<u8>>;

    fn add(&mut self, states: &mut [Self::State], args: &[Column], rows: Rows) -> Result<()> {
        rows.each_cell(states, &args[0], |best, text, _| self.owned_bytes += self.offer(best, text))
    }

    fn combine(&self, best: &mut Self::State, later: &Self::State) -> Result<()> {
        if let Some(text) = later {
            self.offer(best, text);
        }
        Ok(())
    }

    fn write(&mut self, best: &Self::State, out: &mut ColumnBuilder, _: &Context) -> Result<()> {
        push_or_null(best.as_deref(), out);
        Ok(())
    }

    fn owned_bytes(&self) -> usize {
        self.owned_bytes
    }
}

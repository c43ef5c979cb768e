//! What an aggregate function must provide, and the loops that all of them share.

use std::ops::Range;

use reckon_error::{Result, internal};
use reckon_expr::Context;
use reckon_types::{Column, ColumnBuilder, Decimal};

/// An aggregate function, in terms of the state that it keeps for one group.
pub(super) trait Fold: Send + 'static {
    /// The default is the state of no rows.
    type State: Default + Send;

    fn add(&mut self, states: &mut [Self::State], args: &[Column], rows: Rows) -> Result<()>;

    /// Adds rows that [`write_state`](Self::write_state) wrote.
    fn merge(&mut self, states: &mut [Self::State], args: &[Column], rows: Rows) -> Result<()> {
        self.add(states, args, rows)
    }

    /// Adds the rows that `later` has seen.
    fn combine(&self, state: &mut Self::State, later: &Self::State) -> Result<()>;

    fn write(&mut self, state: &Self::State, out: &mut ColumnBuilder, cx: &Context) -> Result<()>;

    /// Writes the output of the partial phase, which for most functions is their result.
    fn write_state(
        &mut self,
        state: &Self::State,
        out: &mut [ColumnBuilder],
        cx: &Context,
    ) -> Result<()> {
        self.write(state, &mut out[0], cx)
    }

    /// The memory that the states point to.
    fn owned_bytes(&self) -> usize {
        0
    }
}

/// A [`Fold`] with its states, which are addressed by group number.
pub(crate) trait Accumulator: Send {
    /// New groups have seen no rows.
    fn resize(&mut self, groups: usize);
    fn clear(&mut self, group: usize);
    fn add(&mut self, args: &[Column], rows: Rows) -> Result<()>;
    fn merge(&mut self, states: &[Column], rows: Rows) -> Result<()>;
    fn combine(&mut self, group: usize, later: usize) -> Result<()>;
    fn write(&mut self, groups: Range<usize>, out: &mut ColumnBuilder, cx: &Context) -> Result<()>;
    fn write_states(
        &mut self,
        groups: Range<usize>,
        out: &mut [ColumnBuilder],
        cx: &Context,
    ) -> Result<()>;
    fn held_bytes(&self) -> usize;
}

pub(super) fn accumulator<F: Fold>(fold: F) -> Box<dyn Accumulator> {
    Box::new(Folding { fold, states: Vec::new() })
}

struct Folding<F: Fold> {
    fold: F,
    states: Vec<F::State>,
}

impl<F: Fold> Accumulator for Folding<F> {
    fn resize(&mut self, groups: usize) {
        self.states.resize_with(groups, Default::default);
    }

    fn clear(&mut self, group: usize) {
        self.states[group] = Default::default();
    }

    fn add(&mut self, args: &[Column], rows: Rows) -> Result<()> {
        self.fold.add(&mut self.states, args, rows)
    }

    fn merge(&mut self, states: &[Column], rows: Rows) -> Result<()> {
        self.fold.merge(&mut self.states, states, rows)
    }

    fn combine(&mut self, group: usize, later: usize) -> Result<()> {
        let [state, later] = self.states.get_disjoint_mut([group, later]).map_err(internal)?;
        self.fold.combine(state, later)
    }

    fn write(&mut self, groups: Range<usize>, out: &mut ColumnBuilder, cx: &Context) -> Result<()> {
        self.states[groups].iter().try_for_each(|state| self.fold.write(state, out, cx))
    }

    fn write_states(
        &mut self,
        groups: Range<usize>,
        out: &mut [ColumnBuilder],
        cx: &Context,
    ) -> Result<()> {
        self.states[groups].iter().try_for_each(|state| self.fold.write_state(state, out, cx))
    }

    fn held_bytes(&self) -> usize {
        self.states.capacity() * size_of::<F::State>() + self.fold.owned_bytes()
    }
}

/// Which rows of the arguments go to which group.
#[derive(Clone, Copy)]
pub(crate) enum Rows<'a> {
    Together {
        start: usize,
        end: usize,
        group: usize,
    },
    /// The group of every row.
    Scattered(&'a [u32]),
}

impl Rows<'_> {
    pub(crate) fn together(rows: Range<usize>, group: usize) -> Self {
        Self::Together { start: rows.start, end: rows.end, group }
    }

    /// Calls `step` with each row and the state of its group.
    #[inline]
    pub(super) fn each<S>(self, states: &mut [S], mut step: impl FnMut(&mut S, usize)) {
        match self {
            Self::Together { start, end, group } => {
                let state = &mut states[group];
                (start..end).for_each(|row| step(state, row));
            }
            Self::Scattered(groups) => {
                for (row, &group) in groups.iter().enumerate() {
                    step(&mut states[group as usize], row);
                }
            }
        }
    }

    /// Calls `step` with each cell of `column` that is not NULL, and its row.
    #[inline]
    pub(super) fn each_cell<'a, T: Cell<'a>, S>(
        self,
        states: &mut [S],
        column: &'a Column,
        mut step: impl FnMut(&mut S, T, usize),
    ) -> Result<()> {
        if column.null_count() == column.len() {
            return Ok(());
        }
        let read = T::reader(column).ok_or_else(|| internal("an aggregate got another class"))?;
        match column.nulls() {
            None => self.each(states, |state, row| step(state, read(row), row)),
            Some(nulls) => self.each(states, |state, row| {
                if nulls.is_valid(row) {
                    step(state, read(row), row);
                }
            }),
        }
        Ok(())
    }
}

/// The Rust type of a column's cells.
pub(super) trait Cell<'a>: Copy {
    /// `None` if the column holds another type.
    fn reader(column: &'a Column) -> Option<impl Fn(usize) -> Self>;
    fn push(self, out: &mut ColumnBuilder);
}

macro_rules! cells {
    ($($type:ty: $($variant:ident)|+, $push:expr;)*) => {$(
        impl<'a> Cell<'a> for $type {
            #[inline]
            fn reader(column: &'a Column) -> Option<impl Fn(usize) -> Self> {
                match column {
                    $(Column::$variant(array))|+ => Some(move |row| array.value(row)),
                    _ => None,
                }
            }

            #[inline]
            fn push(self, out: &mut ColumnBuilder) {
                $push(out, self);
            }
        }
    )*};
}

cells! {
    i64: Int | DateTime | Time, ColumnBuilder::push_int;
    u64: UInt, |out: &mut ColumnBuilder, bits: u64| out.push_int(bits.cast_signed());
    f64: Double, ColumnBuilder::push_double;
    Decimal: Decimal, ColumnBuilder::push_decimal;
    &'a [u8]: Bytes, ColumnBuilder::push_bytes;
}

pub(super) fn push_or_null<'a>(cell: Option<impl Cell<'a>>, out: &mut ColumnBuilder) {
    match cell {
        Some(cell) => cell.push(out),
        None => out.push_null(),
    }
}

/// A cell of a partial state that is never NULL.
pub(super) fn state_reader<'a, T: Cell<'a>>(column: &'a Column) -> Result<impl Fn(usize) -> T> {
    T::reader(column).ok_or_else(|| internal("a partial state has another class"))
}

//! `SUM` and `AVG`.

use std::marker::PhantomData;

use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::{Class, Column, ColumnBuilder, Decimal};

use crate::aggregate::accumulator::{Accumulator, Cell, Fold, Rows, accumulator, state_reader};
use crate::errors;

/// Adds numbers of `class`. With `div_precision_increment` as `average`, it gives their mean.
pub(super) fn of(class: Class, average: Option<u8>) -> Box<dyn Accumulator> {
    match class {
        Class::Int | Class::UInt => accumulator(Sum::<i128> { average, total: PhantomData }),
        Class::Decimal => accumulator(Sum::<DecimalTotal> { average, total: PhantomData }),
        _ => accumulator(Sum::<f64> { average, total: PhantomData }),
    }
}

/// A running total. The default is zero.
trait Total: Copy + Default + Send + 'static {
    /// How it appears in a column.
    type Number: for<'a> Cell<'a>;
    const TYPE_NAME: &str;

    fn from_number(number: Self::Number) -> Self;
    fn plus(self, other: Self) -> Self;
    /// `None` if it is out of range.
    fn number(self) -> Option<Self::Number>;
    fn mean(self, count: i64, scale_increment: u8) -> Option<Self::Number>;

    fn add_column(states: &mut [Tally<Self>], column: &Column, rows: Rows) -> Result<()> {
        rows.each_cell(states, column, |tally, number, _| tally.add(Self::from_number(number), 1))
    }
}

/// It would take 2^63 of the largest integers to overflow.
impl Total for i128 {
    type Number = Decimal;
    const TYPE_NAME: &str = "DECIMAL";

    fn from_number(number: Decimal) -> Self {
        number.to_i128()
    }

    #[inline]
    fn plus(self, other: Self) -> Self {
        self + other
    }

    fn number(self) -> Option<Decimal> {
        Some(self.into())
    }

    fn mean(self, count: i64, scale_increment: u8) -> Option<Decimal> {
        Decimal::from(self).checked_div(count.into(), scale_increment)
    }

    fn add_column(states: &mut [Tally<Self>], column: &Column, rows: Rows) -> Result<()> {
        match column {
            Column::UInt(_) => {
                rows.each_cell(states, column, |tally, number: u64, _| tally.add(number.into(), 1))
            }
            _ => {
                rows.each_cell(states, column, |tally, number: i64, _| tally.add(number.into(), 1))
            }
        }
    }
}

/// `None` once it has overflowed.
#[derive(Clone, Copy)]
struct DecimalTotal(Option<Decimal>);

impl Default for DecimalTotal {
    fn default() -> Self {
        Self(Some(Decimal::ZERO))
    }
}

impl Total for DecimalTotal {
    type Number = Decimal;
    const TYPE_NAME: &str = "DECIMAL";

    #[inline]
    fn from_number(number: Decimal) -> Self {
        Self(Some(number))
    }

    #[inline]
    fn plus(self, other: Self) -> Self {
        Self(self.0.zip(other.0).and_then(|(a, b)| a.checked_add(b)))
    }

    fn number(self) -> Option<Decimal> {
        self.0
    }

    fn mean(self, count: i64, scale_increment: u8) -> Option<Decimal> {
        self.0?.checked_div(count.into(), scale_increment)
    }
}

impl Total for f64 {
    type Number = f64;
    const TYPE_NAME: &str = "DOUBLE";

    #[inline]
    fn from_number(number: f64) -> Self {
        number
    }

    #[inline]
    fn plus(self, other: Self) -> Self {
        self + other
    }

    fn number(self) -> Option<f64> {
        self.is_finite().then_some(self)
    }

    fn mean(self, count: i64, _: u8) -> Option<f64> {
        Some(self.number()? / count as f64)
    }
}

#[derive(Clone, Copy, Default)]
struct Tally<T> {
    total: T,
    count: i64,
}

impl<T: Total> Tally<T> {
    #[inline]
    fn add(&mut self, total: T, count: i64) {
        self.total = self.total.plus(total);
        self.count += count;
    }

    /// Writes the total, or its mean.
    fn write(&self, average: Option<u8>, out: &mut ColumnBuilder) -> Result<()> {
        if self.count == 0 {
            out.push_null();
            return Ok(());
        }
        let number = match average {
            Some(scale_increment) => self.total.mean(self.count, scale_increment),
            None => self.total.number(),
        };
        number.ok_or_else(|| errors::out_of_range(T::TYPE_NAME, "sum"))?.push(out);
        Ok(())
    }
}

struct Sum<T> {
    average: Option<u8>,
    total: PhantomData<T>,
}

impl<T: Total> Fold for Sum<T> {
    type State = Tally<T>;

    fn add(&mut self, states: &mut [Tally<T>], args: &[Column], rows: Rows) -> Result<()> {
        T::add_column(states, &args[0], rows)
    }

    fn merge(&mut self, states: &mut [Tally<T>], args: &[Column], rows: Rows) -> Result<()> {
        // A plain sum only needs to know that there were rows.
        let counts = args.get(1).map(state_reader::<i64>).transpose()?;
        rows.each_cell(states, &args[0], |tally, number, row| {
            tally.add(T::from_number(number), counts.as_ref().map_or(1, |counts| counts(row)));
        })
    }

    fn combine(&self, tally: &mut Tally<T>, later: &Tally<T>) -> Result<()> {
        tally.add(later.total, later.count);
        Ok(())
    }

    fn write(&mut self, tally: &Tally<T>, out: &mut ColumnBuilder, _: &Context) -> Result<()> {
        tally.write(self.average, out)
    }

    fn write_state(
        &mut self,
        tally: &Tally<T>,
        out: &mut [ColumnBuilder],
        _: &Context,
    ) -> Result<()> {
        if self.average.is_some() {
            out[1].push_int(tally.count);
        }
        tally.write(None, &mut out[0])
    }
}

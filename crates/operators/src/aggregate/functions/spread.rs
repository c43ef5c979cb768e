//! Variances and standard deviations.
//!
//! Rows are added by Welford's recurrence, and parts are joined by Chan's formula. Subtracting the
//! squared sum from the sum of squares would lose every digit when the mean is large.

use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::{Column, ColumnBuilder};

use crate::aggregate::accumulator::{Fold, Rows, state_reader};
use crate::aggregate::call::Spread;
use crate::errors;

#[derive(Clone, Copy, Default)]
pub(in crate::aggregate) struct Moments {
    count: i64,
    mean: f64,
    /// The sum of the squared distances from the mean.
    squares: f64,
}

impl Moments {
    #[inline]
    fn add(&mut self, number: f64) {
        let distance = number - self.mean;
        self.count += 1;
        self.mean += distance / self.count as f64;
        self.squares += distance * (number - self.mean);
    }

    fn join(&mut self, other: Self) {
        if self.count == 0 {
            *self = other;
        } else if other.count > 0 {
            let distance = other.mean - self.mean;
            let share = other.count as f64 / (self.count + other.count) as f64;
            self.squares += other.squares + distance * distance * self.count as f64 * share;
            self.mean += distance * share;
            self.count += other.count;
        }
    }
}

impl Fold for Spread {
    type State = Moments;

    fn add(&mut self, states: &mut [Moments], args: &[Column], rows: Rows) -> Result<()> {
        rows.each_cell(states, &args[0], |moments, number, _| moments.add(number))
    }

    fn merge(&mut self, states: &mut [Moments], args: &[Column], rows: Rows) -> Result<()> {
        let (means, squares) = (state_reader(&args[1])?, state_reader(&args[2])?);
        rows.each_cell(states, &args[0], |moments, count, row| {
            moments.join(Moments { count, mean: means(row), squares: squares(row) });
        })
    }

    fn combine(&self, moments: &mut Moments, later: &Moments) -> Result<()> {
        moments.join(*later);
        Ok(())
    }

    fn write(&mut self, moments: &Moments, out: &mut ColumnBuilder, _: &Context) -> Result<()> {
        let divisor = moments.count - i64::from(self.of_sample);
        let variance = moments.squares / divisor as f64;
        match variance {
            _ if divisor <= 0 => out.push_null(),
            _ if !variance.is_finite() => return Err(errors::out_of_range("DOUBLE", "variance")),
            _ if self.root => out.push_double(variance.sqrt()),
            _ => out.push_double(variance),
        }
        Ok(())
    }

    fn write_state(
        &mut self,
        moments: &Moments,
        out: &mut [ColumnBuilder],
        _: &Context,
    ) -> Result<()> {
        out[0].push_int(moments.count);
        out[1].push_double(moments.mean);
        out[2].push_double(moments.squares);
        Ok(())
    }
}

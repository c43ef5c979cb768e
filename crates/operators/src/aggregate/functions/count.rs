use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::{Column, ColumnBuilder};

use crate::aggregate::accumulator::{Fold, Rows};

/// Counts the rows in which no argument is NULL.
pub(super) struct Count;

impl Fold for Count {
    type State = i64;

    fn add(&mut self, counts: &mut [i64], args: &[Column], rows: Rows) -> Result<()> {
        match rows {
            _ if args.iter().any(|arg| arg.null_count() > 0) => rows.each(counts, |count, row| {
                *count += i64::from(!args.iter().any(|arg| arg.is_null(row)));
            }),
            Rows::Together { start, end, group } => counts[group] += (end - start) as i64,
            Rows::Scattered(_) => rows.each(counts, |count, _| *count += 1),
        }
        Ok(())
    }

    fn merge(&mut self, counts: &mut [i64], args: &[Column], rows: Rows) -> Result<()> {
        rows.each_cell(counts, &args[0], |count, more: i64, _| *count += more)
    }

    fn combine(&self, count: &mut i64, later: &i64) -> Result<()> {
        *count += later;
        Ok(())
    }

    fn write(&mut self, count: &i64, out: &mut ColumnBuilder, _: &Context) -> Result<()> {
        out.push_int(*count);
        Ok(())
    }
}

//! The value of each window function at each row.

use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::{Class, Column, ColumnBuilder};

use super::call::Function;
use super::frame::FrameFinder;
use super::positions::{Begins, Position, positions};
use super::sliding::Sliding;
use super::{Frame, WindowCall};
use crate::SortKey;

/// How many numbers are computed between two checks. A string may be large, so each gets one.
const ROWS_PER_CHECK: usize = 256;

/// The arguments of a call that are the same for every row of an execution.
pub(super) struct Constants {
    count: usize,
    frames: FrameFinder,
}

impl Constants {
    pub(super) fn resolve(call: &WindowCall, order_by: &[SortKey], cx: &Context) -> Result<Self> {
        let frames = call.frame.as_ref().unwrap_or(&Frame::DEFAULT).resolve(order_by, cx)?;
        Ok(Self { count: call.resolve_count(cx)?, frames })
    }
}

/// Computes `call` for whole partitions, given its operands and the window's sort key.
pub(super) fn evaluate(
    call: &WindowCall,
    constants: &Constants,
    rows: &[Begins],
    args: &[Column],
    keys: &Column,
    cx: &Context,
) -> Result<Column> {
    let n = constants.count;
    let mut frames = constants.frames.clone();
    let mut sliding = None;
    let mut out = ColumnBuilder::new(call.data_type(), rows.len());
    let gives_strings = call.data_type().class() == Class::Bytes;
    for at in positions(rows) {
        if gives_strings || at.row % ROWS_PER_CHECK == 0 {
            cx.check()?;
        }
        let Position { row, partition, peers, dense_rank } = &at;
        let (size, earlier) = (partition.len(), peers.start - partition.start);
        let copy = |source: Option<usize>, out: &mut ColumnBuilder| match (source, args) {
            (Some(source), [values, ..]) => out.push_cell(values, source),
            (None, [_, defaults]) => out.push_cell(defaults, *row),
            _ => out.push_null(),
        };
        match &call.function {
            Function::RowNumber => out.push_int((row - partition.start + 1) as i64),
            Function::Rank => out.push_int(earlier as i64 + 1),
            Function::DenseRank => out.push_int(*dense_rank as i64),
            Function::PercentRank => out.push_double(earlier as f64 / (size - 1).max(1) as f64),
            Function::CumeDist => out.push_double((earlier + peers.len()) as f64 / size as f64),
            Function::Ntile => out.push_int(tile(row - partition.start, size, n) as i64 + 1),
            Function::Lag => copy((partition.start..=*row).nth_back(n), &mut out),
            Function::Lead => copy((*row..partition.end).nth(n), &mut out),
            Function::FirstValue | Function::NthValue => {
                copy(frames.find(&at, keys, cx)?.nth(n - 1), &mut out);
            }
            Function::LastValue => copy(frames.find(&at, keys, cx)?.next_back(), &mut out),
            Function::Aggregate(aggregate) => sliding
                .get_or_insert_with(|| Sliding::new(aggregate, args))
                .write(frames.find(&at, keys, cx)?, &mut out, cx)?,
        }
    }
    Ok(out.finish())
}

/// Which of `tiles` holds row `index` of `rows`, both from zero. The first tiles take the remainder.
fn tile(index: usize, rows: usize, tiles: usize) -> usize {
    let (small_size, large_tiles) = (rows / tiles, rows % tiles);
    match index.checked_sub(large_tiles * (small_size + 1)) {
        None => index / (small_size + 1),
        Some(past_large) => large_tiles + past_large / small_size,
    }
}

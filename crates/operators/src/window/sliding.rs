//! An aggregate over a frame that only moves forward, in linear time overall.
//!
//! The frame is cut in two at `middle`. The rows after the cut are in one running state, the tail.
//! Each row before it has a state that covers the rows from it up to the cut. So a frame is one
//! such suffix combined with the tail, and when its start passes the cut, the tail becomes the new
//! suffixes. Taking rows back out of a single state would not work for `MIN`, and drifts for doubles.

use std::ops::Range;

use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::{Column, ColumnBuilder};

use crate::AggregateCall;
use crate::aggregate::accumulator::{Accumulator, Rows};

/// The accumulator's groups. The suffix of `n` rows is group `EMPTY_SUFFIX + n`.
const TAIL: usize = 0;
const RESULT: usize = 1;
const EMPTY_SUFFIX: usize = 2;

/// A frame up to this long is added up afresh, in order, so that doubles round as in MySQL.
const SHORT_FRAME_ROWS: usize = 32;

pub(super) struct Sliding<'a> {
    accumulator: Box<dyn Accumulator>,
    args: &'a [Column],
    middle: usize,
    end: usize,
}

impl<'a> Sliding<'a> {
    pub(super) fn new(call: &AggregateCall, args: &'a [Column]) -> Self {
        let mut accumulator = call.accumulator();
        accumulator.resize(EMPTY_SUFFIX + 1);
        Self { accumulator, args, middle: 0, end: 0 }
    }

    pub(super) fn write(
        &mut self,
        frame: Range<usize>,
        out: &mut ColumnBuilder,
        cx: &Context,
    ) -> Result<()> {
        if frame.start > self.middle {
            if frame.start >= self.end || frame.len() <= SHORT_FRAME_ROWS {
                self.end = frame.start;
            }
            self.cut(frame.start, cx)?;
        }
        while self.end < frame.end {
            cx.check()?;
            let rows = self.end..frame.end.min(self.end.saturating_add(cx.batch_rows));
            self.end = rows.end;
            self.accumulator.add(self.args, Rows::together(rows, TAIL))?;
        }
        if frame.start == self.middle {
            return self.accumulator.write(TAIL..TAIL + 1, out, cx);
        }
        self.accumulator.clear(RESULT);
        self.accumulator.combine(RESULT, EMPTY_SUFFIX + self.middle - frame.start)?;
        self.accumulator.combine(RESULT, TAIL)?;
        self.accumulator.write(RESULT..RESULT + 1, out, cx)
    }

    /// Moves the cut to the end, and makes a suffix for each row from `start` on.
    fn cut(&mut self, start: usize, cx: &Context) -> Result<()> {
        self.middle = self.end;
        self.accumulator.clear(TAIL);
        self.accumulator.resize(EMPTY_SUFFIX + 1);
        for (suffix, row) in (EMPTY_SUFFIX + 1..).zip((start..self.middle).rev()) {
            cx.check()?;
            self.accumulator.resize(suffix + 1);
            self.accumulator.add(self.args, Rows::together(row..row + 1, suffix))?;
            self.accumulator.combine(suffix, suffix - 1)?;
        }
        Ok(())
    }
}

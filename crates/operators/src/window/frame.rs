//! Frames: the rows of its partition that a row's function sees.

use std::cmp::Ordering;
use std::ops::Range;

use reckon_error::Result;
use reckon_expr::{Context, Expr};
use reckon_types::{Class, Collation, Column, DataType, Rounding, Value, convert};

use super::positions::Position;
use crate::limit::row_count;
use crate::step::Show;
use crate::{SortKey, errors};

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub units: Units,
    pub start: Bound,
    pub end: Bound,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Units {
    /// Offsets count rows.
    Rows,
    /// Offsets are differences in the window's one sort key, and peers stay together.
    Range,
}

/// An offset is a number that is the same for every row.
#[derive(Clone, Debug, PartialEq)]
pub enum Bound {
    UnboundedPreceding,
    Preceding(Expr),
    CurrentRow,
    Following(Expr),
    UnboundedFollowing,
}

impl Frame {
    /// Without an `ORDER BY` all rows are peers, so this is then the whole partition.
    pub(super) const DEFAULT: Self =
        Self { units: Units::Range, start: Bound::UnboundedPreceding, end: Bound::CurrentRow };

    pub(super) fn validate(&self, order_by: &[SortKey]) -> Result<()> {
        match (&self.start, &self.end) {
            (Bound::UnboundedFollowing, _) => return Err(errors::frame_starts_at_infinity()),
            (_, Bound::UnboundedPreceding) => return Err(errors::frame_ends_at_infinity()),
            (Bound::CurrentRow, Bound::Preceding(_))
            | (Bound::Following(_), Bound::Preceding(_) | Bound::CurrentRow) => {
                return Err(errors::illegal_frame());
            }
            _ => {}
        }
        for offset in self.offsets() {
            if !offset.is_row_independent() {
                return Err(errors::frame_bound_varies());
            }
            // Zero stands in for a parameter, which leaves the window's key to be checked.
            let value = offset.as_constant().unwrap_or(&Value::Int(0));
            if self.units == Units::Rows && value.as_integer().is_none() {
                return Err(errors::illegal_frame());
            }
            Edge::offset(self.units, value, &offset.data_type, false, order_by)?;
        }
        Ok(())
    }

    pub(super) fn offsets(&self) -> impl Iterator<Item = &Expr> {
        [&self.start, &self.end].into_iter().filter_map(|bound| match bound {
            Bound::Preceding(offset) | Bound::Following(offset) => Some(offset),
            _ => None,
        })
    }

    pub(super) fn offsets_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        [&mut self.start, &mut self.end].into_iter().filter_map(|bound| match bound {
            Bound::Preceding(offset) | Bound::Following(offset) => Some(offset),
            _ => None,
        })
    }

    /// Whether finding it takes the values of the window's sort key.
    pub(super) fn reads_sort_key(&self) -> bool {
        self.units == Units::Range && self.offsets().next().is_some()
    }

    pub(super) fn resolve(&self, order_by: &[SortKey], cx: &Context) -> Result<FrameFinder> {
        let offset = |offset: &Expr, follows| {
            let value = offset.eval_row(&[], cx)?;
            Edge::offset(self.units, &value, &offset.data_type, follows, order_by)
        };
        let edge = |bound: &Bound| match (bound, self.units) {
            (Bound::UnboundedPreceding | Bound::UnboundedFollowing, _) => Ok(Edge::Partition),
            (Bound::CurrentRow, Units::Rows) => Ok(Edge::RowsAfter(0)),
            (Bound::CurrentRow, Units::Range) => Ok(Edge::Peers),
            (Bound::Preceding(distance), _) => offset(distance, false),
            (Bound::Following(distance), _) => offset(distance, true),
        };
        Ok(FrameFinder { start: edge(&self.start)?, end: edge(&self.end)? })
    }

    pub(super) fn describe(&self, show: Show) -> String {
        let bound = |bound: &Bound| match bound {
            Bound::UnboundedPreceding => "unbounded preceding".to_owned(),
            Bound::Preceding(offset) => show(offset) + " preceding",
            Bound::CurrentRow => "current row".to_owned(),
            Bound::Following(offset) => show(offset) + " following",
            Bound::UnboundedFollowing => "unbounded following".to_owned(),
        };
        let units = if self.units == Units::Rows { "rows" } else { "range" };
        format!("{units} between {} and {}", bound(&self.start), bound(&self.end))
    }
}

/// Finds the frames of rows that are visited in order. Neither end of the frame ever moves back.
#[derive(Clone)]
pub(super) struct FrameFinder {
    start: Edge,
    end: Edge,
}

impl FrameFinder {
    /// `keys` holds the window's sort key if the frame [reads it](Frame::reads_sort_key).
    #[inline]
    pub(super) fn find(
        &mut self,
        at: &Position,
        keys: &Column,
        cx: &Context,
    ) -> Result<Range<usize>> {
        let start = self.start.locate(false, at, keys, cx)?;
        Ok(start..self.end.locate(true, at, keys, cx)?.max(start))
    }
}

#[derive(Clone)]
enum Edge {
    Partition,
    Peers,
    RowsBefore(usize),
    RowsAfter(usize),
    Distance(Distance),
}

impl Edge {
    fn offset(
        units: Units,
        value: &Value,
        data_type: &DataType,
        follows: bool,
        order_by: &[SortKey],
    ) -> Result<Self> {
        if units == Units::Range {
            return Distance::new(value, data_type, follows, order_by).map(Self::Distance);
        }
        let rows = row_count(value).ok_or_else(errors::illegal_frame)?;
        let rows = usize::try_from(rows).unwrap_or(usize::MAX);
        Ok(if follows { Self::RowsAfter(rows) } else { Self::RowsBefore(rows) })
    }

    /// The first row of the frame or, with `is_end`, the first row after it.
    #[inline]
    fn locate(
        &mut self,
        is_end: bool,
        at: &Position,
        keys: &Column,
        cx: &Context,
    ) -> Result<usize> {
        let side = |rows: &Range<usize>| if is_end { rows.end } else { rows.start };
        let row = at.row + usize::from(is_end);
        Ok(match self {
            Self::Partition => side(&at.partition),
            Self::RowsBefore(rows) => row.saturating_sub(*rows).max(at.partition.start),
            Self::RowsAfter(rows) => row.saturating_add(*rows).min(at.partition.end),
            Self::Distance(distance) if !keys.is_null(at.row) => {
                distance.locate(is_end, at, keys, cx)?
            }
            // At any distance from NULL lies NULL.
            Self::Peers | Self::Distance(_) => side(&at.peers),
        })
    }
}

/// An edge of a RANGE frame.
#[derive(Clone)]
struct Distance {
    /// What to add to a row's key: a double if either is one, and otherwise a decimal.
    shift: Value,
    key_type: DataType,
    descending: bool,
    /// Where the edge was for the row before.
    cursor: usize,
}

impl Distance {
    fn new(value: &Value, from: &DataType, follows: bool, order_by: &[SortKey]) -> Result<Self> {
        let key = match order_by {
            [key] if key.expr.data_type.is_numeric() => key,
            [key] if key.expr.data_type.is_temporal() => return Err(errors::range_needs_interval()),
            _ => return Err(errors::range_needs_one_key()),
        };
        let (approximate, problem) = convert::to_double(value, from);
        if value.is_null() || problem.is_some() || approximate < 0.0 {
            return Err(errors::illegal_frame());
        }
        let is_upward = follows != key.descending;
        let shift = if [value.class(), key.expr.data_type.class()].contains(&Class::Double) {
            Value::Double(if is_upward { approximate } else { -approximate })
        } else {
            let exact = convert::to_decimal(value, from).0;
            Value::Decimal(if is_upward { exact } else { -exact })
        };
        let key_type = key.expr.data_type.clone();
        Ok(Self { shift, key_type, descending: key.descending, cursor: 0 })
    }

    /// A row's key in the class of `shift`.
    fn key(&self, keys: &Column, row: usize) -> Value {
        match (keys.value(row), &self.shift) {
            (Value::Null, _) => Value::Null,
            (key, Value::Double(_)) => convert::to_double(&key, &self.key_type).0.into(),
            (key, _) => {
                let (key, _) = convert::to_decimal(&key, &self.key_type);
                key.round(self.key_type.scale().into(), Rounding::HalfUp).into()
            }
        }
    }

    fn locate(
        &mut self,
        is_end: bool,
        at: &Position,
        keys: &Column,
        cx: &Context,
    ) -> Result<usize> {
        let target = match (self.key(keys, at.row), &self.shift) {
            (Value::Double(key), Value::Double(shift)) => Some(Value::Double(key + shift)),
            (Value::Decimal(key), Value::Decimal(shift)) => key.checked_add(*shift).map(Into::into),
            _ => None,
        };
        let target = target.ok_or_else(|| errors::out_of_range("DECIMAL", "window frame"))?;
        let earlier = if self.descending { Ordering::Greater } else { Ordering::Less };
        self.cursor = self.cursor.max(at.partition.start);
        while self.cursor < at.partition.end {
            let ordering = self.key(keys, self.cursor).compare(&target, Collation::Binary);
            if ordering != earlier && !(is_end && ordering.is_eq()) {
                break;
            }
            cx.check()?;
            self.cursor += 1;
        }
        Ok(self.cursor)
    }
}

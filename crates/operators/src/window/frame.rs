//! Frames: the rows of its partition that a row's function sees.

use std::ops::Range;

use reckon_error::Result;
use reckon_expr::{Context, Expr};
use reckon_types::{Column, Value};

use super::distance::Distance;
use super::positions::Position;
use crate::limit::row_count;
use crate::show::Show;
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
    /// A range over dates or times, with the units of its start and its end.
    Intervals([Option<&'static str>; 2]),
}

/// An offset is the same for every row.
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
        for (bound, unit) in self.bounds() {
            let (Bound::Preceding(offset) | Bound::Following(offset)) = bound else { continue };
            if !offset.is_row_independent() {
                return Err(errors::frame_bound_varies());
            }
            // Zero stands in for a parameter, which leaves the window's key to be checked.
            let amount =
                offset.as_constant().map_or(Expr::literal(Value::Int(0)), |_| offset.clone());
            if self.units == Units::Rows
                && amount.as_constant().and_then(Value::as_integer).is_none()
            {
                return Err(errors::illegal_frame());
            }
            self.offset_edge(amount, unit, false, order_by)?;
        }
        Ok(())
    }

    /// The start and the end, each with the unit of its `INTERVAL`.
    fn bounds(&self) -> [(&Bound, Option<&'static str>); 2] {
        let [start, end] = if let Units::Intervals(units) = self.units { units } else { [None; 2] };
        [(&self.start, start), (&self.end, end)]
    }

    /// `amount` is a constant.
    fn offset_edge(
        &self,
        amount: Expr,
        unit: Option<&str>,
        follows: bool,
        order_by: &[SortKey],
    ) -> Result<Edge> {
        if self.units != Units::Rows {
            return Distance::new(amount, unit, follows, order_by).map(Edge::Distance);
        }
        let rows = amount.as_constant().and_then(row_count).ok_or_else(errors::illegal_frame)?;
        let rows = usize::try_from(rows).unwrap_or(usize::MAX);
        Ok(if follows { Edge::RowsAfter(rows) } else { Edge::RowsBefore(rows) })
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
        self.units != Units::Rows && self.offsets().next().is_some()
    }

    pub(super) fn resolve(&self, order_by: &[SortKey], cx: &Context) -> Result<FrameFinder> {
        let edge = |(bound, unit): (&Bound, _)| match bound {
            Bound::UnboundedPreceding | Bound::UnboundedFollowing => Ok(Edge::Partition),
            Bound::CurrentRow if self.units == Units::Rows => Ok(Edge::RowsAfter(0)),
            Bound::CurrentRow => Ok(Edge::Peers),
            Bound::Preceding(offset) | Bound::Following(offset) => {
                let amount = Expr::constant(offset.eval_row(&[], cx)?, offset.data_type.clone());
                self.offset_edge(amount, unit, matches!(bound, Bound::Following(_)), order_by)
            }
        };
        let [start, end] = self.bounds().map(edge);
        Ok(FrameFinder { start: start?, end: end? })
    }

    pub(super) fn describe(&self, show: Show) -> String {
        let [start, end] = self.bounds().map(|(bound, unit)| {
            let distance = |offset| match unit {
                Some(unit) => format!("interval {} {}", show(offset), unit.to_lowercase()),
                None => show(offset),
            };
            match bound {
                Bound::UnboundedPreceding => "unbounded preceding".to_owned(),
                Bound::Preceding(offset) => distance(offset) + " preceding",
                Bound::CurrentRow => "current row".to_owned(),
                Bound::Following(offset) => distance(offset) + " following",
                Bound::UnboundedFollowing => "unbounded following".to_owned(),
            }
        });
        let units = if self.units == Units::Rows { "rows" } else { "range" };
        format!("{units} between {start} and {end}")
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

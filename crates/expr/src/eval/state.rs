//! What the evaluator carries down a tree: its input, and the rows that are still wanted.

use arrow_buffer::BooleanBuffer;
use reckon_types::{Batch, Value};

use super::Operand;
use crate::Context;

/// The rows that reach a node. `None` means all. It is never empty.
pub(super) type Selection<'s> = Option<&'s BooleanBuffer>;

#[derive(Clone, Copy)]
pub(super) enum Input<'a> {
    Batch(&'a Batch),
    /// Every operand is then a scalar.
    Row(&'a [Value]),
}

#[derive(Clone, Copy)]
pub(crate) struct Evaluator<'a> {
    pub(crate) cx: &'a Context,
    pub(super) input: Input<'a>,
    pub(super) rows: usize,
    pub(super) let_value: Option<&'a Operand<'a>>,
}

#[inline]
pub(super) fn is_selected(selection: Selection, row: usize) -> bool {
    selection.is_none_or(|selection| selection.value(row))
}

/// A selection that shrinks as a lazy operator settles rows.
pub(super) struct Pending(Option<BooleanBuffer>);

impl Pending {
    pub(super) fn new(selection: Selection) -> Self {
        Self(selection.cloned())
    }

    pub(super) fn selection(&self) -> Selection<'_> {
        self.0.as_ref()
    }

    /// Those of `rows` that are pending, if there are any.
    pub(super) fn among(&self, rows: BooleanBuffer) -> Option<BooleanBuffer> {
        let both = self.0.as_ref().map(|pending| pending & &rows).unwrap_or(rows);
        (both.count_set_bits() > 0).then_some(both)
    }

    /// Keeps the rows in which `operand` is not NULL, and tells whether any is left.
    pub(super) fn retain_known(&mut self, operand: &Operand) -> bool {
        match operand {
            Operand::Scalar(value) => !value.is_null(),
            Operand::Column(column) => {
                column.nulls().is_none_or(|nulls| self.retain(nulls.inner().clone()))
            }
        }
    }

    /// Keeps only `rows`, and tells whether any row is left.
    pub(super) fn retain(&mut self, rows: BooleanBuffer) -> bool {
        self.0 = self.among(rows);
        self.0.is_some()
    }
}

//! `GROUP_CONCAT`.
//!
//! A group keeps its pieces in a heap with the last on top, and drops that one whenever the others
//! already overflow the result. So memory is bounded by `group_concat_max_len`, even with `ORDER BY`.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use reckon_error::{Result, unsupported};
use reckon_expr::Context;
use reckon_types::{Collation, Column, ColumnBuilder, DataType};

use crate::aggregate::accumulator::{Fold, Rows};
use crate::keys::write_cell;
use crate::{AggregateCall, errors};

pub(super) struct GroupConcat {
    arg_types: Vec<DataType>,
    /// The position of each column that orders the pieces, its type, and whether it descends.
    order: Vec<(usize, DataType, bool)>,
    separator: Vec<u8>,
    max_bytes: usize,
    is_binary: bool,
    added_rows: u64,
    /// Across groups, which is how MySQL numbers the row in its warning.
    written_rows: u64,
    owned_bytes: usize,
}

/// One row's sort key, which is unique, followed by its text.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Piece {
    bytes: Vec<u8>,
    text_start: usize,
}

impl Piece {
    fn text(&self) -> &[u8] {
        &self.bytes[self.text_start..]
    }

    fn held_bytes(&self) -> usize {
        size_of::<Self>() + self.bytes.capacity()
    }
}

#[derive(Default)]
pub(super) struct Pieces {
    heap: BinaryHeap<Piece>,
    /// The length of their texts, each followed by a separator.
    joined_bytes: usize,
}

impl GroupConcat {
    pub(super) fn new(call: &AggregateCall, separator: &[u8], max_bytes: usize) -> Self {
        let arg_types: Vec<_> = call.args.iter().map(|arg| arg.data_type.clone()).collect();
        let order = if call.distinct && call.order_by.is_empty() {
            // MySQL finds duplicates with a tree, and so returns the values in order.
            (0..).zip(&arg_types).map(|(at, data_type)| (at, data_type.clone(), false)).collect()
        } else {
            let keys = (arg_types.len()..).zip(&call.order_by);
            keys.map(|(at, key)| (at, key.expr.data_type.clone(), key.descending)).collect()
        };
        Self {
            arg_types,
            order,
            separator: separator.to_vec(),
            max_bytes,
            is_binary: call.data_type().collation() == Collation::Binary,
            added_rows: 0,
            written_rows: 0,
            owned_bytes: 0,
        }
    }

    fn piece(&mut self, args: &[Column], row: usize) -> Piece {
        let mut bytes = Vec::new();
        for (at, data_type, descending) in &self.order {
            write_cell(&args[*at], row, data_type, *descending, &mut bytes);
        }
        // Of rows that tie under an ORDER BY, MySQL puts the latest first.
        self.added_rows += 1;
        let arrival = if self.order.is_empty() { self.added_rows } else { !self.added_rows };
        bytes.extend(arrival.to_be_bytes());
        let text_start = bytes.len();
        for (column, data_type) in args.iter().zip(&self.arg_types) {
            column.write_text(row, data_type, &mut bytes);
        }
        Piece { bytes, text_start }
    }

    fn insert(&mut self, pieces: &mut Pieces, piece: Piece) {
        let joined_bytes = |piece: &Piece| piece.text().len() + self.separator.len();
        let full_bytes = self.max_bytes.saturating_add(self.separator.len());
        self.owned_bytes += piece.held_bytes();
        pieces.joined_bytes += joined_bytes(&piece);
        pieces.heap.push(piece);
        while let Some(last) = pieces.heap.peek()
            && pieces.joined_bytes - joined_bytes(last) > full_bytes
        {
            pieces.joined_bytes -= joined_bytes(last);
            self.owned_bytes -= last.held_bytes();
            pieces.heap.pop();
        }
    }
}

impl Fold for GroupConcat {
    type State = Pieces;

    fn add(&mut self, states: &mut [Pieces], args: &[Column], rows: Rows) -> Result<()> {
        let values = &args[..self.arg_types.len()];
        rows.each(states, |pieces, row| {
            if !values.iter().any(|column| column.is_null(row)) {
                let piece = self.piece(args, row);
                self.insert(pieces, piece);
            }
        });
        Ok(())
    }

    fn combine(&self, _: &mut Pieces, _: &Pieces) -> Result<()> {
        Err(unsupported("group_concat as window function"))
    }

    fn write(&mut self, pieces: &Pieces, out: &mut ColumnBuilder, cx: &Context) -> Result<()> {
        if pieces.heap.is_empty() {
            out.push_null();
            return Ok(());
        }
        // The text and the cell are copies.
        cx.reserve(2 * pieces.joined_bytes)?;
        // Popping from a heap, unlike sorting, can be cancelled.
        let mut remaining: BinaryHeap<_> = pieces.heap.iter().map(Reverse).collect();
        let mut text = Vec::with_capacity(pieces.joined_bytes);
        while let Some(Reverse(piece)) = remaining.pop() {
            cx.check()?;
            text.extend_from_slice(piece.text());
            text.extend_from_slice(&self.separator);
        }
        text.truncate(text.len() - self.separator.len());
        self.written_rows += pieces.heap.len() as u64;
        if text.len() > self.max_bytes {
            let starts_character = |at: &usize| self.is_binary || text[*at] & 0xC0 != 0x80;
            text.truncate((0..=self.max_bytes).rev().find(starts_character).unwrap_or(0));
            cx.raise(errors::concatenation_cut(self.written_rows))?;
        }
        out.push_bytes(&text);
        Ok(())
    }

    fn owned_bytes(&self) -> usize {
        self.owned_bytes
    }
}

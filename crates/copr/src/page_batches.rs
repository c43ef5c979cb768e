//! Makes batches of the pieces of a page.

use reckon_catalog::Field;
use reckon_error::Result;
use reckon_expr::Context;
use reckon_store::Entries;
use reckon_types::{Batch, Column, ColumnBuilder, DataType, TimeZone};

use crate::ScanSource;
use crate::page_reader::Piece;

/// A piece of fewer rows is copied together with its neighbours. A longer one is shared.
const SHARED_ROWS: usize = 128;
/// Fewer rows are copied cell by cell.
const SLICED_ROWS: usize = 8;

pub(crate) fn batches(
    source: &ScanSource,
    pieces: &[Piece],
    stored: &Entries,
    cx: &Context,
) -> Result<Vec<Batch>> {
    let mut batches = Vec::new();
    let is_short = |piece: &Piece| piece.rows.len() < SHARED_ROWS;
    for neighbours in pieces.chunk_by(|a, b| is_short(a) && is_short(b)) {
        let whole = match neighbours {
            [piece @ Piece { block: Some(block), rows }] if !is_short(piece) => {
                let slice = |field: &Field| block.column(*field).slice(rows.start, rows.len());
                localized(source, source.fields.iter().map(slice), rows.len(), cx)
            }
            [Piece { block: None, rows }] => {
                for first in rows.clone().step_by(cx.batch_rows) {
                    let rows = first..rows.end.min(first + cx.batch_rows);
                    batches.push(source.decoder.decode(stored, rows, &cx.time_zone)?);
                }
                continue;
            }
            _ => gathered(source, neighbours, stored, cx)?,
        };
        let starts = (0..whole.len()).step_by(cx.batch_rows);
        batches.extend(starts.map(|at| whole.slice(at, cx.batch_rows.min(whole.len() - at))));
    }
    Ok(batches)
}

/// Rows that leave a page must not share the cache's buffers: a statement could keep any number of
/// those alive, and pay for none. Copying also makes full batches of what a filter has left.
pub(crate) fn detach(batches: &mut Vec<Batch>, pieces: &[Piece], cx: &Context) {
    if pieces.iter().any(|piece| piece.block.is_some() && piece.rows.len() >= SHARED_ROWS) {
        let mut rows = batches.first().map_or(0, Batch::len);
        let fit_together = |_: &Batch, next: &Batch| {
            let fits = rows + next.len() <= cx.batch_rows;
            rows = if fits { rows + next.len() } else { next.len() };
            fits
        };
        *batches = batches.chunk_by(fit_together).map(Batch::copy_of).collect();
    }
}

fn gathered(
    source: &ScanSource,
    pieces: &[Piece],
    stored: &Entries,
    cx: &Context,
) -> Result<Batch> {
    let rows = pieces.iter().map(|piece| piece.rows.len()).sum();
    let mut from_store = pieces.iter().filter(|piece| piece.block.is_none()).map(|it| &it.rows);
    let span = from_store
        .next()
        .map_or(0..0, |first| first.start..from_store.next_back().unwrap_or(first).end);
    let decoded = source.decoder.decode(stored, span.clone(), &TimeZone::UTC)?;
    let gather = |(field, decoded): (&Field, &Column)| {
        let mut builder = ColumnBuilder::of_class(decoded.class(), rows);
        for Piece { block, rows } in pieces {
            let (column, first) = match block {
                Some(block) => (block.column(*field), 0),
                None => (decoded, span.start),
            };
            match rows.len() {
                ..SLICED_ROWS => {
                    rows.clone().for_each(|row| builder.push_cell(column, row - first))
                }
                _ => builder.extend(&column.slice(rows.start - first, rows.len())),
            }
        }
        builder.finish()
    };
    Ok(localized(source, source.fields.iter().zip(decoded.columns()).map(gather), rows, cx))
}

/// Takes the source's fields as they are stored.
pub(crate) fn localized(
    source: &ScanSource,
    columns: impl Iterator<Item = Column>,
    rows: usize,
    cx: &Context,
) -> Batch {
    let is_timestamp =
        |at: usize| matches!(source.table.columns[at].data_type, DataType::Timestamp { .. });
    let columns = source.fields.iter().zip(columns).map(|(field, column)| match *field {
        Field::Column(at) if is_timestamp(at) => column.from_utc(&cx.time_zone),
        _ => column,
    });
    Batch::new(columns.collect(), rows)
}

//! One row from the cache, for a read by primary key.

use reckon_expr::Context;
use reckon_store::Snapshot;
use reckon_types::{Batch, ColumnBuilder};

use super::ColumnCache;
use crate::ScanSource;
use crate::page_batches::localized;

impl ColumnCache {
    /// With the row's stored size. `None` unless a block has the row, and all of its fields.
    pub(crate) fn row(
        &self,
        source: &ScanSource,
        snapshot: &dyn Snapshot,
        key: &[u8],
        cx: &Context,
    ) -> Option<(Batch, usize)> {
        let version = self.version_for(snapshot, key)?;
        let blocks = self.blocks();
        let block = blocks.holding(key).filter(|block| {
            block.serves(source, version)
                && block.has_columns(source)
                && block.can_give(source, key)
        })?;
        let row = block.row_of(key)?;
        let cells = source.fields.iter().map(|field| {
            let column = block.column(*field);
            let mut cell = ColumnBuilder::of_class(column.class(), 1);
            cell.push_cell(column, row);
            cell.finish()
        });
        Some((localized(source, cells, 1, cx), block.stored_bytes(&(row..row + 1))))
    }
}

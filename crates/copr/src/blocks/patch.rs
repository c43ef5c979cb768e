//! Brings a block up to date by fetching only the keys that were written.

use std::ops::Range;
use std::sync::Arc;

use reckon_catalog::Decoder;
use reckon_error::Result;
use reckon_meter::ServerArc;
use reckon_store::{Entries, Key, Snapshot, Version};
use reckon_types::{ColumnBuilder, TimeZone};

use super::block::Outline;
use super::{BLOCK_LIMIT, CachedBlock, ColumnCache};
use crate::ScanSource;

impl ColumnCache {
    /// A block for the range of `old`, which must serve `snapshot` at its version `reader`. It is right
    /// for that snapshot, whatever writes it lists. `None` if the range is better read afresh.
    pub(crate) fn patch(
        &self,
        old: ServerArc<CachedBlock>,
        source: &ScanSource,
        snapshot: &dyn Snapshot,
        reader: Version,
    ) -> Result<Option<ServerArc<CachedBlock>>> {
        let Some((written, latest)) = old.written.list(reader) else { return Ok(None) };
        let version = latest.max(old.valid_from);
        let new = old.patched(self, source, snapshot, &written, version)?;
        // Commits note their keys under this lock, so each is in one of the two blocks.
        self.blocks.write().change(|blocks| {
            if let Some(new) = &new
                && let Some(place) = blocks.get_mut(&old.range.start)
                && Arc::ptr_eq(place, &old)
                && new.written.inherit(&old.written, version)
            {
                *place = new.clone();
            }
        });
        drop(old);
        self.stay_within_capacity();
        Ok(new)
    }
}

impl CachedBlock {
    fn patched(
        &self,
        cache: &ColumnCache,
        source: &ScanSource,
        snapshot: &dyn Snapshot,
        written: &[Key],
        valid_from: Version,
    ) -> Result<Option<ServerArc<Self>>> {
        let all = 0..self.rows();
        // Otherwise inserts could grow it without end.
        let is_small =
            all.len() < 2 * BLOCK_LIMIT.keys && self.stored_bytes(&all) < 2 * BLOCK_LIMIT.bytes;
        if !is_small || !self.has_columns(source) {
            return Ok(None);
        }
        let written = Vec::from_iter(written.iter().map(|key| &**key));
        let mut fresh = Entries::new();
        if snapshot.get_many(&written, BLOCK_LIMIT.bytes, &mut fresh)? < written.len() {
            return Ok(None);
        }
        // Each part has rows of this block, and then at most one of the fresh entries.
        let mut parts = Vec::<[Range<usize>; 2]>::new();
        let mut kept_from = 0;
        let mut taken = 0;
        for key in written {
            let at = self.rows_before(key);
            let existed = self.row_of(key).is_some();
            let exists = taken < fresh.len() && fresh.get(taken).0 == key;
            parts.push([kept_from..at, taken..taken + usize::from(exists)]);
            kept_from = at + usize::from(existed);
            taken += usize::from(exists);
        }
        parts.push([kept_from..all.end, taken..taken]);

        let fields = self.fields();
        let decoder = Decoder::new(&source.table, source.key, &fields);
        let decoded = decoder.decode(&fresh, 0..fresh.len(), &TimeZone::UTC)?;
        Ok(Some(ServerArc::share(|| {
            let mut outline = Outline::with_capacity(parts.iter().flatten().map(Range::len).sum());
            for [kept, new] in &parts {
                outline.copy(self, kept.clone());
                outline.push(&fresh, new.clone());
            }
            let block = Self::without_columns(cache, source, &self.range, valid_from, outline);
            for (&field, new_cells) in fields.iter().zip(decoded.columns()) {
                let old = self.column(field);
                let mut builder = ColumnBuilder::of_class(new_cells.class(), block.rows());
                builder.reserve_bytes(old.string_bytes() + new_cells.string_bytes());
                for [kept, new] in &parts {
                    builder.extend(&old.slice(kept.start, kept.len()));
                    new.clone().for_each(|row| builder.push_cell(new_cells, row));
                }
                block.set_column(field, builder.finish());
            }
            block
        })))
    }
}

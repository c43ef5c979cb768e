//! Copies a table's rows to a new id, in the form of a new definition.
//!
//! Writers are locked out, so one snapshot has every row. Readers go on with the old table.

use std::sync::Arc;

use reckon_catalog::{Decoder, Encoder, Field, KeyRef, Table, TableCounter};
use reckon_error::Result;
use reckon_expr::{Context, Expr};
use reckon_operators::{Operator, SortKey, Step};
use reckon_store::{Direction, Entries, KeyRange, ReadLimit, Snapshot};
use reckon_table::encode_rows;
use reckon_types::Batch;

use super::convert::Converter;
use crate::index_build::{EntryLoader, charge_read};
use crate::{Ddl, errors};

const PAGE: ReadLimit = ReadLimit { keys: 4096, bytes: 1 << 20 };

pub(super) struct Rebuilt {
    pub(super) rows: u64,
    pub(super) next_auto_increment: u64,
}

impl Ddl<'_> {
    /// `new` has its new id. `order` names columns of `old`.
    pub(super) fn rebuild(
        &self,
        old: &Table,
        new: &Table,
        mut converter: Converter,
        order: &[(String, bool)],
    ) -> Result<Rebuilt> {
        let mut source = self.rows_of(old, new, order)?;
        let encoder = Encoder::new(new);
        let mut loader = EntryLoader::new(self, new, KeyRef::Primary);
        let mut count = 0;
        while let Some(batch) = source.next(self.cx)? {
            let rows = converter.convert(&batch, count + 1)?;
            let first_row_id = new.primary_key.is_empty().then_some(count + 1);
            for (key, value) in encode_rows(&encoder, &rows, first_row_id).iter() {
                loader.add(key, value)?;
            }
            count += rows.len() as u64;
        }
        loader.finish()?;
        if new.primary_key.is_empty() {
            self.catalog.counter(new, TableCounter::RowId)?.skip_past(count)?;
        }
        (0..new.indexes.len()).try_for_each(|position| self.fill_index(new, position))?;
        Ok(Rebuilt { rows: count, next_auto_increment: converter.next_auto_increment })
    }

    fn rows_of(
        &self,
        old: &Table,
        new: &Table,
        order: &[(String, bool)],
    ) -> Result<Box<dyn Operator>> {
        let fields = Vec::from_iter((0..old.columns.len()).map(Field::Utc));
        let rows = Box::new(StoredRows {
            snapshot: self.store.snapshot()?,
            rest: old.range_of(KeyRef::Primary),
            decoder: Decoder::new(old, KeyRef::Primary, &fields),
        });
        if order.is_empty() {
            return Ok(rows);
        }
        if !new.primary_key.is_empty() {
            self.cx.warn(errors::order_ignored(&old.name));
            return Ok(rows);
        }
        let key = |(name, descending): &(String, bool)| {
            let at = old.column_position(name);
            let at = at.ok_or_else(|| errors::unknown_column(name, "order clause"))?;
            let expr = Expr::column(at, old.columns[at].data_type.clone(), true);
            Ok(SortKey { expr, descending: *descending })
        };
        Arc::new(Step::Sort(order.iter().map(key).collect::<Result<_>>()?)).build(rows, self.cx)
    }
}

struct StoredRows {
    snapshot: Arc<dyn Snapshot>,
    rest: KeyRange,
    decoder: Decoder,
}

impl Operator for StoredRows {
    fn next(&mut self, cx: &Context) -> Result<Option<Batch>> {
        cx.check()?;
        let mut page = Entries::new();
        self.snapshot.scan(&self.rest, Direction::Forward, PAGE, &mut page)?;
        charge_read(&page, cx);
        let Some((last, _)) = page.last() else { return Ok(None) };
        self.rest.resume_after(last, Direction::Forward);
        self.decoder.decode(&page, 0..page.len(), &cx.time_zone).map(Some)
    }
}

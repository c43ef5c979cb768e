//! A copy of a table's rows under a new id, in the form of a new definition.
//!
//! When a row changes, its copy has to be found. Mostly the two have the same handle. If not, the new
//! one cannot always be worked out again, as when the rows are being numbered. So it is then kept in a
//! map, under a storage id of its own.

use std::sync::Arc;

use reckon_catalog::keys::{self, PREFIX_BYTES};
use reckon_catalog::{
    Decoder, Encoder, Field, KeyPart, KeyRef, StorageId, Table, TableCounter, Unlisted,
};
use reckon_error::Result;
use reckon_expr::{Context, Expr};
use reckon_operators::{Operator, SortKey, Step};
use reckon_store::{Entries, Key, KeyRange};
use reckon_table::row_keys;
use reckon_types::{Batch, TimeZone};

use super::Alteration;
use super::convert::Converter;
use super::method::{changes_type, same_parts};
use crate::index_build::EntryLoader;
use crate::online::AsOf;
use crate::{Ddl, errors};

pub(super) struct Rebuild<'a> {
    ddl: &'a Ddl<'a>,
    old: &'a Table,
    new: &'a Table,
    converter: Converter<'a>,
    /// Of the old rows.
    order: Vec<SortKey>,
    /// `None` if rows keep their handles.
    map: Option<HandleMap>,
    pub(super) rows: u64,
    /// The last hidden row id that it has given out.
    last_row_id: u64,
}

/// Has the key of each row's copy, under the row's old handle.
struct HandleMap {
    prefix: Key,
    _storage: Unlisted,
}

impl<'a> Rebuild<'a> {
    /// The new definition has its new id.
    pub(super) fn new(ddl: &'a Ddl<'a>, alteration: &'a Alteration, copies: bool) -> Result<Self> {
        let Alteration { old, new, .. } = alteration;
        let first = alteration.auto_increment().map_or_else(|| ddl.next_auto_increment(old), Ok)?;
        let converter = Converter::new(ddl, old, new, copies, first.max(1))?;
        let order = sort_keys(alteration, ddl.cx)?;
        let map = (!order.is_empty() || !keeps_handles(old, new)).then(|| HandleMap::new(ddl));
        Ok(Self { ddl, old, new, converter, order, map: map.transpose()?, rows: 0, last_row_id: 0 })
    }

    /// Those that it fills.
    pub(super) fn storages(&self) -> Vec<StorageId> {
        let map = self.map.as_ref().and_then(|map| keys::storage_of(&map.prefix));
        map.into_iter().chain([self.new.storage()]).collect()
    }

    /// Copies every row, without its index entries.
    pub(super) fn fill(&mut self, source: &AsOf) -> Result<()> {
        let cx = self.ddl.cx;
        let mut rows: Box<dyn Operator> = Box::new(StoredRows {
            source: source.clone(),
            rest: self.old.range_of(KeyRef::Primary),
            decoder: self.decoder(),
        });
        if !self.order.is_empty() {
            rows = Arc::new(Step::Sort(self.order.clone())).build(rows, cx)?;
        }
        let mut loader = EntryLoader::new(self.ddl, self.new);
        let mut map_loader = EntryLoader::new(self.ddl, self.new);
        while let Some(batch) = rows.next(cx)? {
            self.copy(&batch, &mut loader, &mut map_loader)?;
            self.ddl.follower.advance(batch.len());
        }
        loader.finish()?;
        map_loader.finish()
    }

    /// Copies stored rows that have no copy, and returns the copies.
    pub(super) fn add(&mut self, rows: &Entries, loader: &mut EntryLoader) -> Result<Entries> {
        let rows = self.decoder().decode(rows, 0..rows.len(), &TimeZone::UTC)?;
        let mut map_loader = EntryLoader::new(self.ddl, self.new);
        let copies = self.copy(&rows, loader, &mut map_loader)?;
        map_loader.finish().map(|()| copies)
    }

    /// The keys of the copies of stored rows, in order. The caller deletes them.
    pub(super) fn take_copies(&mut self, rows: &Entries, source: &AsOf) -> Result<Vec<Key>> {
        self.rows -= rows.len() as u64;
        let under = |prefix: &[u8]| Vec::from_iter(rows.iter().map(|(key, _)| moved(key, prefix)));
        let Some(map) = &self.map else { return Ok(under(&self.new.prefix_of(KeyRef::Primary))) };
        let mut copies = Vec::new();
        source.for_each_found(&under(&map.prefix), self.ddl.cx, |found| {
            copies.extend(found.iter().map(|(_, key)| Key::from(key)));
            Ok(())
        })?;
        copies.sort_unstable();
        Ok(copies)
    }

    /// Once the writers are locked out for good. Returns the least AUTO_INCREMENT value that is free.
    pub(super) fn finish(&self) -> Result<u64> {
        if self.new.primary_key.is_empty() {
            let row_ids = |table| self.ddl.catalog.counter(table, TableCounter::RowId);
            let last = match self.map {
                Some(_) => self.last_row_id,
                None => row_ids(self.old)?.peek()? - 1,
            };
            row_ids(self.new)?.skip_past(last)?;
        }
        self.ddl.follower.rebuilt(self.old, self.new, self.rows)?;
        Ok(self.converter.next_auto_increment)
    }

    /// Gives a row's columns, and then its key.
    fn decoder(&self) -> Decoder {
        let fields = (0..self.old.columns.len()).map(Field::Utc).chain([Field::RowKey]);
        Decoder::new(self.old, KeyRef::Primary, &Vec::from_iter(fields))
    }

    fn copy(
        &mut self,
        rows: &Batch,
        loader: &mut EntryLoader,
        map_loader: &mut EntryLoader,
    ) -> Result<Entries> {
        let converted = self.converter.convert(rows, self.rows + 1)?;
        self.rows += rows.len() as u64;
        let encoder = Encoder::new(self.new);
        let prefix = self.new.prefix_of(KeyRef::Primary);
        let mut copies = Entries::new();
        let mut key = Vec::new();
        let mut value = Vec::new();
        for (row, old_key) in row_keys(rows, self.old.columns.len()).enumerate() {
            if let Some(map) = &self.map {
                if self.new.primary_key.is_empty() {
                    self.last_row_id += 1;
                    encoder.hidden_row_key(self.last_row_id, &mut key);
                } else {
                    encoder.row_key(&converted, row, &mut key);
                }
                map_loader.add(&moved(old_key, &map.prefix), &key, false)?;
            } else {
                key.clear();
                key.extend_from_slice(&moved(old_key, &prefix));
            }
            encoder.row_value(&converted, row, &mut value);
            loader.add(&key, &value, self.map.is_some())?;
            copies.push(&key, &value);
        }
        Ok(copies)
    }
}

impl HandleMap {
    fn new(ddl: &Ddl) -> Result<Self> {
        let id = StorageId::from_be_bytes(ddl.catalog.allocate_ids(1)?.start.to_be_bytes());
        Ok(Self { prefix: keys::storage_range(id).start, _storage: ddl.catalog.unlisted(id)? })
    }
}

/// A row's handle under another prefix.
fn moved(row_key: &[u8], prefix: &[u8]) -> Key {
    Key::concat(prefix, &row_key[PREFIX_BYTES..])
}

fn keeps_handles(old: &Table, new: &Table) -> bool {
    let keeps_values = |(before, after): (&KeyPart, &KeyPart)| {
        let before = &old.columns[before.column];
        let after = &new.columns[after.column];
        !changes_type(before, after)
            && after.generated.is_none()
            && (before.auto_increment || !after.auto_increment)
    };
    same_parts((old, &old.primary_key), (new, &new.primary_key))
        && old.primary_key.iter().zip(&new.primary_key).all(keeps_values)
}

fn sort_keys(alteration: &Alteration, cx: &Context) -> Result<Vec<SortKey>> {
    let Alteration { old, new, .. } = alteration;
    if !alteration.order().is_empty() && !new.primary_key.is_empty() {
        cx.warn(errors::order_ignored(&old.name));
        return Ok(Vec::new());
    }
    let key = |(name, descending): &(String, bool)| {
        let at = old.column_position(name);
        let at = at.ok_or_else(|| errors::unknown_column(name, "order clause"))?;
        let expr = Expr::column(at, old.columns[at].data_type.clone(), true);
        Ok(SortKey { expr, descending: *descending })
    };
    alteration.order().iter().map(key).collect()
}

struct StoredRows {
    source: AsOf,
    rest: KeyRange,
    decoder: Decoder,
}

impl Operator for StoredRows {
    fn next(&mut self, cx: &Context) -> Result<Option<Batch>> {
        let page = self.source.next_page(&mut self.rest, cx)?;
        page.map(|page| self.decoder.decode(&page, 0..page.len(), &cx.time_zone)).transpose()
    }
}

//! Stores the entries of new indexes, and the rows of a rebuilt table.
//!
//! Writers are locked out, so one snapshot has every row. Entries gather in a chunk of bounded size,
//! which is committed in key order. No statement reads them until they are in the schema.

use std::sync::Arc;

use reckon_catalog::{
    Catalog, Decoder, Encoder, Field, IndexId, KeyRef, StorageId, Table, for_each_page,
};
use reckon_error::{Error, Result};
use reckon_expr::Context;
use reckon_meter::{Counts, Usage};
use reckon_store::{Entries, Key, WriteBatch};
use reckon_table::IndexEntries;
use reckon_types::{Batch, Column};

use crate::Ddl;

const CHUNK_BYTES: usize = 32 << 20;
/// What a [`WriteBatch`] spends on an entry, beside its key and value.
const ENTRY_OVERHEAD_BYTES: usize = 40;
/// How many keys are looked up at a time in the chunks before.
const PROBED_KEYS: usize = 4096;

/// Indexes that are not in the schema. Dropping this abandons their entries.
pub(crate) struct Unpublished<'a> {
    catalog: &'a Catalog,
    storage: StorageId,
    indexes: Vec<IndexId>,
}

impl Unpublished<'_> {
    pub(crate) fn keep(&mut self) {
        self.indexes.clear();
    }
}

impl Drop for Unpublished<'_> {
    fn drop(&mut self) {
        self.indexes.iter().for_each(|index| self.catalog.abandon_index(self.storage, *index));
    }
}

impl<'a> Ddl<'a> {
    /// `indexes` are positions in the table's list.
    pub(crate) fn build_indexes(
        &self,
        table: &Table,
        indexes: &[usize],
    ) -> Result<Unpublished<'a>> {
        let mut built =
            Unpublished { catalog: self.catalog, storage: table.storage(), indexes: Vec::new() };
        for &position in indexes {
            let id = table.indexes[position].id;
            self.catalog.begin_index(table.storage(), id)?;
            built.indexes.push(id);
            self.fill_index(table, position)?;
        }
        Ok(built)
    }

    pub(crate) fn fill_index(&self, table: &Table, position: usize) -> Result<()> {
        let index = &table.indexes[position];
        let mut loader = EntryLoader::new(self, table, KeyRef::Index(position));
        let needed: Vec<usize> = table.columns_in(index).collect();
        let fields = needed.iter().map(|at| Field::Utc(*at)).collect::<Vec<_>>();
        let decoder = Decoder::new(table, KeyRef::Primary, &fields);
        let encoder = Encoder::new(table);
        let mut entries = IndexEntries::default();
        for_each_page(&*self.store.snapshot()?, &table.range_of(KeyRef::Primary), |page| {
            charge_read(page, self.cx);
            self.cx.check()?;
            let decoded = decoder.decode(page, 0..page.len(), &self.cx.time_zone)?;
            // The encoder finds columns by their place in the table.
            let mut columns = vec![Column::Null(page.len()); table.columns.len()];
            for (at, column) in needed.iter().zip(decoded.into_columns()) {
                columns[*at] = column;
            }
            let rows = Batch::new(columns, page.len());
            entries.clear();
            entries.add_all(&encoder, index, &rows, page);
            entries.iter().try_for_each(|entry| loader.add(entry.key, entry.value))
        })?;
        loader.finish()
    }
}

pub(crate) fn charge_read(entries: &Entries, cx: &Context) {
    cx.ledger.charge(Usage::new(Counts {
        processed_keys: entries.len() as u64,
        read_bytes: entries.bytes() as u64,
        storage_requests: 1,
        ..Counts::default()
    }));
}

/// Stores the entries of one key, in whatever order they come.
pub(crate) struct EntryLoader<'a> {
    ddl: &'a Ddl<'a>,
    table: &'a Table,
    index: KeyRef,
    chunk: WriteBatch,
    /// The greatest key committed so far.
    greatest: Option<Key>,
}

impl<'a> EntryLoader<'a> {
    pub(crate) fn new(ddl: &'a Ddl<'a>, table: &'a Table, index: KeyRef) -> Self {
        Self { ddl, table, index, chunk: WriteBatch::new(), greatest: None }
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        self.commit_chunk()
    }

    /// Keys that may repeat end in their row's handle, so any key that comes twice is a duplicate.
    pub(crate) fn add(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let before = self.chunk.len();
        self.chunk.put(key, value);
        if self.chunk.len() == before {
            self.chunk.validate()?;
            return Err(self.duplicate(key, value)?);
        }
        let most_bytes = CHUNK_BYTES.min(self.ddl.cx.ledger.quota_bytes() as usize / 8);
        if self.chunk.bytes() + self.chunk.len() * ENTRY_OVERHEAD_BYTES >= most_bytes {
            self.commit_chunk()?;
        }
        Ok(())
    }

    fn commit_chunk(&mut self) -> Result<()> {
        let chunk = Arc::new(std::mem::take(&mut self.chunk));
        let Some((last, _)) = chunk.iter().next_back() else { return Ok(()) };
        if self.table.is_unique(self.index) {
            self.check_against_earlier(&chunk)?;
        }
        if let Some(most) = self.ddl.store.limits().scattered_keys_per_commit {
            let mut writes = chunk.iter();
            while writes.len() > 0 {
                self.commit(&Arc::new(writes.by_ref().take(most).collect()))?;
            }
        } else {
            self.commit(&chunk)?;
        }
        self.greatest = self.greatest.take().max(Some(last.into()));
        Ok(())
    }

    fn commit(&self, batch: &Arc<WriteBatch>) -> Result<()> {
        self.ddl.cx.check()?;
        let version = self.ddl.store.commit_in(self.ddl.transactions.term(), batch)?;
        self.ddl.cx.ledger.charge(Usage::new(Counts {
            written_keys: batch.len() as u64,
            written_bytes: batch.bytes() as u64,
            commits: 1,
            ..Counts::default()
        }));
        self.ddl.observer.committed(batch, version);
        Ok(())
    }

    /// Reads nothing when the index ascends with the primary key.
    fn check_against_earlier(&self, chunk: &WriteBatch) -> Result<()> {
        let Some(greatest) = self.greatest.as_deref() else { return Ok(()) };
        let mut keys =
            chunk.iter().map(|(key, _)| key).take_while(|key| *key <= greatest).peekable();
        let earlier = self.ddl.store.snapshot()?;
        let mut found = Entries::new();
        while keys.peek().is_some() {
            self.ddl.cx.check()?;
            let probed: Vec<&[u8]> = keys.by_ref().take(PROBED_KEYS).collect();
            // One byte: the first entry found ends the look-up.
            earlier.get_many(&probed, 1, &mut found)?;
            charge_read(&found, self.ddl.cx);
            if let Some((key, value)) = found.last() {
                return Err(self.duplicate(key, value)?);
            }
        }
        Ok(())
    }

    fn duplicate(&self, key: &[u8], value: &[u8]) -> Result<Error> {
        let Self { ddl, table, index, .. } = *self;
        let mut entry = Entries::new();
        entry.push(key, value);
        let fields: Vec<_> =
            table.parts_of(index).iter().map(|part| Field::Column(part.column)).collect();
        let row = Decoder::new(table, index, &fields).decode(&entry, 0..1, &ddl.cx.time_zone)?;
        Ok(table.duplicate_error(index, &row.row(0)))
    }
}

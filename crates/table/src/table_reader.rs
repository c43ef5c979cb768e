//! Reads what is there now: the latest commit, under all of the transaction's writes.

use std::cell::OnceCell;
use std::collections::VecDeque;

use reckon_catalog::{Decoder, Encoder, Field, KeyRef, Table};
use reckon_error::{Result, corrupt};
use reckon_store::{Direction, Entries, KeyRange, ReadLimit, Scanned};
use reckon_txn::LockMode;
use reckon_types::{Batch, TimeZone};

use crate::change::{Row, row_keys};
use crate::context::WriteContext;
use crate::foreseen::Foreseen;

/// One parent may have more children than fit in memory.
const PAGE: ReadLimit = ReadLimit { keys: 1024, bytes: 64 << 10 };

/// The rows that it returns are locked, and their keys follow their columns.
pub struct TableReader<'a> {
    context: WriteContext<'a>,
    table: &'a Table,
    pub(crate) encoder: Encoder<'a>,
    decoder: OnceCell<Decoder>,
    /// Of all the statement's tables.
    pub(crate) foreseen: Foreseen,
}

impl<'a> TableReader<'a> {
    pub(crate) fn new(context: WriteContext<'a>, table: &'a Table, foreseen: Foreseen) -> Self {
        Self { context, table, encoder: Encoder::new(table), decoder: OnceCell::new(), foreseen }
    }

    /// The entries of those keys that exist, in the order asked.
    pub(crate) fn lock_and_read(&self, keys: &[&[u8]], mode: LockMode) -> Result<Entries> {
        self.foreseen.read(keys, mode).map_or_else(|| self.context.lock_and_read(keys, mode), Ok)
    }

    pub fn row(&self, row_key: &[u8], mode: LockMode) -> Result<Option<Batch>> {
        let found = self.lock_and_read(&[row_key], mode)?;
        self.context.charge_read(&found);
        let decoder = self.decoder.get_or_init(|| {
            let fields = (0..self.table.columns.len()).map(Field::Utc).chain([Field::RowKey]);
            Decoder::new(self.table, KeyRef::Primary, &Vec::from_iter(fields))
        });
        found.last().map(|_| decoder.decode(&found, 0..1, &TimeZone::UTC)).transpose()
    }

    /// The row whose unique key `refused` repeats.
    pub fn row_repeated_by(&self, refused: Row, unique: KeyRef) -> Result<Batch> {
        let columns = Vec::from_iter(self.table.parts_of(unique).iter().map(|part| part.column));
        let key = self.search_key(unique, refused, &columns);
        let mut vanished = None;
        // The lock on an index's key does not keep its row from getting another primary key.
        loop {
            let entry = self.lock_and_read(&[&key], LockMode::Exclusive)?;
            let holders = row_keys_in(self.table, unique, &entry)?;
            let row_key =
                row_keys(&holders, 0).next().filter(|it| vanished.as_deref() != Some(*it));
            let row_key = row_key.ok_or_else(|| corrupt("a unique key without a row"))?;
            match self.row(row_key, LockMode::Exclusive)? {
                Some(row) if self.search_key(unique, Row::first(&row), &columns) == key => {
                    return Ok(row);
                }
                _ => vanished = Some(row_key.to_vec()),
            }
            self.foreseen.forget(&key);
        }
    }

    /// What begins the entries of `searched` that have the values in the row's `columns`.
    pub(crate) fn search_key(&self, searched: KeyRef, row: Row, columns: &[usize]) -> Vec<u8> {
        let mut key = Vec::new();
        self.encoder.search_key(searched, row.batch, columns, row.at, &mut key);
        key
    }

    /// The keys of the rows that `searched` lists in `range`, as they were before the running statement.
    pub(crate) fn scan_row_keys(
        &self,
        searched: KeyRef,
        mut rest: KeyRange,
    ) -> Result<impl Iterator<Item = Result<Vec<u8>>> + use<'a>> {
        let Self { context, table, .. } = *self;
        let view = context.transaction.lock().latest_view()?;
        let mut scanned = Scanned::Paused;
        let mut found = VecDeque::new();
        let mut next = move || {
            if found.is_empty() && scanned == Scanned::Paused {
                let mut page = Entries::new();
                scanned = view.scan(&rest, Direction::Forward, PAGE, &mut page)?;
                let Some((last, _)) = page.last() else { return Ok(None) };
                rest.resume_after(last, Direction::Forward);
                context.charge_read(&page);
                found.extend(row_keys(&row_keys_in(table, searched, &page)?, 0).map(Vec::from));
            }
            Ok(found.pop_front())
        };
        Ok(std::iter::from_fn(move || next().transpose()))
    }
}

pub(crate) fn row_keys_in(table: &Table, key: KeyRef, entries: &Entries) -> Result<Batch> {
    let decoder = Decoder::new(table, key, &[Field::RowKey]);
    decoder.decode(entries, 0..entries.len(), &TimeZone::UTC)
}

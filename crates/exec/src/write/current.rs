//! Reads what is there now: the latest commit, under all of the transaction's writes.

use std::ops::Bound;

use reckon_catalog::{Decoder, Field, KeyRef, for_each_page};
use reckon_error::{Result, corrupt};
use reckon_meter::{Counts, Usage};
use reckon_store::{Entries, KeyRange};
use reckon_txn::{LockMode, LockWait};
use reckon_types::{Batch, TimeZone};

use super::table::TableWriter;
use crate::Execution;
use crate::read::row_keys;

impl Execution {
    pub(super) fn lock(&self, keys: &[&[u8]], mode: LockMode) -> Result<()> {
        if self.state.locks_nothing {
            return Ok(());
        }
        let wait = LockWait { timeout: self.tuning.lock_wait_timeout, ledger: &self.cx.ledger };
        self.transaction.lock().lock(keys, mode, &wait)
    }

    /// The entries of those keys that exist, in the order asked.
    pub(super) fn lock_and_read(&self, keys: &[&[u8]], mode: LockMode) -> Result<Entries> {
        let mut found = Entries::new();
        if !keys.is_empty() {
            self.lock(keys, mode)?;
            self.transaction.lock().read_current(keys, &mut found)?;
        }
        Ok(found)
    }

    pub(super) fn charge_read(&self, entries: &Entries) {
        let (processed_keys, read_bytes) = (entries.len() as u64, entries.bytes() as u64);
        self.cx.ledger.charge(Usage::new(Counts {
            processed_keys,
            read_bytes,
            ..Counts::default()
        }));
    }
}

impl TableWriter<'_> {
    /// Locks a row, and reads its stored columns and its key.
    pub(super) fn current(&self, row_key: &[u8], mode: LockMode) -> Result<Option<Batch>> {
        let found = self.run.lock_and_read(&[row_key], mode)?;
        self.run.charge_read(&found);
        let decoder = self.decoder.get_or_init(|| {
            let fields = (0..self.table.columns.len()).map(Field::Utc).chain([Field::RowKey]);
            Decoder::new(self.table, KeyRef::Primary, &Vec::from_iter(fields))
        });
        found.last().map(|_| decoder.decode(&found, 0..1, &TimeZone::UTC)).transpose()
    }

    /// Locks and reads the row whose unique key the one row of `refused` repeats.
    pub(super) fn holder_of(&self, index: KeyRef, refused: &Batch) -> Result<Batch> {
        let columns = Vec::from_iter(self.table.parts_of(index).iter().map(|it| it.column));
        let key = self.search_key(index, refused, &columns, 0);
        let mut vanished = None;
        // The lock on an index's key does not keep its row from getting another primary key.
        loop {
            let entry = self.run.lock_and_read(&[&key], LockMode::Exclusive)?;
            let holders = self.row_keys_in(index, &entry)?;
            let row_key =
                row_keys(&holders, 0).next().filter(|it| vanished.as_deref() != Some(*it));
            let row_key = row_key.ok_or_else(|| corrupt("a unique key without a row"))?;
            match self.current(row_key, LockMode::Exclusive)? {
                Some(row) if self.search_key(index, &row, &columns, 0) == key => return Ok(row),
                _ => vanished = Some(row_key.to_vec()),
            }
        }
    }

    /// What begins the keys of an index, or the rows' for `None`, that have the values in `columns`.
    pub(super) fn search_key(
        &self,
        index: KeyRef,
        rows: &Batch,
        columns: &[usize],
        row: usize,
    ) -> Vec<u8> {
        let mut key = Vec::new();
        self.encoder.search_key(index, rows, columns, row, &mut key);
        key
    }

    /// The keys of all rows that a watched key may list under `prefix`. Some may no longer
    /// belong there, for a scan does not show the running statement's writes.
    pub(super) fn candidates(&self, index: KeyRef, prefix: &[u8]) -> Result<Vec<Vec<u8>>> {
        let (view, range) = (self.run.transaction.lock().latest_view()?, KeyRange::prefix(prefix));
        let mut found = Vec::new();
        for_each_page(&*view, &range, |page| {
            self.run.charge_read(page);
            found.extend(row_keys(&self.row_keys_in(index, page)?, 0).map(Vec::from));
            self.run.cx.check()
        })?;
        let own =
            self.added.range::<[u8], _>((Bound::Included(prefix), Bound::Excluded(&*range.end)));
        found.extend(own.map(|(_, row_key)| row_key.clone()));
        Ok(found)
    }

    fn row_keys_in(&self, index: KeyRef, entries: &Entries) -> Result<Batch> {
        let decoder = Decoder::new(self.table, index, &[Field::RowKey]);
        decoder.decode(entries, 0..entries.len(), &TimeZone::UTC)
    }
}

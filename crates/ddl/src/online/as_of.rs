//! Reads followed tables as they were when a round of their logs began.
//!
//! Each page comes from the latest snapshot, with the round's records laid over it. So the work may
//! take longer than a cluster keeps a snapshot, and it keeps no replaced data files alive.

use std::sync::Arc;

use reckon_catalog::{LogRound, StorageId, keys};
use reckon_error::Result;
use reckon_expr::Context;
use reckon_store::{Direction, Entries, Key, KeyRange, ReadLimit, Scanned, Store};

use crate::index_build::charge_read;

const PAGE_KEYS: usize = 4096;

/// Keys that no log follows are read as they are now: only the statement itself may write those.
#[derive(Clone)]
pub(crate) struct AsOf {
    store: Arc<dyn Store>,
    logs: Vec<(StorageId, LogRound)>,
}

impl AsOf {
    pub(super) fn new(store: Arc<dyn Store>, logs: Vec<(StorageId, LogRound)>) -> Self {
        Self { store, logs }
    }

    /// For a range of one table. No page is empty.
    pub(crate) fn for_each_page(
        &self,
        mut range: KeyRange,
        cx: &Context,
        mut visit: impl FnMut(&Entries) -> Result<()>,
    ) -> Result<()> {
        while let Some(page) = self.next_page(&mut range, cx)? {
            visit(&page)?;
        }
        Ok(())
    }

    /// Takes the page off `rest`.
    pub(crate) fn next_page(&self, rest: &mut KeyRange, cx: &Context) -> Result<Option<Entries>> {
        let limit = ReadLimit { keys: PAGE_KEYS, bytes: cx.batch_bytes() };
        while !rest.is_empty() {
            cx.check()?;
            let snapshot = self.store.snapshot()?;
            let read = |range: &KeyRange| -> Result<(Entries, Option<Key>)> {
                let mut page = Entries::new();
                let scanned = snapshot.scan(range, Direction::Forward, limit, &mut page)?;
                charge_read(&page, cx);
                let last = page.last().filter(|_| scanned == Scanned::Paused);
                let pause = last.map(|(key, _)| Key::from(key));
                Ok((page, pause))
            };
            let mut covered = rest.clone();
            let (mut page, pause) = read(&covered)?;
            covered.end = pause.map_or(covered.end, |last| last.successor());
            if let Some(log) = self.log_of(&covered.start) {
                let (records, pause) = read(&log.records_of(&covered))?;
                covered.end = pause.map_or(covered.end, |it| LogRound::subject(&it).successor());
                if !records.is_empty() {
                    page = undo(&page, &records, &covered.end);
                }
            }
            rest.start = covered.end;
            if !page.is_empty() {
                return Ok(Some(page));
            }
        }
        Ok(None)
    }

    /// Visits the entries of those `keys` that exist, in pages. They are of one table, and ascend.
    pub(crate) fn for_each_found(
        &self,
        keys: &[Key],
        cx: &Context,
        mut visit: impl FnMut(&Entries) -> Result<()>,
    ) -> Result<()> {
        let mut rest = keys;
        while let Some(first) = rest.first() {
            cx.check()?;
            let snapshot = self.store.snapshot()?;
            let read = |keys: &[Key]| -> Result<(Entries, usize)> {
                let keys = Vec::from_iter(keys.iter().map(|key| &**key));
                let mut found = Entries::new();
                let done = snapshot.get_many(&keys, cx.batch_bytes(), &mut found)?;
                charge_read(&found, cx);
                Ok((found, done))
            };
            let (mut page, mut done) = read(rest)?;
            if let Some(log) = self.log_of(first) {
                let record_keys = Vec::from_iter(rest[..done].iter().map(|it| log.record_key(it)));
                let records;
                (records, done) = read(&record_keys)?;
                page = undo(&page, &records, &rest[done - 1].successor());
            }
            rest = &rest[done..];
            if !page.is_empty() {
                visit(&page)?;
            }
        }
        Ok(())
    }

    fn log_of(&self, key: &[u8]) -> Option<LogRound> {
        let storage = keys::storage_of(key)?;
        self.logs.iter().find(|(followed, _)| *followed == storage).map(|(_, log)| *log)
    }
}

/// The `current` entries before `end`, as they were before the changes that have `records`.
fn undo(current: &Entries, records: &Entries, end: &[u8]) -> Entries {
    let mut page = Entries::new();
    let mut next = 0;
    for (record_key, record) in records.iter() {
        let key = LogRound::subject(record_key);
        let place = current.position(&key);
        page.extend_from(current, next..place);
        next = current.position(&key.successor());
        LogRound::former_value(record).inspect(|value| page.push(&key, value));
    }
    page.extend_from(current, next..current.position(end));
    page
}

//! What is kept in the store. `docs/formats.md` gives the keys and the values.
//!
//! A running statement must not wait for a commit, so most changes are only noted here, and saved
//! together within a second.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use reckon_catalog::keys::Space;
use reckon_error::{Result, corrupt};
use reckon_meter::ServerOwned;
use reckon_peers::MOST_NODES;
use reckon_store::{Counter, Key, KeyRange, Snapshot, Store, WriteBatch, for_each_page};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The letters are stored.
#[derive(Clone, Copy)]
#[repr(u8)]
pub(super) enum RecordKind {
    Group = b'g',
    Watch = b'w',
    LastWatchId = b'i',
    Runaway = b'r',
    Day = b'd',
}

/// `None` deletes.
type Changes = BTreeMap<Key, Option<Vec<u8>>>;

pub(super) struct StoredRecords {
    pub(super) store: Arc<dyn Store>,
    unsaved: Mutex<ServerOwned<Changes>>,
    /// Keeps commits in the order of their changes.
    saving: Mutex<()>,
}

impl StoredRecords {
    pub(super) fn new(store: Arc<dyn Store>) -> Self {
        Self { store, unsaved: Mutex::default(), saving: Mutex::default() }
    }

    pub(super) fn load<T: DeserializeOwned>(&self, kind: RecordKind) -> Result<Vec<(Vec<u8>, T)>> {
        self.load_from(&*self.store.snapshot()?, kind)
    }

    /// Every name and value of a kind, in order of name, with the changes that are not saved yet.
    pub(super) fn load_from<T: DeserializeOwned>(
        &self,
        snapshot: &dyn Snapshot,
        kind: RecordKind,
    ) -> Result<Vec<(Vec<u8>, T)>> {
        let prefix = key(kind, &[]);
        let mut found = Changes::new();
        for_each_page(snapshot, &KeyRange::prefix(&prefix), |page| {
            found.extend(page.iter().map(|(key, value)| (key.into(), Some(value.into()))));
            Ok(())
        })?;
        let unsaved = self.unsaved.lock();
        let unsaved = unsaved.iter().filter(|(key, _)| key.starts_with(&prefix));
        found.extend(unsaved.map(|(key, value)| (key.clone(), value.clone())));
        let read = |(key, value): (Key, Option<Vec<u8>>)| {
            let value = serde_json::from_slice(&value?).map_err(corrupt);
            Some(value.map(|value| (key[prefix.len()..].to_vec(), value)))
        };
        found.into_iter().filter_map(read).collect()
    }

    /// The id to follow `last`. In a cluster, each node has a series of its own.
    pub(super) fn next_id(&self, last: u64) -> u64 {
        match self.store.coordinator().node() {
            0 => last + 1,
            node => Counter::next_in_series(last, u64::from(MOST_NODES) + 1, node.into()),
        }
    }

    pub(super) fn put(&self, kind: RecordKind, name: &[u8], value: &impl Serialize) {
        self.unsaved.lock().change(|it| drop(it.insert(key(kind, name), Some(json(value)))));
    }

    pub(super) fn delete(&self, kind: RecordKind, name: &[u8]) {
        self.unsaved.lock().change(|it| drop(it.insert(key(kind, name), None)));
    }

    /// If it fails, the changes stay for the next try.
    pub(super) fn save(&self) -> Result<()> {
        self.save_with(WriteBatch::new())
    }

    /// Saves `batch` in the same commit. If that fails, nothing of it is kept.
    pub(super) fn save_with(&self, batch: WriteBatch) -> Result<()> {
        let _alone = self.saving.lock();
        let mut changes = std::mem::take(&mut *self.unsaved.lock());
        let mut all = WriteBatch::new();
        for (key, value) in changes.iter() {
            match value {
                Some(value) => all.put(key, value),
                None => all.delete(key),
            }
        }
        all.absorb(&batch);
        if !all.is_empty()
            && let Err(error) = self.store.commit(all)
        {
            let mut unsaved = self.unsaved.lock();
            unsaved.change(|newer| changes.change(|older| older.append(newer)));
            *unsaved = changes;
            return Err(error.into());
        }
        Ok(())
    }
}

pub(super) fn key(kind: RecordKind, name: &[u8]) -> Key {
    let space = match kind {
        RecordKind::Group | RecordKind::Watch => Space::ResourceControl,
        RecordKind::LastWatchId | RecordKind::Runaway | RecordKind::Day => Space::ResourceRecords,
    };
    space.key(&[&[kind as u8], name])
}

pub(super) fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("these types have no maps and cannot fail")
}

/// A time as it is stored: milliseconds since 1970.
pub(super) fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

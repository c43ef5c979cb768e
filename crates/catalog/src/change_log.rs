//! The log through which DDL follows a table's writers, on whichever node they run.
//!
//! It is kept in *rounds*. For each key that is written in a round, it has what the key held when the
//! round began. So a round both lists the changes, and lets any later snapshot be read as of its start.
//! Records lie among the table's own keys, like the entries of an index that has the log's id.

use reckon_peers::NodeId;
use reckon_store::{Key, KeyRange};
use serde::{Deserialize, Serialize};

use crate::keys::{self, STORAGE_PREFIX_BYTES};
use crate::table::{IndexId, StorageId};
use crate::{KeyRef, Table};

/// A record's key begins with the table's storage, the log's id and the round.
const ROUND_PREFIX_BYTES: usize = keys::PREFIX_BYTES + 4;
/// Begins the record of a key that existed. That of any other is empty.
const EXISTED: u8 = 1;

/// Part of a table's definition for as long as it may have records.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangeLog {
    pub id: IndexId,
    /// The one that writers add to. `None` once the log is abandoned.
    pub round: Option<u32>,
    /// Whether it follows the rows.
    pub rows: bool,
    /// The indexes whose entries it follows.
    pub indexes: Vec<IndexId>,
    pub builder: Builder,
}

/// What the statement that a log serves is filling. If its node fails, another reclaims that.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Builder {
    pub node: NodeId,
    /// Of the log's table.
    pub indexes: Vec<IndexId>,
    pub storages: Vec<StorageId>,
}

/// Turns a table's keys into those of their records in one round, and back.
#[derive(Clone, Copy)]
pub struct LogRound {
    log: IndexId,
    round: u32,
}

impl ChangeLog {
    pub fn new(id: IndexId, table: &Table, followed: &[KeyRef], builder: Builder) -> Self {
        let indexes = followed.iter().filter_map(|key| Some(table.index(*key)?.id)).collect();
        Self { id, round: Some(0), rows: followed.contains(&KeyRef::Primary), indexes, builder }
    }

    /// For a key of its table.
    pub fn follows(&self, key: &[u8]) -> bool {
        keys::split(key)
            .is_some_and(|(index, _)| index.map_or(self.rows, |id| self.indexes.contains(&id)))
    }

    pub fn in_round(&self, round: u32) -> LogRound {
        LogRound { log: self.id, round }
    }
}

impl LogRound {
    pub fn record_key(self, key: &[u8]) -> Key {
        let (storage, rest) = key.split_at(STORAGE_PREFIX_BYTES);
        Key::concat(&[storage, &self.log.to_be_bytes(), &self.round.to_be_bytes()].concat(), rest)
    }

    /// The records of a range that starts in the table's keys.
    pub fn records_of(self, range: &KeyRange) -> KeyRange {
        let storage = &range.start[..STORAGE_PREFIX_BYTES];
        let end = match range.end.starts_with(storage) {
            true => self.record_key(&range.end),
            false => self.record_key(storage).prefix_end(),
        };
        KeyRange { start: self.record_key(&range.start), end }
    }

    /// The key that a record is about.
    pub fn subject(record_key: &[u8]) -> Key {
        Key::concat(&record_key[..STORAGE_PREFIX_BYTES], &record_key[ROUND_PREFIX_BYTES..])
    }

    /// The record of a key that held `value`.
    pub fn record(value: Option<&[u8]>) -> Vec<u8> {
        value.map_or_else(Vec::new, |value| [&[EXISTED], value].concat())
    }

    /// What a record says that its key held.
    pub fn former_value(record: &[u8]) -> Option<&[u8]> {
        record.get(1..)
    }
}

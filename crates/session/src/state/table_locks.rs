//! The locks that a session holds from LOCK TABLES and FLUSH TABLES WITH READ LOCK.
//!
//! They never hold up the session's own statements, which are checked against them instead.

use std::sync::Arc;

use reckon_catalog::Table;
use reckon_error::{Result, sql_errors};
use reckon_meter::Reservation;
use reckon_txn::Transaction;

sql_errors! {
    locked_to_read(name) = 1099, "HY000", "Table '{name}' was locked with a READ lock and can't be updated";
    not_locked(name) = 1100, "HY000", "Table '{name}' was not locked with LOCK TABLES";
    pub(crate) holds_read_lock() = 1223, "HY000", "Can't execute the query because you have a conflicting read lock";
}

/// What a lock takes that has a transaction of its own to hold it, with its entry in the lock table.
pub(crate) const HELD_LOCK_BYTES: u64 = 1024;

#[derive(Default)]
pub(crate) struct TableLocks {
    /// While this is set, the session may use no other table.
    pub(crate) locked: Option<LockedTables>,
    pub(crate) global_read_lock: Option<Transaction>,
}

pub(crate) struct LockedTables {
    /// Each with whether it may be written.
    pub(crate) tables: Vec<(Arc<Table>, bool)>,
    /// Of their uses and of their definitions.
    pub(crate) _holders: [Transaction; 2],
    pub(crate) _memory: Reservation,
}

impl TableLocks {
    /// Whether the session's own locks let it use a table.
    pub(crate) fn admit(&self, database: &str, name: &str, to_write: bool) -> Result<()> {
        if to_write && self.global_read_lock.is_some() {
            return Err(holds_read_lock());
        }
        let Some(locked) = &self.locked else { return Ok(()) };
        let own = locked.tables.iter();
        let own = own.filter(|(table, _)| table.database == database && table.name == name);
        match own.map(|(_, write)| *write).max() {
            None => Err(not_locked(name)),
            Some(false) if to_write => Err(locked_to_read(name)),
            Some(_) => Ok(()),
        }
    }

    pub(crate) fn any(&self) -> bool {
        self.locked.is_some() || self.global_read_lock.is_some()
    }

    /// Leaves the global read lock alone, as BEGIN does.
    pub(crate) fn unlock_tables(&mut self) {
        self.locked = None;
    }
}

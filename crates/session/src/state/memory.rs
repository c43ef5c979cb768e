//! The accounts of the memory that a session keeps.

use std::sync::Arc;

use reckon_meter::{Ledger, Reservation};

/// A thread's free memory stays resident until that thread returns it, which takes about 0.1 ms.
const WORTH_RETURNING_BYTES: u64 = 512 << 10;

/// Both ledgers lie under the connection's, so all of it counts at the server's limit.
pub(crate) struct SessionMemory {
    /// For what the client has asked the session to keep. It counts in each statement's quota.
    pub(crate) state: Arc<Ledger>,
    /// For plans that are kept only to save time. One that does not fit is made again when needed.
    pub(crate) plans: Arc<Ledger>,
    pub(crate) temporary_tables: Reservation,
    /// What SHOW WARNINGS would list.
    pub(crate) conditions: Reservation,
    connection: Arc<Ledger>,
    /// The most that the connection has kept since free memory was last returned.
    most_kept_bytes: u64,
}

impl SessionMemory {
    pub(crate) fn new(connection: &Arc<Ledger>) -> Self {
        let state = Ledger::child_of(connection);
        Self {
            plans: Ledger::child_of(connection),
            temporary_tables: Reservation::empty(&state),
            conditions: Reservation::empty(connection),
            state,
            connection: connection.clone(),
            most_kept_bytes: 0,
        }
    }

    /// Shares out the most that the connection may hold. Half is left for its statements, so that
    /// a session that has kept all it may can still run the statement that frees it.
    pub(crate) fn limit(&self, bytes: u64) {
        self.state.limit_reservations(bytes / 2);
        self.plans.limit_reservations(bytes / 8);
    }

    /// Call it after whatever may have changed what the session keeps.
    pub(crate) fn return_what_was_freed(&mut self) {
        let kept_bytes = self.connection.reserved_bytes();
        self.most_kept_bytes = self.most_kept_bytes.max(kept_bytes);
        if self.most_kept_bytes - kept_bytes >= WORTH_RETURNING_BYTES {
            reckon_meter::release_free_memory();
            self.most_kept_bytes = kept_bytes;
        }
    }
}

impl Drop for SessionMemory {
    fn drop(&mut self) {
        self.return_what_was_freed();
    }
}

//! The accounts of the memory that a session keeps.

use std::sync::Arc;

use reckon_meter::{Ledger, Reservation};

/// Both ledgers lie under the connection's, so all of it counts at the server's limit.
pub(crate) struct SessionMemory {
    /// For what the client has asked the session to keep. It counts in each statement's quota.
    pub(crate) state: Arc<Ledger>,
    /// For plans that are kept only to save time. One that does not fit is made again when needed.
    pub(crate) plans: Arc<Ledger>,
    pub(crate) temporary_tables: Reservation,
    /// What SHOW WARNINGS would list.
    pub(crate) conditions: Reservation,
}

impl SessionMemory {
    pub(crate) fn new(connection: &Arc<Ledger>) -> Self {
        let state = Ledger::child_of(connection);
        Self {
            plans: Ledger::child_of(connection),
            temporary_tables: Reservation::empty(&state),
            conditions: Reservation::empty(connection),
            state,
        }
    }

    /// Shares out the most that the connection may hold. Half is left for its statements, so that
    /// a session that has kept all it may can still run the statement that frees it.
    pub(crate) fn limit(&self, bytes: u64) {
        self.state.limit_reservations(bytes / 2);
        self.plans.limit_reservations(bytes / 8);
    }
}

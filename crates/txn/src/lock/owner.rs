//! Who holds a lock.

use serde::{Deserialize, Serialize};

/// One transaction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Owner {
    /// Zero if it belongs to no connection.
    pub connection: u32,
    pub serial: u32,
}

/// Those who wait as one: the transactions of a connection, which has one thread for them all. They
/// never block each other, and a deadlock can run through the locks of any of them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Party(Owner);

impl Owner {
    pub(super) fn party(self) -> Party {
        Party(if self.connection == 0 { self } else { Self { serial: 0, ..self } })
    }
}

//! Memory that a connection holds between its statements.
//!
//! The allocator cannot tell that: it charges a free to whoever makes it, so over many statements
//! a connection's ledger drifts. Whatever is kept therefore says how large it is.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::Ledger;

impl Ledger {
    /// The sum of its [`Reservation`]s and its descendants'.
    pub fn reserved_bytes(&self) -> u64 {
        self.reserved_bytes.load(Relaxed)
    }

    /// Limits that sum, for [`Reservation::try_resize`].
    pub fn limit_reservations(&self, bytes: u64) {
        self.reservation_limit_bytes.store(bytes, Relaxed);
    }
}

/// A [`Reservation`] could not grow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OverLimit {
    /// By all of the ledger's reservations together.
    pub wanted_bytes: u64,
    /// See [`Ledger::limit_reservations`].
    pub limit_bytes: u64,
}

/// Bytes that count as held by a ledger's owner, until this is dropped.
pub struct Reservation {
    ledger: Arc<Ledger>,
    bytes: u64,
}

impl Reservation {
    /// Of no bytes yet.
    pub fn empty(ledger: &Arc<Ledger>) -> Reservation {
        Reservation { ledger: Arc::clone(ledger), bytes: 0 }
    }

    /// Of `bytes`, if they fit under the ledger's limit.
    pub fn try_new(ledger: &Arc<Ledger>, bytes: u64) -> Result<Reservation, OverLimit> {
        let mut reservation = Reservation::empty(ledger);
        reservation.try_resize(bytes).map(|()| reservation)
    }

    /// Its size now.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Shrinking always works. After a refusal the size is unchanged.
    pub fn try_resize(&mut self, bytes: u64) -> Result<(), OverLimit> {
        let wanted_bytes = (self.ledger.reserved_bytes() - self.bytes).saturating_add(bytes);
        let limit_bytes = self.ledger.reservation_limit_bytes.load(Relaxed);
        if bytes > self.bytes && wanted_bytes > limit_bytes {
            return Err(OverLimit { wanted_bytes, limit_bytes });
        }
        self.resize(bytes);
        Ok(())
    }

    /// For memory that another limit has admitted already.
    pub fn resize(&mut self, bytes: u64) {
        if bytes != self.bytes {
            // Adding the wrapped difference subtracts, when it shrinks.
            for ledger in self.ledger.lineage() {
                ledger.reserved_bytes.fetch_add(bytes.wrapping_sub(self.bytes), Relaxed);
            }
            self.bytes = bytes;
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.resize(0);
    }
}

//! Pessimistic transactions over a [`Store`](reckon_store::Store).
//!
//! A [`Transaction`] keeps its writes in memory until it commits them as one batch. It reads
//! through views, which lay those writes over a snapshot. Writers keep out of each other's way with
//! locks, which the caller takes before it reads what it will change.

mod buffer;
mod errors;
mod lock;
mod transaction;
mod transactions;
mod view;

pub use errors::locks_lost;
pub use lock::{
    Blocked, LockAnswer, LockMode, LockRequest, LockServer, LockService, LockTarget, LockWait,
    NodeLocks, Owner,
};
pub use transaction::{Savepoint, Transaction};
pub use transactions::{CommitObserver, Transactions};

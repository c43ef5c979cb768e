mod locks;
mod memory;
mod views;

use std::sync::Arc;
use std::time::Duration;

use reckon_meter::{CountingAllocator, Ledger};
use reckon_store::MemoryStore;
use reckon_txn::{LockWait, Transactions};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

fn in_memory() -> Arc<Transactions> {
    Transactions::new(Arc::new(MemoryStore::new()), Arc::new(()))
}

/// Long enough that only a wait that would never end runs into it.
fn patiently() -> LockWait<'static> {
    LockWait { timeout: Duration::from_secs(60), ledger: Ledger::server() }
}

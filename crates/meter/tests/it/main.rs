mod cancellation;
mod cpu;
mod memory;
mod summary;
mod worker;

use std::sync::Arc;

use reckon_meter::{CountingAllocator, Ledger};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

fn ledger() -> Arc<Ledger> {
    Ledger::child_of(Ledger::server())
}

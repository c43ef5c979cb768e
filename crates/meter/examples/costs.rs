//! Prints the CPU time that each metering operation takes.

use std::alloc::{GlobalAlloc, Layout};
use std::hint::black_box;

use reckon_meter::{CountingAllocator, Ledger, MemoryScope, attach, thread_cpu_ns};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

fn measure<T>(name: &str, rounds: u32, mut operation: impl FnMut() -> T) {
    let start_ns = thread_cpu_ns();
    (0..rounds).for_each(|_| drop(black_box(operation())));
    println!("{:>8.1} ns  {name}", (thread_cpu_ns() - start_ns) as f64 / f64::from(rounds));
}

#[allow(unsafe_code)]
fn allocate_and_free(allocator: &impl GlobalAlloc) {
    let layout = Layout::new::<[u64; 8]>();
    // SAFETY: the layout is not empty, and the block goes back to the allocator it came from.
    unsafe {
        let block = black_box(allocator.alloc(layout));
        assert!(!block.is_null());
        allocator.dealloc(block, layout);
    }
}

fn main() {
    let session = Ledger::child_of(Ledger::server());
    measure("read the thread's clock", 200_000, thread_cpu_ns);
    measure("new ledger, attach, finish", 200_000, || attach(&Ledger::child_of(&session)).finish());
    measure("check", 10_000_000, || session.check());
    measure("server scope", 10_000_000, MemoryScope::server);
    measure("ledger scope", 10_000_000, || MemoryScope::enter(&session));
    measure("allocate and free", 10_000_000, || allocate_and_free(&mimalloc::MiMalloc));
    measure("allocate and free, counted", 10_000_000, || allocate_and_free(&CountingAllocator));
}

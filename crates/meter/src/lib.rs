#![doc = include_str!("../README.md")]

mod allocator;
mod attach;
mod cancel;
mod clock;
mod gauge;
mod job_flag;
mod ledger;
mod live_cpu;
mod mapped;
mod process;
mod quota;
mod reservation;
mod running_jobs;
mod scope;
mod server_owned;
mod shelves;
mod summary;
mod supervision;
mod thread_exit;
mod usage;
mod worker;

pub use allocator::{
    CountingAllocator, release_free_memory, release_promptly, settle_free_memory, start_housekeeper,
};
pub use attach::{Attached, Job, attach, take_thread_cpu_ns};
pub use cancel::Interrupt;
pub use clock::{current_thread_id, process_cpu_ns, thread_cpu_ns};
pub use job_flag::in_job;
pub use ledger::Ledger;
pub use process::{ThreadCpu, machine_memory_bytes, resident_bytes, threads, threads_where};
pub use quota::{Holder, set_arbiter, unwritten_bytes};
pub use reservation::{OverLimit, Reservation};
pub use scope::{MemoryScope, check_current, current_ledger};
pub use server_owned::{ServerArc, ServerOwned};
pub use summary::Summary;
pub use supervision::{Priority, SharedMemory, Supervisor};
pub use usage::{Counts, Details, Totals, Usage};
pub use worker::{NextRound, Worker};

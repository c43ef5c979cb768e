//! The jobs under way, so that a watcher can see a long one's CPU time before it is charged.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::clock::Clock;
use crate::usage::Totals;
use crate::{Ledger, MemoryScope};

/// An entry for each busy pool thread, so it is short.
static RUNNING: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

#[derive(Clone, Copy, PartialEq)]
struct Entry {
    ledger_address: usize,
    clock: Clock,
    start_ns: u64,
}

fn running() -> MutexGuard<'static, Vec<Entry>> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Drop it before the job's last reading. No watcher can then have seen more than is charged.
pub(crate) struct Listed(Entry);

impl Listed {
    /// `None` where the system does not let threads read each other's clocks.
    pub(crate) fn new(ledger: &Ledger, start_ns: u64) -> Option<Listed> {
        let clock = Clock::of_current_thread()?;
        let entry = Entry { ledger_address: address(ledger), clock, start_ns };
        let _server = MemoryScope::server();
        running().push(entry);
        Some(Listed(entry))
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        running().retain(|entry| *entry != self.0);
    }
}

impl Ledger {
    /// [`totals`](Self::totals) with the CPU time of its [`Job`](crate::Job)s under way, for one who
    /// watches. A job that has ended is missing until its usage is charged.
    pub fn totals_with_running_jobs(&self) -> Totals {
        // In this order, a job that ends meanwhile is not counted twice.
        let totals = self.totals();
        Totals { cpu_ns: totals.cpu_ns + cpu_ns_of(self), ..totals }
    }
}

fn cpu_ns_of(ledger: &Ledger) -> u64 {
    let is_its = |entry: &&Entry| entry.ledger_address == address(ledger);
    let spent_ns = |entry: &Entry| entry.clock.read_ns()?.checked_sub(entry.start_ns);
    running().iter().filter(is_its).filter_map(spent_ns).sum()
}

fn address(ledger: &Ledger) -> usize {
    std::ptr::from_ref(ledger.outermost()).addr()
}

//! The CPU time that no statement spent.

use hashbrown::{HashMap, HashSet};
use reckon_meter::{ThreadCpu, process_cpu_ns, threads_where};

use super::recorder::Recorder;
use crate::keep::costs::{CONNECTIONS, Cost, Costs, Subject};

const UNATTRIBUTED: &str = "unattributed";

/// Listing threads takes time for each one, idle or not. So it waits until there is this much CPU
/// time to explain for each connection, which makes it a small part of what it explains.
const WORTH_LISTING_NS: u64 = 20_000;

/// A thread's row. One whose time is on ledgers must have none.
fn row_of(thread: &ThreadCpu) -> Option<&'static str> {
    if thread.account.is_some() {
        return thread.account;
    }
    // These are no workers: the listeners' and Tokio's.
    Some(match &*thread.name {
        "listener" => CONNECTIONS,
        "status" => "status",
        "cluster" => "cluster",
        _ => return None,
    })
}

/// Balances the rows against the process's clock.
///
/// The balance runs from the start, and not for each second alone. A pool job's time reaches its
/// ledger some while after the job ends, so one second may call it unattributed and the next one
/// book it again. That excess then comes off later remainders, instead of adding up.
pub(super) struct Background {
    /// The reading of the process's clock that the rows so far add up to.
    explained_ns: u64,
    /// The clock of each named thread at the last listing.
    thread_cpu_ns: HashMap<u32, u64>,
}

impl Background {
    pub(super) fn new() -> Background {
        let threads = threads_where(|_| true).into_iter();
        let thread_cpu_ns = threads.map(|thread| (thread.id, thread.cpu_ns)).collect();
        Background { explained_ns: process_cpu_ns(), thread_cpu_ns }
    }

    /// Completes `second`. Running statements will book `held_ns` later.
    pub(super) fn add_rows(&mut self, second: &mut Costs, held_ns: u64, recorder: &Recorder) {
        self.explained_ns += second.cpu_ns();
        let connections = recorder.registry.lock().all.len() as u64;
        if self.unexplained_ns(held_ns) < connections * WORTH_LISTING_NS {
            return;
        }
        let metered: HashSet<_> =
            recorder.registry.lock().all.values().filter_map(|process| process.thread_id).collect();
        let earlier = std::mem::take(&mut self.thread_cpu_ns);
        for thread in threads_where(|id| !metered.contains(&id)) {
            let Some(row) = row_of(&thread) else { continue };
            // A clock that went back is that of a new thread with an old id.
            let before = earlier.get(&thread.id).filter(|&&before| before <= thread.cpu_ns);
            self.add(second, row, thread.cpu_ns - before.unwrap_or(&0));
            self.thread_cpu_ns.insert(thread.id, thread.cpu_ns);
        }
        self.add(second, UNATTRIBUTED, self.unexplained_ns(held_ns));
    }

    fn unexplained_ns(&self, held_ns: u64) -> u64 {
        process_cpu_ns().saturating_sub(self.explained_ns + held_ns)
    }

    fn add(&mut self, second: &mut Costs, row: &'static str, cpu_ns: u64) {
        if cpu_ns > 0 {
            second.add(Subject::Background(row.into()), &Cost::of_cpu(cpu_ns));
            self.explained_ns += cpu_ns;
        }
    }
}

//! The ledger: one piece of work's totals, and the means to stop it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use std::{fmt, iter};

use crate::cancel::{Cancellation, Interrupt};
use crate::gauge::{Gauge, Run};
use crate::live_cpu::LiveCpu;
use crate::quota::Quota;
use crate::scope;
use crate::supervision::Supervision;
use crate::usage::{SharedCounts, Totals, Usage};

/// Kept outside the server's ledger, because the allocator counts before any ledger can exist.
pub(crate) static SERVER_MEMORY: Gauge = Gauge::new();

/// The account of one piece of work. What it records, its ancestors record too.
///
/// Cancellation, the deadline, the quota, the supervisor and the label belong to one ledger, and to
/// those [`inside`](Self::inside) it.
pub struct Ledger {
    parent: Option<Arc<Ledger>>,
    enclosing: Option<Enclosing>,
    live_cpu: LiveCpu,
    /// CPU time other than `live_cpu`'s: of jobs and of descendants.
    charged_cpu_ns: AtomicU64,
    counts: SharedCounts,
    memory: Gauge,
    disk: Gauge,
    runtime_stats_bytes: AtomicU64,
    label: AtomicU64,
    pub(crate) reserved_bytes: AtomicU64,
    pub(crate) reservation_limit_bytes: AtomicU64,
    quota: Quota,
    supervision: Supervision,
    cancellation: Cancellation,
}

/// What a ledger is [`inside`](Ledger::inside).
struct Enclosing {
    outermost: Arc<Ledger>,
    /// That ledger's CPU time when the inner work began.
    cpu_before_ns: u64,
}

impl Ledger {
    /// The ancestor of every ledger. It also owns the allocations that no other one does.
    #[inline]
    pub fn server() -> &'static Arc<Ledger> {
        static SERVER: LazyLock<Arc<Ledger>> = LazyLock::new(|| Ledger::new(None, None));
        &SERVER
    }

    /// An empty ledger under `parent`, made with one allocation.
    pub fn child_of(parent: &Arc<Ledger>) -> Arc<Ledger> {
        Ledger::new(Some(Arc::clone(parent)), None)
    }

    /// A child for a part of `caller`'s work, during which the caller does nothing else. It has
    /// totals of its own, under the caller's quota, cancellation, deadline and supervisor.
    ///
    /// The thread stays attached to the caller, whose watchers so see all CPU time as it is spent.
    /// Give this ledger only the allocations, with a [`MemoryScope`](crate::MemoryScope), and read
    /// its totals before the caller goes on.
    pub fn inside(caller: &Arc<Ledger>) -> Arc<Ledger> {
        let outermost = caller.enclosing.as_ref().map_or(caller, |it| &it.outermost);
        let enclosing =
            Enclosing { outermost: Arc::clone(outermost), cpu_before_ns: outermost.cpu_ns() };
        Ledger::new(Some(Arc::clone(caller)), Some(enclosing))
    }

    /// The ledger whose limits this one is under: itself, unless it is [`inside`](Self::inside) another.
    #[inline]
    pub fn outermost(&self) -> &Ledger {
        self.enclosing.as_ref().map_or(self, |it| &it.outermost)
    }

    fn new(parent: Option<Arc<Ledger>>, enclosing: Option<Enclosing>) -> Arc<Ledger> {
        Arc::new(Ledger {
            parent,
            enclosing,
            reserved_bytes: AtomicU64::new(0),
            reservation_limit_bytes: AtomicU64::new(u64::MAX),
            live_cpu: LiveCpu::default(),
            charged_cpu_ns: AtomicU64::new(0),
            counts: SharedCounts::default(),
            memory: Gauge::new(),
            disk: Gauge::new(),
            runtime_stats_bytes: AtomicU64::new(0),
            label: AtomicU64::new(0),
            quota: Quota::unlimited(),
            supervision: Supervision::none(),
            cancellation: Cancellation::default(),
        })
    }

    /// Records `usage`.
    pub fn charge(&self, usage: Usage) {
        let details = usage.details();
        // In this order, no reader takes a peer's CPU time for this process's.
        self.lineage().for_each(|ledger| ledger.counts.add(&details.counts));
        self.add_cpu_ns(details.cpu_ns);
        self.supervision().review_at_next_check();
    }

    /// Records memory spent on diagnostics.
    pub fn add_runtime_stats_bytes(&self, bytes: u64) {
        for ledger in self.lineage() {
            ledger.runtime_stats_bytes.fetch_add(bytes, Relaxed);
        }
    }

    /// Records temporary disk space taken, or given back if `bytes` is negative.
    pub fn add_disk_bytes(&self, bytes: i64) {
        let mut run = Run::EMPTY;
        run.add(bytes);
        self.lineage().for_each(|ledger| ledger.disk.apply(&run));
    }

    /// Temporary disk space in use now.
    pub fn disk_bytes(&self) -> u64 {
        self.disk.bytes()
    }

    /// The figures so far, from any thread. Memory lags by under 64 KiB for each other thread.
    pub fn totals(&self) -> Totals {
        let mem_bytes = self.allocated_bytes();
        Totals {
            cpu_ns: self.cpu_ns(),
            mem_bytes,
            mem_peak_bytes: self.memory().peak_bytes().max(mem_bytes)
                + self.quota.taken_elsewhere_bytes.load(Relaxed),
            disk_peak_bytes: self.disk.peak_bytes(),
            runtime_stats_bytes: self.runtime_stats_bytes.load(Relaxed),
            ..self.counts.totals()
        }
    }

    /// Its memory now, exact for this thread. The difference across a call is what that call has kept.
    pub fn allocated_bytes(&self) -> u64 {
        scope::fold();
        self.memory().bytes()
    }

    /// CPU time so far, which never decreases. It includes the attached thread's up to this moment,
    /// at the price of a system call. A descendant's thread counts once it has detached.
    pub fn cpu_ns(&self) -> u64 {
        match &self.enclosing {
            Some(it) => it.outermost.cpu_ns().saturating_sub(it.cpu_before_ns),
            None => self.live_cpu.read_ns() + self.charged_cpu_ns.load(Relaxed),
        }
    }

    /// Makes [`check`](Self::check) fail and wakes sleepers. The first reason stands.
    pub fn cancel(&self, reason: Interrupt) {
        self.cancellation().cancel(reason);
    }

    /// Whether the work may go on. A few relaxed loads, unless it has a deadline or a supervisor.
    #[inline]
    pub fn check(&self) -> Result<(), Interrupt> {
        self.reserve(0)
    }

    /// Why the work was cancelled. Unlike [`check`](Self::check), it looks for no new reason.
    pub fn cancelled(&self) -> Option<Interrupt> {
        self.cancellation().reason()
    }

    /// [`check`](Self::check) for cancellation and the deadline alone. It never waits.
    pub fn check_cancelled(&self) -> Result<(), Interrupt> {
        self.cancellation().check()
    }

    /// Makes [`check`](Self::check) fail from `deadline` on. Replaces an earlier deadline.
    pub fn set_deadline(&self, deadline: Instant) {
        self.cancellation().set_deadline(deadline);
    }

    /// Sleeps for `duration`, or until the work is cancelled or its deadline passes.
    pub fn sleep(&self, duration: Duration) -> Result<(), Interrupt> {
        self.cancellation().sleep(duration)
    }

    /// Stores a profiler label, for the threads that work for this ledger to adopt.
    pub fn set_label(&self, label: u64) {
        self.outermost().label.store(label, Relaxed);
    }

    /// The label last set, or zero.
    pub fn label(&self) -> u64 {
        self.outermost().label.load(Relaxed)
    }

    #[inline]
    pub(crate) fn parent(&self) -> Option<&Ledger> {
        self.parent.as_deref()
    }

    #[inline]
    pub(crate) fn quota(&self) -> &Quota {
        &self.outermost().quota
    }

    #[inline]
    pub(crate) fn supervision(&self) -> &Supervision {
        &self.outermost().supervision
    }

    #[inline]
    pub(crate) fn cancellation(&self) -> &Cancellation {
        &self.outermost().cancellation
    }

    pub(crate) fn live_cpu(&self) -> &LiveCpu {
        &self.live_cpu
    }

    pub(crate) fn add_cpu_ns(&self, cpu_ns: u64) {
        if cpu_ns != 0 {
            for ledger in self.lineage() {
                ledger.charged_cpu_ns.fetch_add(cpu_ns, Relaxed);
            }
        }
    }

    pub(crate) fn apply_memory(&self, run: &Run) {
        self.lineage().for_each(|ledger| ledger.memory().apply(run));
    }

    #[inline]
    pub(crate) fn memory(&self) -> &Gauge {
        if self.parent.is_some() { &self.memory } else { &SERVER_MEMORY }
    }

    pub(crate) fn lineage(&self) -> impl Iterator<Item = &Ledger> {
        iter::successors(Some(self), |ledger| ledger.parent())
    }
}

impl fmt::Debug for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Ledger").field(&self.totals()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Unlike the integration tests, this binary keeps the system's allocator.
    #[test]
    fn without_the_counting_allocator_only_memory_is_missing() {
        let ledger = Ledger::child_of(Ledger::server());
        let running = crate::attach(&ledger);
        std::hint::black_box(vec![1u8; 1 << 20]);
        let totals = running.finish();
        assert!(totals.cpu_ns > 0);
        assert_eq!(totals, Totals { cpu_ns: totals.cpu_ns, ..Totals::default() });
    }
}

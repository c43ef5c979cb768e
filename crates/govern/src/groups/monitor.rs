//! The governor's two threads. One visits running statements, and the other waits for the disk.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread;
use std::time::{Duration, Instant};

use reckon_error::{Result, internal};
use reckon_meter::{NextRound, Worker, process_cpu_ns};

use super::Governor;
use super::stored::now_ms;
use super::supervisor::ConnectionSupervisor;

/// The threads' row of Top SQL.
const ACCOUNT: &str = "resource-groups";

/// While some group has limits. It bounds how late a blocked statement is caught.
const VISIT_EVERY: Duration = Duration::from_millis(20);
const SAVE_EVERY: Duration = Duration::from_secs(1);
const SAVES_PER_DAILY_TOTAL: u64 = 60;

const MEASURE_CPU_EVERY: Duration = Duration::from_millis(100);
/// The share of the cores below which the server has idle CPU.
const BUSY_SHARE: f64 = 0.8;
/// Burstable groups may fill the cores while all other work takes less than this share.
const QUIET_SHARE: f64 = 0.1;

pub(super) struct Monitor {
    visitor: Worker,
    saver: Worker,
    has_idle_cpu: AtomicBool,
    burstable_cpu_ns: AtomicU64,
}

/// The process's CPU clock at one moment.
struct CpuReading {
    at: Instant,
    cpu_ns: u64,
}

impl CpuReading {
    fn now() -> Self {
        Self { at: Instant::now(), cpu_ns: process_cpu_ns() }
    }
}

impl Monitor {
    pub(super) fn new() -> Self {
        Self {
            visitor: Worker::new("governor", ACCOUNT),
            saver: Worker::new("governor-save", ACCOUNT),
            has_idle_cpu: true.into(),
            burstable_cpu_ns: 0.into(),
        }
    }

    /// A group has changed.
    pub(super) fn wake(&self) {
        self.visitor.wake();
    }

    pub(super) fn stop(&self) {
        self.visitor.stop();
        self.saver.stop();
    }

    pub(super) fn has_idle_cpu(&self) -> bool {
        self.has_idle_cpu.load(Relaxed)
    }

    pub(super) fn note_burstable_cpu(&self, cpu_ns: u64) {
        self.burstable_cpu_ns.fetch_add(cpu_ns, Relaxed);
    }

    /// Returns whether it was time to measure again.
    fn measure_cpu(&self, last: &mut CpuReading, cores: usize) -> bool {
        let is_due = last.at.elapsed() >= MEASURE_CPU_EVERY;
        if is_due {
            let before = std::mem::replace(last, CpuReading::now());
            let capacity_ns = (last.at - before.at).as_nanos() as f64 * cores as f64;
            let all = last.cpu_ns.saturating_sub(before.cpu_ns) as f64 / capacity_ns;
            let others = all - self.burstable_cpu_ns.swap(0, Relaxed) as f64 / capacity_ns;
            self.has_idle_cpu.store(all < BUSY_SHARE || others < QUIET_SHARE, Relaxed);
        }
        is_due
    }
}

impl Governor {
    pub(super) fn start_threads(self: &Arc<Self>) -> Result<()> {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let mut reading = CpuReading::now();
        let visit = move |governor: &Arc<Self>| {
            if governor.monitor.measure_cpu(&mut reading, cores) {
                governor.broadcast_spending();
            }
            if governor.visit_connections() {
                NextRound::After(VISIT_EVERY)
            } else {
                NextRound::WhenWoken
            }
        };
        let mut saves = 0;
        let save = move |governor: &Arc<Self>| {
            saves += 1;
            governor.tidy(saves % SAVES_PER_DAILY_TOTAL == 0);
            NextRound::After(SAVE_EVERY)
        };
        self.monitor.visitor.start_on(self, NextRound::Now, visit).map_err(internal)?;
        self.monitor.saver.start_on(self, NextRound::After(SAVE_EVERY), save).map_err(internal)
    }

    /// Returns whether there is a need to come again.
    fn visit_connections(&self) -> bool {
        let supervised = self.supervisors().iter().filter(|supervisor| supervisor.visit()).count();
        supervised > 0 || self.groups.read().values().any(|it| it.definition.load().restrains())
    }

    fn tidy(&self, with_daily_totals: bool) {
        if with_daily_totals {
            self.update_daily_totals();
        }
        let watched = self.groups().into_iter().filter(|group| !group.watches.is_empty());
        watched.for_each(|group| self.prune_watches(&group));
        self.history.lock().change(|history| history.forget_old(now_ms(), &self.stored));
        self.save_or_warn();
    }

    pub(super) fn save_or_warn(&self) {
        if let Err(error) = self.stored.save() {
            tracing::warn!(%error, "watches and records of resource groups are not saved yet");
        }
    }
}

impl ConnectionSupervisor {
    /// Returns whether it runs a statement that needs supervision.
    fn visit(self: &Arc<Self>) -> bool {
        let mut state = self.state.lock();
        let Some((run, _)) = state.limited() else { return false };
        if !run.ledger.is_supervised() {
            // It ran while its group had no limits, so it owes nothing.
            run.waive_usage_so_far();
        }
        let ledger = run.ledger.clone();
        if !self.supervise_if_needed(&mut state) {
            return false;
        }
        self.apply_rules(&mut state, &ledger.totals_with_running_jobs());
        if state.report_memory().is_some_and(|it| it.used_bytes > it.limit_bytes) {
            let group = state.group.clone();
            drop(state);
            self.governor.make_room(&group, &ledger, 0);
        }
        true
    }
}

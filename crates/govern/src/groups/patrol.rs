//! The governor's two threads. One visits running statements, and the other waits for the disk.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use reckon_error::Result;
use reckon_meter::{MemoryScope, process_cpu_ns};

use super::Governor;
use super::seat::Seat;
use super::stored::now_ms;

/// While some group has limits. It bounds how late a blocked statement is caught.
const PATROL_EVERY: Duration = Duration::from_millis(20);
const SAVE_EVERY: Duration = Duration::from_secs(1);
const SAVES_PER_DAILY_TOTAL: u64 = 60;

const MEASURE_CPU_EVERY: Duration = Duration::from_millis(100);
/// The share of the cores below which the server has idle CPU.
const BUSY_SHARE: f64 = 0.8;
/// Burstable groups may fill the cores while all other work takes less than this share.
const QUIET_SHARE: f64 = 0.1;

pub(super) struct Patrol {
    /// Dropping it ends the thread.
    alarm: SyncSender<()>,
    has_idle_cpu: AtomicBool,
    burstable_cpu_ns: AtomicU64,
}

impl Patrol {
    pub(super) fn new() -> (Self, Receiver<()>) {
        let (alarm, alarms) = sync_channel(1);
        (Self { alarm, has_idle_cpu: true.into(), burstable_cpu_ns: 0.into() }, alarms)
    }

    /// A group has changed.
    pub(super) fn alarm(&self) {
        let _ = self.alarm.try_send(());
    }

    pub(super) fn has_idle_cpu(&self) -> bool {
        self.has_idle_cpu.load(Relaxed)
    }

    pub(super) fn note_burstable_cpu(&self, cpu_ns: u64) {
        self.burstable_cpu_ns.fetch_add(cpu_ns, Relaxed);
    }

    /// `last` is the time and the process's CPU clock when it was last measured. Returns whether it
    /// was time to measure again.
    fn measure_cpu(&self, last: &mut (Instant, u64), cores: usize) -> bool {
        let is_due = last.0.elapsed() >= MEASURE_CPU_EVERY;
        if is_due {
            let (then, cpu_then_ns) = std::mem::replace(last, (Instant::now(), process_cpu_ns()));
            let capacity_ns = (last.0 - then).as_nanos() as f64 * cores as f64;
            let all = last.1.saturating_sub(cpu_then_ns) as f64 / capacity_ns;
            let others = all - self.burstable_cpu_ns.swap(0, Relaxed) as f64 / capacity_ns;
            self.has_idle_cpu.store(all < BUSY_SHARE || others < QUIET_SHARE, Relaxed);
        }
        is_due
    }
}

impl Governor {
    pub(super) fn start_threads(self: &Arc<Self>, alarms: Receiver<()>) -> Result<()> {
        let (patrolling, saving) = (Arc::downgrade(self), Arc::downgrade(self));
        let cores = thread::available_parallelism().map_or(1, usize::from);
        spawn(move || {
            let (mut pause, mut measured) = (Duration::ZERO, (Instant::now(), process_cpu_ns()));
            while alarms.recv_timeout(pause) != Err(RecvTimeoutError::Disconnected)
                && let Some(governor) = patrolling.upgrade()
            {
                if governor.patrol.measure_cpu(&mut measured, cores) {
                    governor.tell_spending();
                }
                pause = if governor.visit_seats() { PATROL_EVERY } else { Duration::MAX };
            }
        })?;
        spawn(move || {
            for round in 1.. {
                thread::sleep(SAVE_EVERY);
                let Some(governor) = saving.upgrade() else { return };
                governor.tidy(round % SAVES_PER_DAILY_TOTAL == 0);
            }
        })
    }

    /// Returns whether there is a need to come again.
    fn visit_seats(&self) -> bool {
        let supervised = self.seats().iter().filter(|seat| seat.visit()).count();
        supervised > 0 || self.groups.read().values().any(|it| it.definition.load().restrains())
    }

    fn tidy(&self, with_daily_totals: bool) {
        if with_daily_totals {
            self.date_usage();
        }
        let watched = self.groups().into_iter().filter(|group| !group.watches.is_empty());
        watched.for_each(|group| self.prune_watches(&group));
        self.history.lock().forget_old(now_ms(), &self.stored);
        self.save_or_warn();
    }

    pub(super) fn save_or_warn(&self) {
        let _server = MemoryScope::server();
        if let Err(error) = self.stored.save() {
            tracing::warn!(%error, "watches and records of resource groups are not saved yet");
        }
    }
}

impl Seat {
    /// Returns whether it runs a statement that needs supervision.
    fn visit(self: &Arc<Self>) -> bool {
        let mut state = self.state.lock();
        let Some((run, _)) = state.limited() else { return false };
        if !run.ledger.is_supervised() {
            // It ran while its group had no limits, so it owes nothing.
            run.pardon();
        }
        let ledger = run.ledger.clone();
        if !self.oversee(&mut state) {
            return false;
        }
        self.apply_rules(&mut state, &ledger.totals_with_running_jobs());
        if state.report_memory().is_some_and(|it| it.used_bytes > it.limit_bytes) {
            let group = state.group.clone();
            drop(state);
            self.governor.relieve(&group, &ledger, 0);
        }
        true
    }
}

/// Top SQL knows the threads by this name.
fn spawn(run: impl FnOnce() + Send + 'static) -> Result<()> {
    let thread = thread::Builder::new().name("governor".into()).spawn(run);
    thread.map(drop).map_err(reckon_error::internal)
}

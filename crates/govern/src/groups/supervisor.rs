//! Holds a connection's running statement to its group's rate, priority and memory.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reckon_error::Error;
use reckon_insight::ConnectionHandle;
use reckon_meter::{Interrupt, Ledger, Priority, SharedMemory, Supervisor, Totals, in_job};

use super::bucket::Ticket;
use super::group::{Group, GroupUsage};
use super::{Governor, errors};
use crate::MemorySize;

const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// A shorter one costs more than it evens out. The debt stays.
const SHORTEST_WAIT: Duration = Duration::from_micros(200);
/// How soon a waiting statement notices a new rate, a new group or idle CPU.
const WAIT_STEP: Duration = Duration::from_millis(20);
/// Up to this much CPU a statement waits only before it begins, when it has locked no row.
const SHORT_STATEMENT_NS: u64 = 1_000_000;

/// How much of its group's limits a statement is under. Every statement is charged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Oversight {
    /// For what frees locks or lifts limits, and so must get through.
    None,
    /// The rate, the priority and the memory limit.
    Limits,
    /// The same at low priority, for the server's own statements.
    Background,
    /// The limits, the runaway rules and the watches.
    Rules,
}

pub(super) struct ConnectionSupervisor {
    pub(super) governor: Arc<Governor>,
    pub(super) connection: ConnectionHandle,
    pub(super) state: Mutex<ConnectionState>,
}

pub(super) struct ConnectionState {
    pub(super) group: Arc<Group>,
    /// What ended statements have used, and the group has not been told.
    pub(super) unbooked: GroupUsage,
    pub(super) run: Option<GovernedStatement>,
}

/// A running statement.
pub(super) struct GovernedStatement {
    pub(super) ledger: Arc<Ledger>,
    pub(super) started: Instant,
    /// `None` until it is admitted.
    pub(super) oversight: Option<Oversight>,
    /// What no bucket is to be charged again.
    charged_units: f64,
    charged_cpu_ns: u64,
    ticket: Ticket,
    wait_ns: u64,
    /// Its part of [`Group::memory_bytes`].
    pub(super) reported_bytes: u64,
    /// It has had the action of its group's rules.
    pub(super) is_marked: bool,
    pub(super) is_cooled: bool,
    /// Others are waiting for it, so it runs up a debt instead of waiting for its units.
    pub(super) is_hurried: bool,
    pub(super) has_new_watch: bool,
    /// Why its group stopped it.
    pub(super) stop_reason: Option<Error>,
}

impl GovernedStatement {
    pub(super) fn new(ledger: Arc<Ledger>) -> Self {
        Self {
            ledger,
            started: Instant::now(),
            oversight: None,
            charged_units: 0.0,
            charged_cpu_ns: 0,
            ticket: Ticket::default(),
            wait_ns: 0,
            reported_bytes: 0,
            is_marked: false,
            is_cooled: false,
            is_hurried: false,
            has_new_watch: false,
            stop_reason: None,
        }
    }

    pub(super) fn usage(&self, totals: &Totals) -> GroupUsage {
        let request_units = totals.request_units();
        let cpu_ns = totals.cpu_ns;
        GroupUsage { request_units, cpu_ns, wait_ns: self.wait_ns, statements: 0 }
    }

    /// What it has used so far is not charged to any bucket that has not had it yet.
    pub(super) fn waive_usage_so_far(&mut self) {
        let totals = self.ledger.totals();
        self.charged_units = totals.request_units();
        self.charged_cpu_ns = totals.cpu_ns;
        self.ticket = Ticket::default();
    }

    /// One that is on its way out keeps its first reason.
    pub(super) fn stop(&mut self, reason: Error) {
        if self.ledger.cancelled().is_none() {
            self.stop_reason = Some(reason);
            self.ledger.cancel(Interrupt::Killed);
        }
    }
}

impl ConnectionState {
    pub(super) fn flush_usage(&mut self) {
        if self.unbooked.request_units > 0.0 {
            *self.group.usage.lock() += std::mem::take(&mut self.unbooked);
        }
    }

    /// The running statement with its group, if it is under the group's limits.
    pub(super) fn limited(&mut self) -> Option<(&mut GovernedStatement, &Arc<Group>)> {
        let is_limited =
            |run: &&mut GovernedStatement| run.oversight.is_some_and(|it| it != Oversight::None);
        Some((self.run.as_mut().filter(is_limited)?, &self.group))
    }

    /// Brings the group's memory up to date. `None` if there is no limit on it.
    pub(super) fn report_memory(&mut self) -> Option<SharedMemory> {
        let (run, group) = self.limited()?;
        let limit_bytes = group.definition.load().memory_limit_bytes?;
        group.report_memory(&mut run.reported_bytes, run.ledger.used_bytes());
        Some(SharedMemory { used_bytes: group.memory_bytes.load(Relaxed), limit_bytes })
    }
}

impl ConnectionSupervisor {
    /// The running statement moves too, and will count as the new group's from its start.
    pub(super) fn move_to(&self, state: &mut ConnectionState, group: Arc<Group>) {
        if Arc::ptr_eq(&state.group, &group) {
            return;
        }
        state.flush_usage();
        if let Some(run) = &mut state.run {
            state.group.report_memory(&mut run.reported_bytes, 0);
            run.ticket = Ticket::default();
        }
        self.connection.set_group(&group.name);
        state.group = group;
    }

    /// Sets the statement's priority, and supervises it if there is a need. Returns whether there is.
    pub(super) fn supervise_if_needed(self: &Arc<Self>, state: &mut ConnectionState) -> bool {
        let Some((run, group)) = state.limited() else { return false };
        set_priority(run, group);
        let is_needed = group.needs_supervision() || run.ledger.priority() == Priority::Low;
        if is_needed && !run.ledger.is_supervised() {
            run.ledger.supervise(self.clone());
        }
        is_needed
    }

    /// Charges the group's bucket with the part of `totals` that is new, and takes a ticket.
    pub(super) fn charge(&self, state: &mut ConnectionState, totals: &Totals) {
        let Some(run) = &mut state.run else { return };
        let definition = state.group.definition.load();
        let new_units = (totals.request_units() - run.charged_units).max(0.0);
        let new_cpu_ns = totals.cpu_ns.saturating_sub(run.charged_cpu_ns);
        run.charged_units = run.charged_units.max(totals.request_units());
        run.charged_cpu_ns += new_cpu_ns;
        if definition.ru_per_sec.is_some() {
            run.ticket = state.group.bucket.lock().charge(new_units, Instant::now());
            if definition.burstable {
                self.governor.monitor.note_burstable_cpu(new_cpu_ns);
            }
        }
    }

    /// Waits until the statement's ticket is covered, or it is cancelled. It holds no lock meanwhile.
    pub(super) fn pace(&self, ledger: &Ledger) {
        let mut waited = Duration::ZERO;
        while let Some(wait) = self.next_wait(waited) {
            let started = Instant::now();
            let _ = ledger.sleep(wait);
            let slept = started.elapsed();
            waited += slept;
            if let Some(run) = &mut self.state.lock().run {
                run.wait_ns += slept.as_nanos() as u64;
            }
        }
    }

    fn next_wait(&self, waited: Duration) -> Option<Duration> {
        let mut state = self.state.lock();
        let (run, group) = state.limited().filter(|(run, _)| run.ledger.cancelled().is_none())?;
        let definition = group.definition.load();
        if definition.ru_per_sec.is_none() || run.is_hurried {
            run.ledger.set_paced(false);
            return None;
        }
        let mut bucket = group.bucket.lock();
        if definition.burstable && self.governor.monitor.has_idle_cpu() {
            bucket.forgive_debt();
            run.ledger.set_paced(false);
        }
        let left = bucket.time_until(run.ticket, Instant::now());
        drop(bucket);
        if left < SHORTEST_WAIT {
            return None;
        }
        // Idle CPU may end a burstable group's wait at any time.
        if waited + if definition.burstable { Duration::ZERO } else { left } > LONGEST_WAIT {
            run.stop(errors::throttled(&group.name, LONGEST_WAIT.as_secs()));
            return None;
        }
        run.ledger.set_paced(true);
        Some(left.min(WAIT_STEP))
    }
}

pub(super) fn set_priority(run: &GovernedStatement, group: &Group) {
    let is_low = run.is_cooled || run.oversight == Some(Oversight::Background);
    run.ledger.set_priority(if is_low { Priority::Low } else { group.definition.load().priority });
}

impl Supervisor for ConnectionSupervisor {
    fn review(&self, ledger: &Ledger, wanted_bytes: u64) {
        let mut totals = ledger.totals();
        totals.mem_peak_bytes =
            totals.mem_peak_bytes.max(totals.mem_bytes.saturating_add(wanted_bytes));
        let mut state = self.state.lock();
        if !state.limited().is_some_and(|(run, _)| std::ptr::eq(&*run.ledger, ledger)) {
            return;
        }
        self.charge(&mut state, &totals);
        self.apply_rules(&mut state, &totals);
        let memory = state.report_memory();
        let is_over =
            |it: SharedMemory| it.used_bytes.saturating_add(wanted_bytes) > it.limit_bytes;
        let full_group = memory.is_some_and(is_over).then(|| state.group.clone());
        drop(state);
        if let Some(group) = full_group {
            self.governor.make_room(&group, ledger, wanted_bytes);
        }
        if in_job() {
            return;
        }
        if totals.cpu_ns > SHORT_STATEMENT_NS {
            self.pace(ledger);
        }
        // One that is paced sleeps instead. Staying runnable would only lengthen the queue for a core.
        if ledger.priority() == Priority::Low && !ledger.is_paced() {
            thread::yield_now();
        }
    }

    fn shared_memory(&self, _: &Ledger) -> Option<SharedMemory> {
        self.state.lock().report_memory()
    }
}

impl Governor {
    /// Cancels a group's largest statement, unless those already cancelled will make the room.
    pub(super) fn make_room(&self, group: &Arc<Group>, asking: &Ledger, wanted_bytes: u64) {
        let _alone = group.making_room.lock();
        let Some(limit_bytes) = group.definition.load().memory_limit_bytes else { return };
        let holder = |supervisor: Arc<ConnectionSupervisor>| {
            let mut state = supervisor.state.lock();
            let (run, its_group) = state.limited()?;
            let counts = Arc::ptr_eq(its_group, group) && run.ledger.cancelled().is_none();
            let ledger = counts.then(|| run.ledger.clone())?;
            let wanted = if std::ptr::eq(&*ledger, asking) { wanted_bytes } else { 0 };
            Some((ledger.used_bytes().saturating_add(wanted), ledger, supervisor.clone()))
        };
        let holders: Vec<_> = self.supervisors().into_iter().filter_map(holder).collect();
        let bytes = holders.iter().fold(0, |sum: u64, (bytes, ..)| sum.saturating_add(*bytes));
        if bytes > limit_bytes
            && let Some((_, ledger, supervisor)) = holders.iter().max_by_key(|(bytes, ..)| *bytes)
            && let Some((run, _)) = supervisor.state.lock().limited()
            && Arc::ptr_eq(&run.ledger, ledger)
        {
            run.stop(errors::over_group_memory(&group.name, MemorySize::Bytes(limit_bytes), bytes));
        }
    }
}

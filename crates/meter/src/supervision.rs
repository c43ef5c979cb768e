//! Someone who watches over a ledger's work from inside its checks, to slow it or to stop it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};
use std::sync::{Arc, OnceLock};

use crate::cancel::now_ns;
use crate::quota::is_roomy;
use crate::{Interrupt, Ledger, in_job};

/// A review reads the thread's CPU clock, which takes about a hundredth of this.
const REVIEW_EVERY_NS: u64 = 100_000;
/// An allocation this large is reviewed before it is made.
const LARGE_BYTES: u64 = 256 << 10;

/// See [`Ledger::supervise`].
pub trait Supervisor: Send + Sync {
    /// Looks at work that is about to allocate `wanted_bytes`. It may cancel the ledger, and may
    /// wait unless it is [`in_job`].
    fn review(&self, ledger: &Ledger, wanted_bytes: u64);

    /// The limit that the ledger's memory shares with other ledgers', if there is one.
    fn shared_memory(&self, ledger: &Ledger) -> Option<SharedMemory>;
}

/// Memory that several ledgers hold under one limit.
#[derive(Clone, Copy, Debug)]
pub struct SharedMemory {
    /// By all of them.
    pub used_bytes: u64,
    /// For all of them.
    pub limit_bytes: u64,
}

/// Who runs first when there is not enough CPU for all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Priority {
    /// Goes last, and in short steps.
    Low,
    /// That of a new ledger.
    #[default]
    Medium,
    /// Goes first.
    High,
}

impl Priority {
    /// From the lowest to the highest.
    pub const ALL: [Priority; 3] = [Priority::Low, Priority::Medium, Priority::High];
}

pub(crate) struct Supervision {
    supervisor: OnceLock<Arc<dyn Supervisor>>,
    review_due_ns: AtomicU64,
    priority: AtomicU8,
    is_paced: AtomicBool,
}

impl Supervision {
    pub(crate) const fn none() -> Supervision {
        Supervision {
            supervisor: OnceLock::new(),
            review_due_ns: AtomicU64::new(0),
            priority: AtomicU8::new(Priority::Medium as u8),
            is_paced: AtomicBool::new(false),
        }
    }

    pub(crate) fn review_at_next_check(&self) {
        self.review_due_ns.store(0, Relaxed);
    }
}

impl Ledger {
    /// Has [`check`](Self::check) call `supervisor`: every 100 µs, after each charge, and before a
    /// large allocation. A [`Job`](crate::Job) calls it only for the last. The first one stays.
    pub fn supervise(&self, supervisor: Arc<dyn Supervisor>) {
        self.supervision().review_due_ns.store(now_ns() + REVIEW_EVERY_NS, Relaxed);
        let _ = self.supervision().supervisor.set(supervisor);
    }

    /// Whether it has a supervisor.
    pub fn is_supervised(&self) -> bool {
        self.supervision().supervisor.get().is_some()
    }

    /// For whoever queues this ledger's work.
    pub fn priority(&self) -> Priority {
        Priority::ALL[usize::from(self.supervision().priority.load(Relaxed))]
    }

    /// Holds for work that is queued from now on.
    pub fn set_priority(&self, priority: Priority) {
        self.supervision().priority.store(priority as u8, Relaxed);
    }

    /// Whether the work is being held to a rate. It then gains nothing from more threads, and
    /// should take short steps between its checks.
    pub fn is_paced(&self) -> bool {
        self.supervision().is_paced.load(Relaxed)
    }

    /// For the supervisor.
    pub fn set_paced(&self, is_paced: bool) {
        self.supervision().is_paced.store(is_paced, Relaxed);
    }

    #[inline]
    pub(crate) fn heed_supervisor(&self, wanted_bytes: u64) -> Result<(), Interrupt> {
        match self.supervision().supervisor.get() {
            None => Ok(()),
            Some(supervisor) => self.outermost().review_if_due(&**supervisor, wanted_bytes),
        }
    }

    fn review_if_due(&self, supervisor: &dyn Supervisor, bytes: u64) -> Result<(), Interrupt> {
        let due_ns = &self.supervision().review_due_ns;
        // Jobs must not use up the reviews of the thread that can wait.
        let is_due = !in_job() && now_ns() >= due_ns.load(Relaxed);
        if is_due || bytes >= LARGE_BYTES {
            supervisor.review(self, bytes);
        }
        if is_due {
            due_ns.store(now_ns() + REVIEW_EVERY_NS, Relaxed);
        }
        self.cancellation().check()
    }

    pub(crate) fn has_shared_room(&self, bytes: u64) -> bool {
        let shared =
            self.supervision().supervisor.get().and_then(|it| it.shared_memory(self.outermost()));
        shared.is_none_or(|it| is_roomy(it.used_bytes.saturating_add(bytes), it.limit_bytes))
    }
}

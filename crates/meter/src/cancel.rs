//! Cancellation, deadlines, and a sleep that heeds both.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU64};
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Why work has to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interrupt {
    /// Someone asked for it.
    Killed,
    /// The deadline passed.
    TimedOut,
    /// It passed its own quota of memory.
    OverQuota,
    /// The server ran out of memory, and chose it.
    OverServerQuota,
}

impl Interrupt {
    const ALL: [Interrupt; 4] =
        [Interrupt::Killed, Interrupt::TimedOut, Interrupt::OverQuota, Interrupt::OverServerQuota];

    fn state(self) -> u8 {
        STOPPED + self as u8
    }
}

impl std::fmt::Display for Interrupt {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Interrupt::Killed => "killed",
            Interrupt::TimedOut => "timed out",
            Interrupt::OverQuota => "over its memory quota",
            Interrupt::OverServerQuota => "over the server's memory quota",
        })
    }
}

impl std::error::Error for Interrupt {}

const RUNNING: u8 = 0;
const RUNNING_TO_DEADLINE: u8 = 1;
/// There is a state from here on for each [`Interrupt`].
const STOPPED: u8 = 2;

/// An `Instant` does not fit an atomic; its distance from this one does.
static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

pub(crate) fn now_ns() -> u64 {
    EPOCH.elapsed().as_nanos() as u64
}

#[derive(Default)]
pub(crate) struct Cancellation {
    state: AtomicU8,
    deadline_ns: AtomicU64,
    sleepers: Mutex<u32>,
    changed: Condvar,
}

impl Cancellation {
    #[inline]
    pub(crate) fn check(&self) -> Result<(), Interrupt> {
        match self.state.load(Relaxed) {
            RUNNING => Ok(()),
            _ => self.check_closely(),
        }
    }

    fn check_closely(&self) -> Result<(), Interrupt> {
        // Sleepers need no waking for this: each of them watches the deadline itself.
        if self.deadline().is_some_and(|deadline| Instant::now() >= deadline) {
            self.advance_to(Interrupt::TimedOut.state());
        }
        self.reason().map_or(Ok(()), Err)
    }

    pub(crate) fn reason(&self) -> Option<Interrupt> {
        let reason = self.state.load(Relaxed).checked_sub(STOPPED)?;
        Some(Interrupt::ALL[usize::from(reason)])
    }

    pub(crate) fn cancel(&self, reason: Interrupt) {
        self.advance_to(reason.state());
        self.wake_sleepers();
    }

    pub(crate) fn set_deadline(&self, deadline: Instant) {
        let since_epoch = deadline.saturating_duration_since(*EPOCH);
        self.deadline_ns.store(since_epoch.as_nanos().try_into().unwrap_or(u64::MAX), Relaxed);
        self.advance_to(RUNNING_TO_DEADLINE);
        self.wake_sleepers();
    }

    fn deadline(&self) -> Option<Instant> {
        (self.state.load(Acquire) == RUNNING_TO_DEADLINE)
            .then(|| *EPOCH + Duration::from_nanos(self.deadline_ns.load(Relaxed)))
    }

    pub(crate) fn sleep(&self, duration: Duration) -> Result<(), Interrupt> {
        let start = Instant::now();
        let mut sleepers = self.sleepers();
        loop {
            // Read first: another thread that notices the timeout makes the deadline disappear.
            let deadline = self.deadline();
            self.check()?;
            let mut wait = duration.saturating_sub(start.elapsed());
            if wait.is_zero() {
                return Ok(());
            }
            if let Some(deadline) = deadline {
                wait = wait.min(deadline.saturating_duration_since(Instant::now()));
            }
            *sleepers += 1;
            (sleepers, _) =
                self.changed.wait_timeout(sleepers, wait).unwrap_or_else(PoisonError::into_inner);
            *sleepers -= 1;
        }
    }

    /// Does nothing once there is a reason to stop: the first one stands.
    fn advance_to(&self, next: u8) {
        self.state.update(Release, Relaxed, |state| if state < STOPPED { next } else { state });
    }

    fn wake_sleepers(&self) {
        // Notifying is a system call even when nobody waits.
        if *self.sleepers() > 0 {
            self.changed.notify_all();
        }
    }

    fn sleepers(&self) -> MutexGuard<'_, u32> {
        self.sleepers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

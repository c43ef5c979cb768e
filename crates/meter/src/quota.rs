//! Limits on memory: a ledger's own quota, and the server's.
//!
//! The allocator cannot refuse, so a limit is noticed at the next [`Ledger::check`]. Work that is
//! about to allocate a lot asks first, with [`Ledger::reserve`] or [`Ledger::has_room`].

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};
use std::time::Duration;

use crate::{Interrupt, Ledger, scope};

/// The share of a limit up to which there is room. The rest is for what nobody asked for first.
const ROOMY_PERCENT: u64 = 80;
const MAX_WAIT_MS: u32 = 500;

pub(crate) fn is_roomy(bytes: u64, limit_bytes: u64) -> bool {
    bytes <= limit_bytes / 100 * ROOMY_PERCENT
}

static UNWRITTEN_BYTES: AtomicU64 = AtomicU64::new(0);

/// Memory that is counted but not resident, because its threads wait for room before they fill it.
pub fn unwritten_bytes() -> u64 {
    UNWRITTEN_BYTES.load(Relaxed)
}

type Arbiter = Arc<dyn Fn(&Ledger, u64) + Send + Sync>;

static ARBITER: RwLock<Option<Arbiter>> = RwLock::new(None);

/// Sets what is called, with a ledger and the bytes that it wants, when they do not fit in the
/// server's quota. It may cancel any ledger, and may wait unless it is [`in_job`](crate::in_job).
pub fn set_arbiter(arbiter: impl Fn(&Ledger, u64) + Send + Sync + 'static) {
    *ARBITER.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(arbiter));
}

/// A part of the work, and the most memory that it has held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Holder {
    /// What to call it in a message.
    pub name: &'static str,
    /// Its peak.
    pub bytes: u64,
}

pub(crate) struct Quota {
    bytes: AtomicU64,
    cancels: AtomicBool,
    /// Memory that counts against the quota, but is on another ledger.
    held_elsewhere_bytes: AtomicU64,
    /// The part of that which this work took.
    pub(crate) taken_elsewhere_bytes: AtomicU64,
    /// The part of that which stays when this work has ended.
    inherited_bytes: AtomicU64,
    /// What was in use and asked for when the quota was passed.
    refused_bytes: AtomicU64,
    largest_holder: Mutex<Option<Holder>>,
}

impl Quota {
    pub(crate) const fn unlimited() -> Quota {
        Quota {
            bytes: AtomicU64::new(u64::MAX),
            cancels: AtomicBool::new(false),
            held_elsewhere_bytes: AtomicU64::new(0),
            taken_elsewhere_bytes: AtomicU64::new(0),
            inherited_bytes: AtomicU64::new(0),
            refused_bytes: AtomicU64::new(0),
            largest_holder: Mutex::new(None),
        }
    }

    fn largest_holder(&self) -> MutexGuard<'_, Option<Holder>> {
        self.largest_holder.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Ledger {
    /// Limits this ledger's memory. Unless it `cancels`, only [`has_room`](Self::has_room) heeds it.
    /// Passing the server's quota calls the [arbiter](set_arbiter) instead.
    pub fn set_quota(&self, bytes: u64, cancels: bool) {
        self.quota().bytes.store(bytes, Relaxed);
        self.quota().cancels.store(cancels, Relaxed);
    }

    /// Whether passing the quota cancels the work.
    pub fn quota_cancels(&self) -> bool {
        self.quota().cancels.load(Relaxed)
    }

    /// `u64::MAX` until it is set.
    pub fn quota_bytes(&self) -> u64 {
        self.quota().bytes.load(Relaxed)
    }

    /// Counts memory that is on another ledger against this one's quota.
    pub fn add_held_elsewhere(&self, bytes: u64) {
        self.quota().held_elsewhere_bytes.fetch_add(bytes, Relaxed);
    }

    /// The same for memory that this work has taken and keeps to its end. It counts in the peak too.
    pub fn add_taken_elsewhere(&self, bytes: u64) {
        self.add_held_elsewhere(bytes);
        self.quota().taken_elsewhere_bytes.fetch_add(bytes, Relaxed);
    }

    /// The same for memory that was there before this work, and that cancelling it would not free.
    /// Replaces what an earlier call gave.
    pub fn set_inherited(&self, bytes: u64) {
        let before = self.quota().inherited_bytes.swap(bytes, Relaxed);
        if before != bytes {
            self.add_held_elsewhere(bytes.wrapping_sub(before));
        }
    }

    /// [`used_bytes`](Self::used_bytes), without what is [inherited](Self::set_inherited).
    pub fn own_bytes(&self) -> u64 {
        self.used_bytes().saturating_sub(self.quota().inherited_bytes.load(Relaxed))
    }

    /// The memory that counts against the quota. It lags by under 64 KiB for each thread.
    #[inline]
    pub fn used_bytes(&self) -> u64 {
        self.outermost().memory().bytes() + self.quota().held_elsewhere_bytes.load(Relaxed)
    }

    /// [`check`](Self::check), for work that is about to allocate `bytes`.
    #[inline]
    pub fn reserve(&self, bytes: u64) -> Result<(), Interrupt> {
        self.cancellation().check()?;
        self.heed_supervisor(bytes)?;
        if self.overflows(bytes) || Ledger::server().overflows(bytes) {
            return self.outermost().refuse(bytes);
        }
        Ok(())
    }

    /// Whether `bytes` more would stay well within this ledger's quota and its ancestors'. Work that
    /// can move its memory to disk does so when there is no room.
    pub fn has_room(&self, bytes: u64) -> bool {
        scope::fold();
        let has_own_room =
            |it: &Ledger| is_roomy(it.used_bytes().saturating_add(bytes), it.quota_bytes());
        self.lineage().all(has_own_room) && self.has_shared_room(bytes)
    }

    /// What was in use and asked for when the quota was first passed, or zero.
    pub fn refused_bytes(&self) -> u64 {
        self.quota().refused_bytes.load(Relaxed)
    }

    /// Keeps the name of the part that has held the most, to explain a cancellation.
    pub fn note_holder(&self, name: &'static str, bytes: u64) {
        let mut largest = self.quota().largest_holder();
        if largest.is_none_or(|largest| bytes > largest.bytes) {
            *largest = Some(Holder { name, bytes });
        }
    }

    /// The greatest that was given to [`note_holder`](Self::note_holder).
    pub fn largest_holder(&self) -> Option<Holder> {
        *self.quota().largest_holder()
    }

    /// For a thread that has just got a large block, which is not resident until it is written.
    /// Otherwise many threads could pass their checks together, and then each fill one.
    ///
    /// It runs inside the allocator, under any locks. So it leaves the choice of a victim to
    /// others, and does not wait for long.
    pub(crate) fn wait_while_server_is_full(&self, block_bytes: u64) {
        let must_wait = || Ledger::server().overflows(0) && self.cancelled().is_none();
        if must_wait() && !crate::in_job() {
            UNWRITTEN_BYTES.fetch_add(block_bytes, Relaxed);
            let steps = (0..MAX_WAIT_MS).take_while(|_| must_wait());
            steps.for_each(|_| std::thread::sleep(Duration::from_millis(1)));
            UNWRITTEN_BYTES.fetch_sub(block_bytes, Relaxed);
        }
    }

    #[inline]
    fn overflows(&self, bytes: u64) -> bool {
        self.used_bytes().saturating_add(bytes) > self.quota_bytes()
    }

    #[cold]
    fn refuse(&self, bytes: u64) -> Result<(), Interrupt> {
        scope::fold();
        if self.parent().is_some() && self.overflows(bytes) {
            let wanted = self.used_bytes().saturating_add(bytes);
            let _ = self.quota().refused_bytes.compare_exchange(0, wanted, Relaxed, Relaxed);
            if self.quota().cancels.load(Relaxed) {
                self.cancel(Interrupt::OverQuota);
                return self.cancellation().check();
            }
        }
        if Ledger::server().overflows(bytes) {
            let arbiter = ARBITER.read().unwrap_or_else(PoisonError::into_inner).clone();
            arbiter.inspect(|arbiter| arbiter(self, bytes));
        }
        self.cancellation().check()
    }
}

//! The server's limit on memory.
//!
//! The limit is on resident memory, which is slow to read. So a thread reads it now and then, takes
//! off what the allocator does not count, and gives the rest to the server's ledger as its quota.
//! Near that quota operators spill. A statement that finds it passed comes here, has whoever holds
//! the most stopped, and waits until that one has let go.

mod history;
mod size;
mod tables;
mod victim;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::time::Duration;

use history::History;
use parking_lot::Mutex;
use reckon_error::Result;
use reckon_insight::{Consumer, Insight};
use reckon_meter::{
    Ledger, MemoryScope, NextRound, ServerOwned, Worker, resident_bytes, settle_free_memory,
};
use reckon_store::Store;
pub use size::MemorySize;
use victim::{Request, SMALL_STATEMENT_BYTES, Victim};

/// A connection that keeps more waits for room even in a small statement, or many connections could
/// add to their state faster than they can be closed.
const SMALL_STATE_BYTES: u64 = 64 << 10;
const WAIT_STEP: Duration = Duration::from_millis(1);
const LONGEST_WAIT_STEP: Duration = Duration::from_millis(200);
/// This part of the limit is kept free, for what statements take between two of their checks.
const HEADROOM_SHARE: u64 = 20;
const SHORTEST_WATCH_STEP: Duration = Duration::from_millis(2);
const LONGEST_WATCH_STEP: Duration = Duration::from_millis(100);
/// About twice the speed at which a core fills fresh pages.
const FILL_BYTES_PER_CORE_MS: u64 = 4 << 20;
const USUAL_OVER: Duration = Duration::from_secs(5);

pub struct MemoryGuard {
    insight: Arc<Insight>,
    store: Arc<dyn Store>,
    limit_bytes: AtomicU64,
    peak_resident_bytes: AtomicU64,
    /// A moving average.
    usual_uncounted_bytes: AtomicU64,
    spilled_statements: AtomicU64,
    cores: u64,
    is_nearly_full: AtomicBool,
    /// How many threads wait for room.
    waiting: AtomicU32,
    /// Only one is stopped at a time, since that may be enough.
    victim: Mutex<Option<Victim>>,
    history: Mutex<ServerOwned<History>>,
    worker: Worker,
}

impl MemoryGuard {
    /// A process has one allocator, so the guard that was started last is the one that acts.
    pub fn start(insight: Arc<Insight>, store: Arc<dyn Store>) -> Result<Arc<Self>> {
        let guard = Arc::new(Self {
            insight,
            store,
            limit_bytes: u64::MAX.into(),
            peak_resident_bytes: 0.into(),
            usual_uncounted_bytes: 0.into(),
            spilled_statements: 0.into(),
            cores: std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64),
            is_nearly_full: false.into(),
            waiting: 0.into(),
            victim: Mutex::default(),
            history: Mutex::default(),
            worker: Worker::new("memory", "housekeeper"),
        });
        let asked = Arc::downgrade(&guard);
        reckon_meter::set_arbiter(move |ledger, bytes| {
            asked.upgrade().inspect(|guard| guard.make_room(ledger, bytes));
        });
        let round = |guard: &Arc<Self>| NextRound::After(guard.watch());
        guard.worker.start_on(&guard, NextRound::Now, round).map_err(reckon_error::internal)?;
        Ok(guard)
    }

    pub fn set_limit(&self, limit: MemorySize) {
        self.limit_bytes.store(limit.bytes().unwrap_or(u64::MAX), Relaxed);
        self.measure();
    }

    /// `u64::MAX` if there is no limit.
    pub fn limit_bytes(&self) -> u64 {
        self.limit_bytes.load(Relaxed)
    }

    /// Records a statement that has passed its own quota, while it still runs.
    pub fn note_over_quota(&self, ledger: &Ledger) {
        let runs_it =
            |it: &Consumer| it.statement.as_deref().is_some_and(|own| std::ptr::eq(own, ledger));
        if let Some(consumer) = self.insight.consumers().into_iter().find(runs_it) {
            self.history.lock().change(|history| history.add_over_quota(&consumer, ledger));
        }
    }

    pub fn note_spilled(&self) {
        self.spilled_statements.fetch_add(1, Relaxed);
    }

    /// Sets the server's quota from the resident memory, and returns that.
    fn measure(&self) -> u64 {
        let resident = resident_bytes();
        let server = Ledger::server();
        self.peak_resident_bytes.fetch_max(resident, Relaxed);
        // Blocks that are still being filled hide some of it.
        let uncounted = uncounted_bytes(resident).max(self.usual_uncounted_bytes.load(Relaxed));
        let limit = self.limit_bytes();
        server.set_quota((limit - limit / HEADROOM_SHARE).saturating_sub(uncounted), false);
        resident
    }

    /// Returns how long to pause.
    fn watch(&self) -> Duration {
        let resident = self.measure();
        let used = resident.max(Ledger::server().used_bytes());
        let is_near = used >= self.limit_bytes() / 2;
        self.release_promptly_if_full(used);
        // It must look again before the room that is left can have been filled.
        let room_ms =
            self.limit_bytes().saturating_sub(used) / (FILL_BYTES_PER_CORE_MS * self.cores);
        let pause = Duration::from_millis(room_ms).clamp(SHORTEST_WATCH_STEP, LONGEST_WATCH_STEP);
        let steps = USUAL_OVER.div_duration_f64(pause) as u64;
        let usual = &self.usual_uncounted_bytes;
        usual.store(
            (usual.load(Relaxed) * (steps - 1) + uncounted_bytes(resident)) / steps,
            Relaxed,
        );
        if is_near {
            // An idle connection, or a statement that waits for a lock or its client, would not come by itself.
            self.relieve(None);
        }
        pause
    }

    /// Freed memory that stays resident is hidden from [`Self::measure`] by blocks that are counted
    /// and not yet filled. So near the limit there must be none.
    fn release_promptly_if_full(&self, used_bytes: u64) {
        let was_full = self.is_nearly_full.load(Relaxed);
        // The gap keeps it from switching back as soon as it has had its effect.
        let is_full = used_bytes >= self.limit_bytes() / 100 * if was_full { 50 } else { 70 };
        if is_full != was_full {
            self.is_nearly_full.store(is_full, Relaxed);
            reckon_meter::release_promptly(is_full);
            settle_free_memory();
        }
    }

    fn make_room(&self, ledger: &Ledger, bytes: u64) {
        let own_bytes = ledger.own_bytes();
        let kept_bytes = ledger.used_bytes().saturating_sub(own_bytes) + ledger.reserved_bytes();
        let may_hoard =
            kept_bytes >= SMALL_STATE_BYTES && victim::connections_keep_much(self.limit_bytes());
        if own_bytes.saturating_add(bytes) < SMALL_STATEMENT_BYTES && !may_hoard {
            return;
        }
        while self.relieve(Some(Request { ledger, bytes })) && !reckon_meter::in_job() {
            // However many wait, they look about once a step between them, and leave the CPU to the victim.
            let waiting = self.waiting.fetch_add(1, Relaxed) + 1;
            let slept = ledger.sleep(LONGEST_WAIT_STEP.min(WAIT_STEP * waiting));
            self.waiting.fetch_sub(1, Relaxed);
            if slept.is_err() {
                return;
            }
        }
    }

    /// Sees to it that a victim is on its way out if the request does not fit. Returns whether one is.
    fn relieve(&self, request: Option<Request>) -> bool {
        let server = Ledger::server();
        let bytes = request.map_or(0, |request| request.bytes);
        let fits = || server.used_bytes().saturating_add(bytes) <= server.quota_bytes();
        let _server = MemoryScope::server();
        if request.is_some() {
            // What a victim has freed no longer counts, but may still be resident.
            self.measure();
        }
        if fits() {
            return false;
        }
        let Some(mut victim) = self.victim.try_lock() else { return true };
        if victim.as_mut().is_some_and(|victim| victim.is_leaving(&self.insight)) {
            return true;
        }
        let limit_bytes = self.limit_bytes();
        if victim::choose(&self.insight, request, limit_bytes).is_none() {
            return false;
        }
        self.store.shrink_caches();
        // Memory that was freed stays resident until it is given back.
        settle_free_memory();
        let resident = self.measure();
        // That took a while, and the largest may be another by now.
        let chosen = victim::choose(&self.insight, request, limit_bytes).filter(|_| !fits());
        let Some((consumer, remedy)) = chosen else { return false };
        self.history.lock().change(|it| it.add_at_limit(&consumer, remedy, limit_bytes, resident));
        *victim = Some(Victim::stop(&consumer, remedy, &self.insight));
        true
    }
}

/// Code, stacks and fragmentation.
fn uncounted_bytes(resident: u64) -> u64 {
    (resident + reckon_meter::unwritten_bytes()).saturating_sub(Ledger::server().used_bytes())
}

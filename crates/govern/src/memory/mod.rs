//! The server's limit on memory.
//!
//! The limit is on resident memory, which is slow to read. So a thread reads it now and then, takes
//! off what the allocator does not count, and gives the rest to the server's ledger as its quota.
//! Near that quota operators spill. A statement that finds it passed comes here, has the largest
//! statement cancelled, and waits until that one has let go.

mod history;
mod size;
mod tables;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use history::History;
use parking_lot::Mutex;
use reckon_error::Result;
use reckon_insight::{Insight, RunningStatement};
use reckon_meter::{
    Interrupt, Ledger, MemoryScope, NextRound, ServerOwned, Worker, resident_bytes,
    settle_free_memory,
};
use reckon_store::Store;
pub use size::{MemorySize, parse_bytes};

/// A smaller statement never waits and is never chosen: the server must still answer when it is full.
const SMALL_STATEMENT_BYTES: u64 = 1 << 20;
/// How long a cancelled statement has to let go. One that is stuck on its client takes longer.
const PATIENCE: Duration = Duration::from_millis(500);
const WAIT_STEP: Duration = Duration::from_millis(1);
const WATCH_STEP_NEAR_LIMIT: Duration = Duration::from_millis(10);
const WATCH_STEP: Duration = Duration::from_millis(100);
const USUAL_OVER: Duration = Duration::from_secs(5);

pub struct MemoryGuard {
    insight: Arc<Insight>,
    store: Arc<dyn Store>,
    limit_bytes: AtomicU64,
    peak_resident_bytes: AtomicU64,
    /// A moving average.
    usual_uncounted_bytes: AtomicU64,
    spilled_statements: AtomicU64,
    /// The statement last cancelled, and when.
    victim: Mutex<Option<(Weak<Ledger>, Instant)>>,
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

    /// Records a statement that has passed its own quota, while it still runs.
    pub fn note_over_quota(&self, ledger: &Ledger) {
        let running = self.insight.running_statements();
        if let Some(statement) = running.iter().find(|it| std::ptr::eq(&*it.ledger, ledger)) {
            self.history.lock().change(|history| history.add_over_quota(statement));
        }
    }

    pub fn note_spilled(&self) {
        self.spilled_statements.fetch_add(1, Relaxed);
    }

    /// Sets the server's quota from the resident memory, and returns that.
    fn measure(&self) -> u64 {
        let (resident, server) = (resident_bytes(), Ledger::server());
        self.peak_resident_bytes.fetch_max(resident, Relaxed);
        // Blocks that are still being filled hide some of it.
        let uncounted = uncounted_bytes(resident).max(self.usual_uncounted_bytes.load(Relaxed));
        server.set_quota(self.limit_bytes.load(Relaxed).saturating_sub(uncounted), false);
        resident
    }

    /// Returns how long to pause.
    fn watch(&self) -> Duration {
        let resident = self.measure();
        let is_near =
            resident.max(Ledger::server().used_bytes()) >= self.limit_bytes.load(Relaxed) / 2;
        let pause = if is_near { WATCH_STEP_NEAR_LIMIT } else { WATCH_STEP };
        let (steps, usual) =
            (USUAL_OVER.div_duration_f64(pause) as u64, &self.usual_uncounted_bytes);
        usual.store(
            (usual.load(Relaxed) * (steps - 1) + uncounted_bytes(resident)) / steps,
            Relaxed,
        );
        if is_near {
            // A statement that waits, for a lock or its client, would not come by itself.
            self.relieve(None, 0);
        }
        pause
    }

    fn make_room(&self, ledger: &Ledger, bytes: u64) {
        if ledger.used_bytes().saturating_add(bytes) < SMALL_STATEMENT_BYTES {
            return;
        }
        while self.relieve(Some(ledger), bytes)
            && !reckon_meter::in_job()
            && ledger.cancelled().is_none()
        {
            thread::sleep(WAIT_STEP);
        }
    }

    /// Sees to it that a statement is on its way out if `bytes` do not fit. Returns whether one is.
    fn relieve(&self, asking: Option<&Ledger>, bytes: u64) -> bool {
        let server = Ledger::server();
        let fits = || server.used_bytes().saturating_add(bytes) <= server.quota_bytes();
        if fits() {
            return false;
        }
        let _server = MemoryScope::server();
        let Some(mut victim) = self.victim.try_lock() else { return true };
        if let Some((ledger, cancelled)) = &*victim
            && ledger.strong_count() > 0
            && cancelled.elapsed() < PATIENCE
        {
            return true;
        }
        let size = |statement: &RunningStatement| {
            let asks = asking.is_some_and(|ledger| std::ptr::eq(&*statement.ledger, ledger));
            statement.ledger.used_bytes().saturating_add(if asks { bytes } else { 0 })
        };
        let running = self.insight.running_statements().into_iter();
        let largest = running.filter(|it| it.ledger.cancelled().is_none()).max_by_key(size);
        let Some(largest) = largest.filter(|largest| size(largest) >= SMALL_STATEMENT_BYTES) else {
            return false;
        };
        self.store.shrink_caches();
        // Memory that was freed stays resident until it is given back.
        settle_free_memory();
        let resident = self.measure();
        if fits() {
            return false;
        }
        let limit_bytes = self.limit_bytes.load(Relaxed);
        self.history.lock().change(|history| history.add_at_limit(&largest, limit_bytes, resident));
        largest.ledger.cancel(Interrupt::OverServerQuota);
        *victim = Some((Arc::downgrade(&largest.ledger), Instant::now()));
        true
    }
}

/// Code, stacks and fragmentation.
fn uncounted_bytes(resident: u64) -> u64 {
    (resident + reckon_meter::unwritten_bytes()).saturating_sub(Ledger::server().used_bytes())
}

//! Which ledger a thread's allocations belong to, and the counts not yet folded into it.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use crate::gauge::Run;
use crate::ledger::{Ledger, SERVER_MEMORY};
use crate::{Interrupt, shelves, thread_exit};

/// How far one thread's count may run ahead of its ledger.
const CHUNK_BYTES: u64 = 64 * 1024;
const LARGE_BLOCK_BYTES: i64 = 1 << 20;

struct Account {
    /// `None` is the server's ledger, which needs no reference count.
    ledger: Cell<Option<Arc<Ledger>>>,
    unfolded: Cell<Run>,
    /// Zero until the exit hook is armed and after it has run, so that no count is left behind.
    fold_at_bytes: Cell<u64>,
    depth: Cell<u32>,
}

thread_local! {
    // With no destructor it stays usable while other thread-locals are being freed.
    static ACCOUNT: ManuallyDrop<Account> = const {
        ManuallyDrop::new(Account {
            ledger: Cell::new(None),
            unfolded: Cell::new(Run::EMPTY),
            fold_at_bytes: Cell::new(0),
            depth: Cell::new(0),
        })
    };
}

impl Account {
    /// Runs inside the allocator, so it must not allocate.
    #[inline]
    fn fold(&self) {
        let run = self.unfolded.replace(Run::EMPTY);
        if run.is_empty() {
            return;
        }
        let ledger = self.ledger.take();
        match &ledger {
            Some(ledger) => ledger.apply_memory(&run),
            None => SERVER_MEMORY.apply(&run),
        }
        self.ledger.set(ledger);
    }

    #[cold]
    fn fold_chunk(&self, last_bytes: i64) {
        self.fold();
        if last_bytes >= LARGE_BLOCK_BYTES {
            let ledger = self.ledger.take();
            ledger.as_deref().inspect(|ledger| ledger.wait_while_server_is_full(last_bytes as u64));
            self.ledger.set(ledger);
        }
        if self.fold_at_bytes.get() == 0
            && thread_exit::arm(thread_exit::Account::Memory, close_thread)
        {
            self.fold_at_bytes.set(CHUNK_BYTES);
            shelves::open();
        }
    }
}

/// Counts an allocation, or a free if `bytes` is negative.
#[inline]
pub(crate) fn count(bytes: i64) {
    ACCOUNT.with(|account| {
        let mut run = account.unfolded.get();
        run.add(bytes);
        account.unfolded.set(run);
        if run.net_size() >= account.fold_at_bytes.get() {
            account.fold_chunk(bytes);
        }
    });
}

/// Brings the current ledger up to date with this thread's allocations.
pub(crate) fn fold() {
    ACCOUNT.with(|account| account.fold());
}

/// [`Ledger::check`] of the ledger that this thread's allocations belong to, for code that is
/// handed none.
pub fn check_current() -> Result<(), Interrupt> {
    current_ledger().map_or(Ok(()), |ledger| ledger.check())
}

/// The ledger that this thread's allocations belong to. `None` is the server's.
pub fn current_ledger() -> Option<Arc<Ledger>> {
    ACCOUNT.with(|account| {
        let ledger = account.ledger.take();
        account.ledger.set(ledger.clone());
        ledger
    })
}

fn close_thread() {
    ACCOUNT.with(|account| {
        account.fold_at_bytes.set(0);
        account.fold();
        drop(account.ledger.take());
    });
    shelves::close();
}

/// While it lives, this thread's allocations and frees belong to a ledger. CPU is not affected.
///
/// Scopes nest, with each other and with [`Attached`](crate::Attached) and [`Job`](crate::Job),
/// and must end in the reverse of the order in which they began.
#[must_use = "the scope ends when this is dropped"]
pub struct MemoryScope {
    outer_ledger: Option<Arc<Ledger>>,
    outer_unfolded: Run,
    outer_depth: u32,
    stays_on_thread: PhantomData<*const ()>,
}

impl MemoryScope {
    /// Counts towards `ledger` and its ancestors.
    #[inline]
    pub fn enter(ledger: &Arc<Ledger>) -> MemoryScope {
        if ledger.parent().is_none() {
            return MemoryScope::server();
        }
        // The outer ledger may be this one or its parent, whose peak must see events in order.
        fold();
        MemoryScope::begin(Some(Arc::clone(ledger)))
    }

    /// Counts towards the server alone: for caches and whatever else outlives a statement.
    /// Touches no shared state unless something is allocated or freed.
    #[inline]
    pub fn server() -> MemoryScope {
        MemoryScope::begin(None)
    }

    #[inline]
    fn begin(ledger: Option<Arc<Ledger>>) -> MemoryScope {
        ACCOUNT.with(|account| MemoryScope {
            outer_ledger: account.ledger.replace(ledger),
            outer_unfolded: account.unfolded.replace(Run::EMPTY),
            outer_depth: account.depth.replace(account.depth.get() + 1),
            stays_on_thread: PhantomData,
        })
    }
}

impl Drop for MemoryScope {
    #[inline]
    fn drop(&mut self) {
        ACCOUNT.with(|account| {
            account.fold();
            account.unfolded.set(self.outer_unfolded);
            drop(account.ledger.replace(self.outer_ledger.take()));
            let depth = account.depth.replace(self.outer_depth);
            debug_assert!(
                depth == self.outer_depth + 1 || std::thread::panicking(),
                "scopes, attachments and jobs must end innermost first"
            );
        });
    }
}

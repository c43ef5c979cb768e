//! Background threads.

use std::collections::BTreeMap;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::clock::current_thread_id;
use crate::server_owned::{ServerArc, ServerOwned};

/// Keeps a round that always panics from filling the log.
const PAUSE_AFTER_PANIC: Duration = Duration::from_secs(1);
const INTERRUPT_INTERVAL: Duration = Duration::from_millis(1);

/// The account of each running worker, by the kernel's id of its thread.
static ACCOUNTS: Mutex<BTreeMap<u32, &'static str>> = Mutex::new(BTreeMap::new());

/// A named background thread that works in rounds. Dropping it stops it.
///
/// Its memory is the server's, and [`threads`](crate::threads) lists its CPU time with its account.
/// A panic ends only the round that it is in.
///
/// ```
/// # use reckon_meter::{NextRound, Worker};
/// let (sender, rounds) = std::sync::mpsc::channel();
/// let worker = Worker::new("sweeper", "housekeeping");
/// worker.start(NextRound::WhenWoken, move || {
///     sender.send(()).unwrap();
///     NextRound::WhenWoken
/// })?;
/// worker.wake();
/// rounds.recv().unwrap();
/// # std::io::Result::Ok(())
/// ```
pub struct Worker {
    name: &'static str,
    account: Option<&'static str>,
    signal: ServerArc<Signal>,
    thread: Mutex<ServerOwned<Option<JoinHandle<()>>>>,
}

/// When a [`Worker`] runs its next round.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NextRound {
    /// Without a pause.
    Now,
    /// After this long, or sooner if it is woken.
    After(Duration),
    /// Once it is woken.
    WhenWoken,
    /// The thread ends.
    Never,
}

impl Worker {
    /// A worker that has not started, so that it can be a field of what it works on. Several may
    /// share an `account`.
    pub fn new(name: &'static str, account: &'static str) -> Worker {
        Worker::with_account(name, Some(account))
    }

    /// A worker without an account, because it books its own CPU time on ledgers.
    pub fn self_metered(name: &'static str) -> Worker {
        Worker::with_account(name, None)
    }

    fn with_account(name: &'static str, account: Option<&'static str>) -> Worker {
        Worker { name, account, signal: ServerArc::default(), thread: Mutex::default() }
    }

    /// Starts the thread. Call it once.
    pub fn start(
        &self,
        first: NextRound,
        round: impl FnMut() -> NextRound + Send + 'static,
    ) -> io::Result<()> {
        let signal = self.signal.clone();
        let account = self.account;
        lock(&self.thread).change(|thread| {
            debug_assert!(thread.is_none(), "a worker starts once");
            let builder = thread::Builder::new().name(self.name.into());
            *thread = Some(builder.spawn(move || run(&signal, account, first, round))?);
            Ok(())
        })
    }

    /// [`start`](Self::start), for rounds of work on `owner`. The thread holds the owner only during
    /// a round, and ends once the owner is gone.
    pub fn start_on<T: Send + Sync + 'static>(
        &self,
        owner: &Arc<T>,
        first: NextRound,
        mut round: impl FnMut(&Arc<T>) -> NextRound + Send + 'static,
    ) -> io::Result<()> {
        let owner = Arc::downgrade(owner);
        self.start(first, move || owner.upgrade().map_or(NextRound::Never, |owner| round(&owner)))
    }

    /// Has a round begin soon. If one is under way, another follows it.
    pub fn wake(&self) {
        self.signal.raise(|state| state.is_woken = true);
    }

    /// Waits for the round that is under way, and starts no other.
    pub fn stop(&self) {
        self.signal.raise(|state| state.is_stopped = true);
        // A round may drop the worker's owner, and a thread cannot wait for itself.
        let is_another = |it: &JoinHandle<()>| it.thread().id() != thread::current().id();
        let mut thread = std::mem::take(&mut *lock(&self.thread));
        // Only dropping a round's state can have panicked, and that has been printed.
        thread.change(|thread| drop(thread.take().filter(is_another).map(JoinHandle::join)));
    }

    /// [`stop`](Self::stop), for rounds that may run long. Calls `interrupt` until the thread has
    /// ended, so not from the worker's own thread.
    pub fn stop_by(&self, mut interrupt: impl FnMut()) {
        self.signal.raise(|state| state.is_stopped = true);
        while lock(&self.thread).as_ref().is_some_and(|thread| !thread.is_finished()) {
            interrupt();
            thread::sleep(INTERRUPT_INTERVAL);
        }
        self.stop();
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}

fn run(
    signal: &Signal,
    account: Option<&'static str>,
    mut next: NextRound,
    mut round: impl FnMut() -> NextRound,
) {
    let listed = current_thread_id().zip(account);
    lock(&ACCOUNTS).extend(listed);
    while signal.wait_for(next) {
        let outcome = catch_unwind(AssertUnwindSafe(&mut round));
        next = outcome.unwrap_or(NextRound::After(PAUSE_AFTER_PANIC));
    }
    if let Some((id, _)) = listed {
        lock(&ACCOUNTS).remove(&id);
    }
}

/// The account of the worker that has this thread.
pub(crate) fn account_of(thread_id: u32) -> Option<&'static str> {
    lock(&ACCOUNTS).get(&thread_id).copied()
}

/// Parking the thread would not do: a channel that a round waits on could swallow a wake-up.
#[derive(Default)]
struct Signal {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    is_woken: bool,
    is_stopped: bool,
    /// Spares those who wake a busy worker the system call.
    is_waiting: bool,
}

impl Signal {
    fn raise(&self, change: impl FnOnce(&mut State)) {
        let mut state = lock(&self.state);
        change(&mut state);
        let was_waiting = std::mem::take(&mut state.is_waiting);
        drop(state);
        if was_waiting {
            self.changed.notify_one();
        }
    }

    /// Returns whether there is to be another round.
    fn wait_for(&self, next: NextRound) -> bool {
        let pause = match next {
            NextRound::Now => Duration::ZERO,
            NextRound::After(pause) => pause,
            NextRound::WhenWoken => Duration::MAX,
            NextRound::Never => return false,
        };
        let mut state = lock(&self.state);
        state.is_waiting = true;
        let is_quiet = |state: &mut State| !state.is_woken && !state.is_stopped;
        let waited = self.changed.wait_timeout_while(state, pause, is_quiet);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        state.is_waiting = false;
        state.is_woken = false;
        !state.is_stopped
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

//! Who owns a thread's CPU time.
//!
//! Readings of the thread's clock cut its life into laps, and each lap goes to exactly one owner.
//! A reading is a system call, so the outermost owner takes none when it begins: it inherits the
//! time since the last one, which is what the thread spent fetching this piece of work.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use crate::clock::thread_cpu_ns;
use crate::running_jobs::Listed;
use crate::{Ledger, MemoryScope, Totals, Usage, job_flag, thread_exit};

struct Thread {
    last_reading_ns: Cell<u64>,
    owner: Cell<Option<Owner>>,
}

thread_local! {
    static THREAD: ManuallyDrop<Thread> = const {
        ManuallyDrop::new(Thread { last_reading_ns: Cell::new(0), owner: Cell::new(None) })
    };
}

enum Owner {
    Ledger { ledger: Arc<Ledger>, is_live: bool },
    Job { cpu_ns: u64 },
}

impl Thread {
    fn lap_ns(&self) -> u64 {
        let now_ns = thread_cpu_ns();
        now_ns.saturating_sub(self.last_reading_ns.replace(now_ns))
    }

    /// Gives the current lap to the owner, if there is one, and removes it.
    fn suspend(&self) -> Option<Owner> {
        let mut owner = self.owner.take()?;
        match &mut owner {
            Owner::Job { cpu_ns } => *cpu_ns += self.lap_ns(),
            Owner::Ledger { ledger, is_live: false } => ledger.add_cpu_ns(self.lap_ns()),
            Owner::Ledger { ledger, is_live: true } => {
                let mut lap_ns = 0;
                ledger.live_cpu().stop(|| {
                    lap_ns = self.lap_ns();
                    self.last_reading_ns.get()
                });
                if let Some(parent) = ledger.parent() {
                    parent.add_cpu_ns(lap_ns);
                }
            }
        }
        Some(owner)
    }

    fn resume(&self, mut owner: Option<Owner>) {
        if let Some(Owner::Ledger { ledger, is_live }) = &mut owner {
            *is_live = ledger.live_cpu().start(self.last_reading_ns.get());
        }
        job_flag::set(matches!(owner, Some(Owner::Job { .. })));
        self.owner.set(owner);
    }
}

/// One owner's hold on the thread. It keeps the owner that it interrupted.
struct Tenure {
    outer: Option<Owner>,
    _memory: MemoryScope,
}

impl Tenure {
    fn begin(owner: Owner, ledger: &Arc<Ledger>) -> Tenure {
        thread_exit::arm(thread_exit::Account::Cpu, close_thread);
        THREAD.with(|thread| {
            let outer = thread.suspend();
            thread.resume(Some(owner));
            Tenure { outer, _memory: MemoryScope::enter(ledger) }
        })
    }

    /// Returns the CPU time that is in no ledger yet.
    fn end(self) -> u64 {
        THREAD.with(|thread| {
            let ended = thread.suspend();
            thread.resume(self.outer);
            match ended {
                Some(Owner::Job { cpu_ns }) => cpu_ns,
                _ => 0,
            }
        })
    }
}

/// Gives `ledger` this thread's allocations from now on, and its CPU time since the last reading.
///
/// Inside another attachment or a [`Job`], the outer one is suspended until this one ends.
pub fn attach(ledger: &Arc<Ledger>) -> Attached {
    let owner = Owner::Ledger { ledger: Arc::clone(ledger), is_live: false };
    Attached { ledger: Arc::clone(ledger), tenure: Some(Tenure::begin(owner, ledger)) }
}

/// A thread working for a ledger; see [`attach`]. Dropping it books the same as finishing it.
#[must_use = "the thread is detached when this is dropped"]
pub struct Attached {
    ledger: Arc<Ledger>,
    tenure: Option<Tenure>,
}

impl Attached {
    /// Detaches the thread, with one reading of its clock.
    pub fn finish(mut self) -> Totals {
        self.tenure.take().map(Tenure::end);
        self.ledger.totals()
    }
}

impl Drop for Attached {
    fn drop(&mut self) {
        self.tenure.take().map(Tenure::end);
    }
}

/// One piece of work on a pool thread. Its allocations go to the ledger directly, and its CPU time
/// travels with its result as a [`Usage`].
///
/// A job that is dropped unfinished, as in a panic, charges its CPU time to the ledger.
#[must_use = "the job ends when this is dropped"]
pub struct Job {
    ledger: Arc<Ledger>,
    listed: Option<Listed>,
    tenure: Option<Tenure>,
}

impl Job {
    /// Starts from this thread's last reading. An attachment of this thread is suspended meanwhile.
    pub fn start(ledger: &Arc<Ledger>) -> Job {
        let tenure = Tenure::begin(Owner::Job { cpu_ns: 0 }, ledger);
        let listed = Listed::new(ledger, THREAD.with(|thread| thread.last_reading_ns.get()));
        Job { ledger: Arc::clone(ledger), listed, tenure: Some(tenure) }
    }

    /// Ends the job, with one reading of the thread's clock.
    pub fn finish(mut self) -> Usage {
        Usage::of_cpu(self.end())
    }

    fn end(&mut self) -> u64 {
        self.listed = None;
        self.tenure.take().map_or(0, Tenure::end)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let cpu_ns = self.end();
        self.ledger.add_cpu_ns(cpu_ns);
    }
}

/// Takes this thread's CPU time since its last reading, for work that belongs to no ledger.
///
/// Zero while the thread is attached or in a job, since that time has an owner.
pub fn take_thread_cpu_ns() -> u64 {
    THREAD.with(|thread| {
        let owner = thread.owner.take();
        let lap_ns = if owner.is_none() { thread.lap_ns() } else { 0 };
        thread.owner.set(owner);
        lap_ns
    })
}

/// Ends a leaked attachment, whose clock would otherwise pass to the next thread with this id.
fn close_thread() {
    THREAD.with(|thread| drop(thread.suspend()));
}

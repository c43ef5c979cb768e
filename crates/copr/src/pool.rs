//! The one pool that runs coprocessor work for every statement.

use std::collections::VecDeque;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use reckon_meter::{Priority, ServerArc};
use reckon_profiler::Profiler;

/// As deep as a connection's stack: both evaluate the same expressions.
const STACK_BYTES: usize = 16 << 20;

/// How many jobs of higher priorities may go before one that waits, so that nothing starves.
const MOST_OVERTAKES: u32 = 8;

/// How long a thread looks for another job before it sleeps. Threads that sleep between a client's
/// short requests are all woken on the client's core, and then take turns on it.
const LINGER: Duration = Duration::from_micros(100);

type PoolJob = Box<dyn FnOnce() + Send>;

/// A fixed number of threads over one queue, which has a first-come lane for each priority.
///
/// A job must never wait for another job, a lock, a client or a token, so the pool cannot deadlock
/// and a slow client cannot hold a thread. Each client bounds its own requests, which bounds the
/// queue.
pub struct Pool {
    queue: ServerArc<Queue>,
    threads: usize,
}

#[derive(Default)]
struct Queue {
    state: Mutex<State>,
    changed: Condvar,
    /// Lets a thread watch the queue without its lock.
    has_jobs: AtomicBool,
}

#[derive(Default)]
struct State {
    /// In the order of [`Priority::ALL`].
    lanes: [Lane; 3],
    closed: bool,
}

#[derive(Default)]
struct Lane {
    jobs: VecDeque<PoolJob>,
    /// How often its first job has been passed over.
    overtakes: u32,
}

impl Pool {
    pub fn start(threads: usize, profiler: Option<&Arc<Profiler>>) -> io::Result<Arc<Self>> {
        let pool = Self { queue: ServerArc::default(), threads };
        for _ in 0..threads {
            let queue = pool.queue.clone();
            let profiler = profiler.cloned();
            thread::Builder::new().name("pool".into()).stack_size(STACK_BYTES).spawn(
                move || {
                    let _sampled = profiler.map(|profiler| profiler.register_thread());
                    while let Some((priority, job)) = queue.next() {
                        // The job's reply address reports the failure as it is dropped.
                        let _ = catch_unwind(AssertUnwindSafe(job));
                        if priority != Priority::Low {
                            queue.linger();
                        } else if queue.has_only_low_jobs() {
                            // Small statements never come here. They wait for a core instead.
                            thread::yield_now();
                        }
                    }
                },
            )?;
        }
        Ok(Arc::new(pool))
    }

    pub(crate) fn threads(&self) -> usize {
        self.threads
    }

    pub(crate) fn spawn(&self, priority: Priority, job: impl FnOnce() + Send + 'static) {
        // The job's box is freed, and the queue lives on, outside any statement.
        self.queue.with(|queue| {
            let mut state = queue.state.lock();
            state.lanes[priority as usize].jobs.push_back(Box::new(job));
            queue.has_jobs.store(true, Relaxed);
        });
        self.queue.changed.notify_one();
    }
}

impl Queue {
    fn next(&self) -> Option<(Priority, PoolJob)> {
        let mut state = self.state.lock();
        loop {
            let job = state.take();
            self.has_jobs.store(state.lanes.iter().any(|lane| !lane.jobs.is_empty()), Relaxed);
            if job.is_some() || state.closed {
                return job;
            }
            self.changed.wait(&mut state);
        }
    }

    /// Any other thread that wants the core gets it meanwhile. The next job pays for the time.
    fn linger(&self) {
        let started = Instant::now();
        while !self.has_jobs.load(Relaxed) && started.elapsed() < LINGER {
            thread::yield_now();
        }
    }

    fn has_only_low_jobs(&self) -> bool {
        self.state.lock().lanes[1..].iter().all(|lane| lane.jobs.is_empty())
    }
}

impl State {
    fn take(&mut self) -> Option<(Priority, PoolJob)> {
        let starving = self.lanes.iter().position(|lane| lane.overtakes >= MOST_OVERTAKES);
        let at = starving.or(self.lanes.iter().rposition(|lane| !lane.jobs.is_empty()))?;
        for lower in self.lanes[..at].iter_mut().filter(|lane| !lane.jobs.is_empty()) {
            lower.overtakes += 1;
        }
        self.lanes[at].overtakes = 0;
        Some((Priority::ALL[at], self.lanes[at].jobs.pop_front()?))
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.queue.state.lock().closed = true;
        self.queue.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn higher_priorities_go_first_and_none_starves() {
        let mut state = State::default();
        for (lane, jobs) in state.lanes.iter_mut().zip([3, 4, 18]) {
            lane.jobs.extend((0..jobs).map(|_| Box::new(|| ()) as PoolJob));
        }
        let letter = |(priority, _)| ['L', 'M', 'H'][priority as usize];
        let order: String = std::iter::from_fn(|| state.take().map(letter)).collect();
        assert_eq!(order, "HHHHHHHHLMHHHHHHHLHMHHMML");
    }
}

//! The one pool that runs coprocessor work for every statement.

use std::collections::VecDeque;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;

use parking_lot::{Condvar, Mutex};
use reckon_meter::MemoryScope;
use reckon_profiler::Profiler;

/// As deep as a connection's stack: both evaluate the same expressions.
const STACK_BYTES: usize = 16 << 20;

type PoolJob = Box<dyn FnOnce() + Send>;

/// A fixed number of threads over one first-come queue.
///
/// A job must never wait for another job, a lock, a client or a token, so the pool cannot deadlock
/// and a slow client cannot hold a thread. Each client bounds its own requests, which bounds the
/// queue.
pub struct Pool {
    queue: Arc<Queue>,
    threads: usize,
}

#[derive(Default)]
struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<PoolJob>,
    closed: bool,
}

impl Pool {
    pub fn start(threads: usize, profiler: Option<&Arc<Profiler>>) -> io::Result<Arc<Self>> {
        let pool = Self { queue: Arc::default(), threads };
        for _ in 0..threads {
            let (queue, profiler) = (pool.queue.clone(), profiler.cloned());
            thread::Builder::new().name("pool".into()).stack_size(STACK_BYTES).spawn(
                move || {
                    let _sampled = profiler.map(|profiler| profiler.register_thread());
                    while let Some(job) = queue.next() {
                        // The job's reply address reports the failure as it is dropped.
                        let _ = catch_unwind(AssertUnwindSafe(job));
                    }
                },
            )?;
        }
        Ok(Arc::new(pool))
    }

    pub(crate) fn threads(&self) -> usize {
        self.threads
    }

    pub(crate) fn spawn(&self, job: impl FnOnce() + Send + 'static) {
        // The job's box is freed, and the queue lives on, outside any statement.
        let _server = MemoryScope::server();
        self.queue.state.lock().jobs.push_back(Box::new(job));
        self.queue.changed.notify_one();
    }
}

impl Queue {
    fn next(&self) -> Option<PoolJob> {
        let mut state = self.state.lock();
        while state.jobs.is_empty() && !state.closed {
            self.changed.wait(&mut state);
        }
        state.jobs.pop_front()
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.queue.state.lock().closed = true;
        self.queue.changed.notify_all();
    }
}

//! Keeps one timer for each sampled thread: those that register, and those adopted from `/proc`.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::marker::PhantomData;
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::stack;
use super::timer::{ThreadId, Timer, current_thread_id};
use crate::lock;

const TASKS: &str = "/proc/self/task";
/// The number of threads does not show that one has exited and another has started.
const RELIST_AFTER: Duration = Duration::from_secs(30);

struct Thread {
    /// `None` if the kernel refused one, as it does past `RLIMIT_SIGPENDING`.
    timer: Option<Timer>,
    /// Zero for an adopted thread.
    registrations: usize,
}

#[derive(Default)]
struct State {
    threads: HashMap<ThreadId, Thread>,
    is_paused: bool,
    listed_at: Option<Instant>,
}

pub(super) struct Threads {
    period: Duration,
    state: Mutex<State>,
}

impl Threads {
    pub(super) fn new(period: Duration) -> Threads {
        Threads { period, state: Mutex::default() }
    }

    pub(super) fn register_current(self: &Arc<Threads>) -> Registration {
        stack::learn_bounds();
        let id = current_thread_id();
        let mut state = lock(&self.state);
        match state.threads.get_mut(&id) {
            Some(thread) if thread.registrations > 0 => thread.registrations += 1,
            // An adopted entry is replaced: it may be that of an earlier thread with this id.
            _ => self.add(&mut state, id, 1),
        }
        Registration { threads: Arc::clone(self), id, stays_on_thread: PhantomData }
    }

    /// Listing thousands of threads is costly, so this first asks only how many there are.
    pub(super) fn adopt_others(&self) {
        let Ok(tasks) = fs::metadata(TASKS) else { return };
        let thread_count = tasks.nlink().saturating_sub(2); // Less `.` and `..`.
        let state = lock(&self.state);
        let is_fresh = state.listed_at.is_some_and(|at| at.elapsed() < RELIST_AFTER);
        if is_fresh && state.threads.len() as u64 == thread_count {
            return;
        }
        drop(state);

        let tasks = fs::read_dir(TASKS).into_iter().flatten().flatten();
        let alive: HashSet<ThreadId> =
            tasks.filter_map(|task| task.file_name().to_str()?.parse().ok()).collect();
        let mut state = lock(&self.state);
        state.listed_at = Some(Instant::now());
        state.threads.retain(|id, thread| thread.registrations > 0 || alive.contains(id));
        for id in alive {
            if !state.threads.contains_key(&id) {
                self.add(&mut state, id, 0);
            }
        }
    }

    fn add(&self, state: &mut State, id: ThreadId, registrations: usize) {
        let timer = Timer::new(id).ok();
        if let (Some(timer), false) = (&timer, state.is_paused) {
            timer.start(self.period);
        }
        state.threads.insert(id, Thread { timer, registrations });
    }

    pub(super) fn set_paused(&self, paused: bool) {
        let mut state = lock(&self.state);
        if state.is_paused != paused {
            state.is_paused = paused;
            for timer in state.threads.values().flat_map(|thread| &thread.timer) {
                if paused { timer.stop() } else { timer.start(self.period) }
            }
        }
    }

    pub(super) fn is_paused(&self) -> bool {
        lock(&self.state).is_paused
    }
}

pub(crate) struct Registration {
    threads: Arc<Threads>,
    id: ThreadId,
    stays_on_thread: PhantomData<*const ()>,
}

impl Drop for Registration {
    fn drop(&mut self) {
        let mut state = lock(&self.threads.state);
        match state.threads.get_mut(&self.id) {
            Some(thread) if thread.registrations > 1 => thread.registrations -= 1,
            _ => drop(state.threads.remove(&self.id)),
        }
    }
}

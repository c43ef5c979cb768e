//! Closes each second and queues it for the reporter, for which it never waits.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use reckon_error::Result;
use reckon_meter::{NextRound, ServerOwned, Worker};

use super::background::Background;
use super::recorder::Recorder;
use crate::clock::Moment;
use crate::errors;
use crate::keep::costs::{Costs, Interval, Subject};
use crate::keep::reporter::{Reporter, TOP_SQL_ACCOUNT};

const THREAD_NAME: &str = "top-sql-collect";
/// A connection that has been idle for this long gives up its table, and is no longer visited.
const WATCHED_WHILE_IDLE: Duration = Duration::from_secs(2);

pub(crate) struct Collector {
    recorder: Arc<Recorder>,
    pub(crate) reporter: Arc<Reporter>,
    /// Held for the whole of a tick.
    state: Mutex<ServerOwned<State>>,
    worker: Worker,
}

struct State {
    /// The sums that the queue had no room for. They go with the next second.
    refused: Option<Interval>,
    background: Background,
    background_cpu_ns: BTreeMap<String, u64>,
    is_enabled: bool,
}

impl Collector {
    pub(crate) fn new(recorder: Arc<Recorder>) -> Collector {
        let state = ServerOwned::new(|| State {
            refused: None,
            background: Background::new(),
            background_cpu_ns: BTreeMap::new(),
            is_enabled: true,
        });
        Collector {
            reporter: Arc::new(Reporter::new(Arc::clone(&recorder.records))),
            recorder,
            state: Mutex::new(state),
            worker: Worker::new(THREAD_NAME, TOP_SQL_ACCOUNT),
        }
    }

    /// Ticks as each second of the calendar begins.
    pub(crate) fn start(self: &Arc<Self>) -> Result<()> {
        self.reporter.start()?;
        let round = |collector: &Arc<Self>| {
            collector.tick(Moment::now());
            at_next_second()
        };
        let started = self.worker.start_on(self, at_next_second(), round);
        started.map_err(|error| errors::cannot_start_thread(THREAD_NAME, error))
    }

    /// Ends both threads, and stores everything up to the moment that `now` then gives.
    pub(crate) fn stop(&self, now: impl FnOnce() -> Moment) {
        self.worker.stop();
        // This empties the queue, so the last part of a second finds room.
        self.reporter.stop();
        self.tick(now());
        self.reporter.file_queued();
        self.recorder.records.history.with(|history| history.store_all());
    }

    pub(crate) fn is_enabled(&self) -> bool {
        self.state.lock().is_enabled
    }

    /// Cuts the current second in two, so that each part is kept or dropped as it should be.
    pub(crate) fn set_enabled(&self, is_enabled: bool) {
        self.state.lock().change(|state| {
            if is_enabled != state.is_enabled {
                let instant = Instant::now();
                let time = self.recorder.records.tally.lock().clock.time_of(instant);
                self.close_second(state, Moment { instant, time });
                state.is_enabled = is_enabled;
            }
        });
    }

    pub(crate) fn background_cpu_ns(&self) -> Vec<(String, u64)> {
        BTreeMap::clone(&self.state.lock().background_cpu_ns).into_iter().collect()
    }

    /// Reports everything since the last tick, under the second in which that tick fell.
    pub(crate) fn tick(&self, now: Moment) {
        self.state.lock().change(|state| self.close_second(state, now));
    }

    fn close_second(&self, state: &mut State, now: Moment) {
        let held_ns = self.visit_connections(now);
        let (start_second, mut second) =
            self.recorder.records.tally.lock().change(|tally| tally.next_second(now));
        state.background.add_rows(&mut second, held_ns, &self.recorder);
        let mut report = Costs::new(second.top());
        let second = second.finish(start_second);
        state.count_background(&second);

        if let Some(refused) = state.refused.take() {
            report.add_all(&refused);
        }
        if state.is_enabled {
            report.add_all(&second);
        }
        let report = report.finish(start_second);
        if !report.rows.is_empty()
            && let Err(refused) = self.reporter.try_enqueue(report)
        {
            state.refused = Some(refused.without_statements());
        }
    }

    /// Brings the tally up to `now`. Returns the CPU time that running statements hold back.
    fn visit_connections(&self, now: Moment) -> u64 {
        let Recorder { registry, records, .. } = &*self.recorder;
        let mut held_ns = 0;
        for process in self.recorder.watched_processes() {
            let mut activity = process.activity.lock();
            held_ns += activity.book_running(now, records);
            activity.flush(records);
            if activity.statement.is_none() && now.instant - activity.since >= WATCHED_WHILE_IDLE {
                activity.pending = ServerOwned::default();
                activity.is_watched = false;
                registry.lock().change(|registry| registry.watched.remove(&process.id));
            }
        }
        held_ns
    }
}

impl State {
    fn count_background(&mut self, second: &Interval) {
        for (subject, cost) in &second.rows {
            if let Subject::Background(name) = subject {
                *self.background_cpu_ns.entry(name.to_string()).or_default() += cost.cpu_ns;
            }
        }
    }
}

fn at_next_second() -> NextRound {
    let gone_ns = Timestamp::now().subsec_nanosecond().unsigned_abs();
    NextRound::After(Duration::from_secs(1) - Duration::from_nanos(gone_ns.into()))
}

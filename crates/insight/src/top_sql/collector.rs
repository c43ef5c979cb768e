//! Closes each second and queues it for the reporter, for which it never waits.

use std::collections::BTreeMap;
use std::mem;
use std::sync::mpsc::{Receiver, SyncSender, TrySendError, sync_channel};
use std::time::{Duration, Instant};

use super::background::Background;
use super::{Costs, Interval, Subject};
use crate::clock::Moment;
use crate::insight::Shared;
use crate::pending::Pending;

const QUEUED_SECONDS: usize = 8;
/// A connection that has been idle for this long gives up its table, and is no longer visited.
const WATCHED_WHILE_IDLE: Duration = Duration::from_secs(2);

pub(crate) struct Collector {
    /// `None` once it is closed.
    queue: Option<SyncSender<Interval>>,
    /// The sums that the queue had no room for. They go with the next second.
    refused: Option<Interval>,
    background: Background,
    pub(crate) is_enabled: bool,
    pub(crate) background_cpu_ns: BTreeMap<String, u64>,
}

impl Collector {
    pub(crate) fn new() -> (Collector, Receiver<Interval>) {
        let (sender, receiver) = sync_channel(QUEUED_SECONDS);
        let collector = Collector {
            queue: Some(sender),
            refused: None,
            background: Background::new(),
            is_enabled: true,
            background_cpu_ns: BTreeMap::new(),
        };
        (collector, receiver)
    }

    /// Cuts the current second in two, so that each part is kept or dropped as it should be.
    pub(crate) fn set_enabled(&mut self, is_enabled: bool, shared: &Shared) {
        if is_enabled != self.is_enabled {
            let instant = Instant::now();
            let time = shared.tally.lock().clock.time_of(instant);
            self.tick(Moment { instant, time }, shared);
            self.is_enabled = is_enabled;
        }
    }

    /// Reports everything since the last tick, under the second in which that tick fell.
    pub(crate) fn tick(&mut self, now: Moment, shared: &Shared) {
        let held_ns = visit_connections(now, shared);
        let mut tally = shared.tally.lock();
        let start_second = mem::replace(&mut tally.clock, now).time.as_second();
        let next = Costs::new(tally.second.top());
        let mut second = mem::replace(&mut tally.second, next);
        tally.summaries.advance_to(now.time);
        drop(tally);

        self.background.add_rows(&mut second, held_ns, shared);
        let top = second.top();
        let second = second.finish(start_second);
        self.count_background(&second);

        let mut report = Costs::new(top);
        let parts = [self.refused.take(), self.is_enabled.then_some(second)];
        parts.iter().flatten().for_each(|part| report.add_all(part));
        self.offer(report.finish(start_second));
    }

    /// Reports the last part of a second, and lets the reporter end. This alone waits for room.
    pub(crate) fn close(&mut self, now: Moment, shared: &Shared) {
        self.tick(now, shared);
        if let (Some(queue), Some(refused)) = (self.queue.take(), self.refused.take()) {
            // It fails only if the reporter has gone, and then nobody is left to tell.
            let _ = queue.send(refused);
        }
    }

    fn offer(&mut self, second: Interval) {
        if let Some(queue) = &self.queue
            && !second.rows.is_empty()
            && let Err(TrySendError::Full(second)) = queue.try_send(second)
        {
            self.refused = Some(second.without_statements());
        }
    }

    fn count_background(&mut self, second: &Interval) {
        for (subject, cost) in &second.rows {
            if let Subject::Background(name) = subject {
                *self.background_cpu_ns.entry(name.to_string()).or_default() += cost.cpu_ns;
            }
        }
    }
}

/// Brings the tally up to `now`. Returns the CPU time that running statements hold back.
fn visit_connections(now: Moment, shared: &Shared) -> u64 {
    let mut held_ns = 0;
    for process in shared.watched_processes() {
        let mut activity = process.activity.lock();
        held_ns += activity.book_running(now, shared);
        activity.pending.hand_over(&mut shared.tally.lock());
        if activity.statement.is_none() && now.instant - activity.since >= WATCHED_WHILE_IDLE {
            (activity.pending, activity.is_watched) = (Pending::default(), false);
            shared.registry.lock().watched.remove(&process.id);
        }
    }
    held_ns
}

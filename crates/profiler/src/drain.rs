//! The thread that owns the [`Collector`]. Others reach it by sending it closures.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::time::{Duration, Instant};

use reckon_meter::{NextRound, Worker};

use crate::collector::Collector;
use crate::sampler::Sampler;

/// Short, so that the resolver is asked while it still knows the label.
const BUSY_INTERVAL: Duration = Duration::from_millis(25);
const IDLE_INTERVAL: Duration = Duration::from_millis(200);
const ADOPTION_INTERVAL: Duration = Duration::from_secs(1);

type Request = Box<dyn FnOnce(&mut Collector) + Send>;

pub(crate) struct Drain {
    requests: SyncSender<Request>,
    worker: Worker,
}

impl Drain {
    pub(crate) fn start(
        sampler: Arc<Sampler>,
        period: Duration,
        adopts: bool,
    ) -> io::Result<Drain> {
        let (requests, inbox) = mpsc::sync_channel::<Request>(64);
        let mut collector = None;
        let mut next_adoption = Instant::now();
        let round = move || {
            // It loads the program's symbols, which the caller should not wait for.
            let collector =
                collector.get_or_insert_with(|| Collector::new(Arc::clone(&sampler), period));
            if adopts && Instant::now() >= next_adoption {
                sampler.adopt_threads();
                next_adoption = Instant::now() + ADOPTION_INTERVAL;
            }
            let waiting: Vec<_> = inbox.try_iter().collect();
            let interval = if collector.collect() { BUSY_INTERVAL } else { IDLE_INTERVAL };
            waiting.into_iter().for_each(|request| request(collector));
            if sampler.is_paused() { NextRound::WhenWoken } else { NextRound::After(interval) }
        };
        let worker = Worker::new("profiler", "profiler");
        worker.start(NextRound::Now, round)?;
        Ok(Drain { requests, worker })
    }

    /// Runs `request` once the samples taken so far have been collected, and waits for its answer.
    pub(crate) fn ask<T: Send + 'static>(
        &self,
        request: impl FnOnce(&mut Collector) -> T + Send + 'static,
    ) -> T {
        let (reply, answer) = mpsc::sync_channel(1);
        self.tell(move |collector| drop(reply.send(request(collector))));
        answer.recv().expect("the drain thread lives as long as the profiler")
    }

    /// As [`ask`](Self::ask), without waiting.
    pub(crate) fn tell(&self, request: impl FnOnce(&mut Collector) + Send + 'static) {
        drop(self.requests.send(Box::new(request)));
        self.worker.wake();
    }
}

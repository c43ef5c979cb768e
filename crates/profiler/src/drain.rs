//! The thread that owns the [`Collector`]. Others reach it by sending it closures.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::collector::Collector;
use crate::sampler::Sampler;

/// Short, so that the resolver is asked while it still knows the label.
const BUSY_INTERVAL: Duration = Duration::from_millis(25);
const IDLE_INTERVAL: Duration = Duration::from_millis(200);
const ADOPTION_INTERVAL: Duration = Duration::from_secs(1);

type Request = Box<dyn FnOnce(&mut Collector) + Send>;

pub(crate) struct Drain {
    /// `None` asks the thread to end.
    requests: SyncSender<Option<Request>>,
    thread: Option<JoinHandle<()>>,
}

impl Drain {
    pub(crate) fn start(
        sampler: Arc<Sampler>,
        period: Duration,
        adopts: bool,
    ) -> io::Result<Drain> {
        let (requests, inbox) = mpsc::sync_channel(64);
        let thread = thread::Builder::new()
            .name("profiler".into())
            .spawn(move || run(&sampler, period, adopts, &inbox))?;
        Ok(Drain { requests, thread: Some(thread) })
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
        drop(self.requests.send(Some(Box::new(request))));
    }
}

impl Drop for Drain {
    fn drop(&mut self) {
        drop(self.requests.send(None));
        // The resolver may have held the last reference to the profiler.
        let other = self.thread.take().filter(|it| it.thread().id() != thread::current().id());
        other.map(JoinHandle::join);
    }
}

fn run(sampler: &Arc<Sampler>, period: Duration, adopts: bool, inbox: &Receiver<Option<Request>>) {
    let mut collector = Collector::new(Arc::clone(sampler), period);
    let mut next_adoption = Instant::now();
    let mut interval = IDLE_INTERVAL;
    loop {
        if adopts && Instant::now() >= next_adoption {
            sampler.adopt_threads();
            next_adoption = Instant::now() + ADOPTION_INTERVAL;
        }
        let request =
            inbox.recv_timeout(if sampler.is_paused() { Duration::MAX } else { interval });
        interval = if collector.collect() { BUSY_INTERVAL } else { IDLE_INTERVAL };
        match request {
            Ok(Some(request)) => request(&mut collector),
            Err(RecvTimeoutError::Timeout) => {}
            Ok(None) | Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

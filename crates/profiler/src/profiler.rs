//! The profiler's handle, and the guards that it gives out.

use std::sync::Arc;
use std::time::Duration;

use crate::collector::{Collector, SubscriptionId};
use crate::drain::Drain;
use crate::error::{MAX_FREQUENCY_HZ, Unavailable};
use crate::sampler::{Registration, Sampler};
use crate::{Profile, set_label};

/// How to sample.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Samples for each second of a thread's CPU time, from 1 to 10,000. The default is 99. Above
    /// the kernel's tick rate, samples weigh more instead of coming more often.
    pub frequency_hz: u32,
    /// Whether to find and sample the threads that do not register, such as a library's. They are
    /// looked for once a second. On by default.
    pub sample_unregistered_threads: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options { frequency_hz: 99, sample_unregistered_threads: true }
    }
}

/// The process's one sampler. It runs until it is dropped.
///
/// Methods that give a [`Profile`] or a [`Subscription`] wait briefly for the profiler's thread,
/// so their caller must not hold a lock that the resolver takes.
pub struct Profiler {
    sampler: Arc<Sampler>,
    drain: Drain,
}

impl Profiler {
    /// Starts sampling, and a thread named `profiler` that collects the samples.
    pub fn start(options: Options) -> Result<Arc<Profiler>, Unavailable> {
        if !(1..=MAX_FREQUENCY_HZ).contains(&options.frequency_hz) {
            return Err(Unavailable::Frequency(options.frequency_hz));
        }
        let period = Duration::from_secs(1) / options.frequency_hz;
        let sampler = Arc::new(Sampler::start(period)?);
        let drain = Drain::start(Arc::clone(&sampler), period, options.sample_unregistered_threads)
            .map_err(Unavailable::System)?;
        Ok(Arc::new(Profiler { sampler, drain }))
    }

    /// Samples the calling thread from now until the guard is dropped.
    pub fn register_thread(&self) -> ThreadGuard {
        ThreadGuard { _registration: self.sampler.register_thread() }
    }

    /// Installs the function that turns a label into keys and values, in place of any earlier one.
    ///
    /// It runs on the profiler's thread, within about 25 ms of a sample, or 200 ms after a lull, and
    /// must not call the profiler. If it answers `None` or panics, the sample has no labels.
    pub fn set_resolver(
        &self,
        resolver: impl Fn(u64) -> Option<Vec<(&'static str, String)>> + Send + 'static,
    ) {
        self.drain.ask(|collector| collector.set_resolver(Box::new(resolver)));
    }

    /// Starts a profile of every sample from now on. Any number may run at once.
    pub fn subscribe(self: &Arc<Profiler>) -> Subscription {
        Subscription { profiler: Arc::clone(self), id: self.drain.ask(Collector::subscribe) }
    }

    /// Recent stacks of each label: [`latest`](Self::latest), and up to 32 older samples for each of
    /// up to 256 labels. Narrow it to one label with [`Profile::retain`].
    pub fn recent(&self) -> Profile {
        self.drain.ask(|collector| collector.recent())
    }

    /// The last 8,192 samples, in which labels have their true proportions.
    pub fn latest(&self) -> Profile {
        self.drain.ask(|collector| collector.latest())
    }

    /// Stops or restarts every thread's timer. A paused profiler uses no CPU.
    pub fn set_paused(&self, paused: bool) {
        self.sampler.set_paused(paused);
        self.drain.tell(|_| ()); // It sleeps without a time limit while paused.
    }

    /// Whether sampling is paused.
    pub fn is_paused(&self) -> bool {
        self.sampler.is_paused()
    }
}

/// Keeps a thread registered. Dropping it also clears the thread's label.
#[must_use = "the thread is unregistered when this is dropped"]
pub struct ThreadGuard {
    _registration: Registration,
}

impl Drop for ThreadGuard {
    fn drop(&mut self) {
        set_label(0);
    }
}

/// A profile being gathered. Dropping it discards the profile.
///
/// It holds up to 16,384 distinct stacks. Further ones are summed as `[other stacks]`.
#[must_use = "the profile is discarded when this is dropped"]
pub struct Subscription {
    profiler: Arc<Profiler>,
    id: SubscriptionId,
}

impl Subscription {
    /// The samples taken since the subscription began.
    pub fn finish(self) -> Profile {
        let id = self.id;
        let profile = self.profiler.drain.ask(move |collector| collector.unsubscribe(id));
        profile.expect("a subscription is finished only once")
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let id = self.id;
        self.profiler.drain.tell(move |collector| drop(collector.unsubscribe(id)));
    }
}

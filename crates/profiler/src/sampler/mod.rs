//! Takes the samples. Each thread has a timer on its own CPU clock, whose signal makes the thread
//! unwind its own stack into a shared buffer.

mod buffer;
mod handler;
mod images;
mod stack;
mod threads;
mod timer;
mod unwind;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use self::handler::Handler;
pub(crate) use self::threads::Registration;
use self::threads::Threads;
use self::timer::Timer;
use crate::Unavailable;
use crate::label::Tag;
use crate::symbols::Image;

/// A process has one handler for a signal, and so one sampler at a time.
static IS_RUNNING: AtomicBool = AtomicBool::new(false);

pub(crate) struct Sampler {
    handler: &'static Handler,
    threads: Arc<Threads>,
}

impl Sampler {
    pub(crate) fn start(period: Duration) -> Result<Sampler, Unavailable> {
        Timer::new(timer::current_thread_id()).map_err(Unavailable::System)?;
        let handler = Handler::install()?;
        if IS_RUNNING.swap(true, SeqCst) {
            return Err(Unavailable::AlreadyRunning);
        }
        let sampler = Sampler { handler, threads: Arc::new(Threads::new(period)) };
        sampler.take_samples(|_, _, _| ()); // An earlier sampler's.
        Ok(sampler)
    }

    pub(crate) fn register_thread(&self) -> Registration {
        self.threads.register_current()
    }

    /// Starts sampling the threads that have not registered.
    pub(crate) fn adopt_threads(&self) {
        self.threads.adopt_others();
    }

    pub(crate) fn set_paused(&self, paused: bool) {
        self.threads.set_paused(paused);
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.threads.is_paused()
    }

    pub(crate) fn images(&self) -> &'static [Image] {
        &self.handler.images
    }

    /// Visits each new sample's tag, its weight in periods and its code addresses, innermost first.
    /// Address zero ends a stack that is cut short. Returns the weight of samples that were lost.
    pub(crate) fn take_samples(&self, visit: impl FnMut(Tag, u64, &[u64])) -> u64 {
        self.handler.buffer.take(visit)
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        // Registrations may outlive the sampler, and their timers with them.
        self.set_paused(true);
        IS_RUNNING.store(false, SeqCst);
    }
}

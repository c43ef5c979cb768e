//! Observes how many of something exist at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Default)]
pub(super) struct Gauge {
    held: AtomicU64,
    peak: AtomicU64,
}

/// One of the things counted, until it is dropped.
pub(super) struct Held(Arc<Gauge>);

impl Gauge {
    pub(super) fn hold(self: &Arc<Self>) -> Held {
        self.peak.fetch_max(self.held.fetch_add(1, Relaxed) + 1, Relaxed);
        Held(self.clone())
    }

    pub(super) fn peak(&self) -> u64 {
        self.peak.load(Relaxed)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.0.held.fetch_sub(1, Relaxed);
    }
}

//! Bytes in use and their peak, updated by whole runs of allocations and frees.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// What a run of allocations and frees does to any [`Gauge`], in constant space.
///
/// A gauge stops at zero, because memory may be freed under another ledger than it came from.
/// After the run it therefore stands at the larger of "where it was plus `net`" and "where it would
/// be had it started empty". The same holds for the peak, which makes that exact for any run.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    net: i64,
    net_peak: i64,
    from_empty: i64,
    from_empty_peak: i64,
}

impl Run {
    pub(crate) const EMPTY: Run = Run { net: 0, net_peak: 0, from_empty: 0, from_empty_peak: 0 };

    #[inline]
    pub(crate) fn add(&mut self, bytes: i64) {
        self.net += bytes;
        if bytes > 0 {
            self.from_empty += bytes;
            self.net_peak = self.net_peak.max(self.net);
            self.from_empty_peak = self.from_empty_peak.max(self.from_empty);
        } else {
            self.from_empty = (self.from_empty + bytes).max(0);
        }
    }

    #[inline]
    pub(crate) fn net_size(&self) -> u64 {
        self.net.unsigned_abs()
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.net == 0 && self.from_empty_peak == 0
    }
}

pub(crate) struct Gauge {
    bytes: AtomicU64,
    peak_bytes: AtomicU64,
}

impl Gauge {
    pub(crate) const fn new() -> Gauge {
        Gauge { bytes: AtomicU64::new(0), peak_bytes: AtomicU64::new(0) }
    }

    pub(crate) fn apply(&self, run: &Run) {
        let after = |bytes: u64| bytes.saturating_add_signed(run.net).max(run.from_empty as u64);
        let before = self.bytes.update(Relaxed, Relaxed, after);
        let peak = before.saturating_add_signed(run.net_peak).max(run.from_empty_peak as u64);
        if peak > self.peak_bytes.load(Relaxed) {
            self.peak_bytes.fetch_max(peak, Relaxed);
        }
    }

    #[inline]
    pub(crate) fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    pub(crate) fn peak_bytes(&self) -> u64 {
        self.peak_bytes.load(Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_act_as_their_steps_would_one_by_one() {
        let seed = fastrand::u64(..);
        println!("seed {seed}");
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..200 {
            let (gauge, mut bytes, mut peak) = (Gauge::new(), 0, 0);
            for _ in 0..10 {
                let mut run = Run::EMPTY;
                for _ in 0..random.usize(..20) {
                    let step = random.i64(-100..100);
                    run.add(step);
                    bytes = u64::saturating_add_signed(bytes, step);
                    peak = bytes.max(peak);
                }
                if !run.is_empty() {
                    gauge.apply(&run);
                }
                assert_eq!((gauge.bytes(), gauge.peak_bytes()), (bytes, peak));
            }
        }
    }
}

//! Calendar time for monotonic instants, so that a statement reads only one clock.

use std::time::Instant;

use jiff::Timestamp;

/// One moment on both clocks.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    pub(crate) instant: Instant,
    pub(crate) time: Timestamp,
}

impl Moment {
    pub(crate) fn now() -> Moment {
        Moment { instant: Instant::now(), time: Timestamp::now() }
    }

    pub(crate) fn time_of(&self, instant: Instant) -> Timestamp {
        match instant.checked_duration_since(self.instant) {
            Some(later) => self.time + later,
            None => self.time - (self.instant - instant),
        }
    }
}

/// The start of the period of `length` seconds that holds `second`.
pub(crate) fn period_start(second: i64, length: i64) -> i64 {
    second - second.rem_euclid(length)
}

pub(crate) fn timestamp(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap_or_default()
}

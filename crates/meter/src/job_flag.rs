//! Whether a thread may wait.

use std::cell::Cell;

thread_local! {
    static IN_JOB: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is in a [`Job`](crate::Job), which must not wait.
pub fn in_job() -> bool {
    IN_JOB.get()
}

pub(crate) fn set(in_job: bool) {
    IN_JOB.set(in_job);
}

//! What has failed, until the same work next succeeds.

use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use reckon_error::Error;
use reckon_meter::ServerOwned;

use crate::errors;

/// Of one kind of work. Its beginning and its end go to the log.
pub(super) struct Trouble {
    work: &'static str,
    cause: Mutex<ServerOwned<Option<Cause>>>,
    is_set: AtomicBool,
}

#[derive(Clone, PartialEq)]
pub(super) struct Cause {
    pub(super) reason: String,
    is_disk_full: bool,
}

impl Cause {
    pub(super) fn of(error: &io::Error) -> Self {
        let is_disk_full =
            matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
        Self { reason: error.to_string(), is_disk_full }
    }

    /// For a commit of which nothing was written.
    pub(super) fn refusal(&self) -> Error {
        if self.is_disk_full {
            errors::disk_full(&self.reason)
        } else {
            errors::write_failed(&self.reason)
        }
    }
}

impl Trouble {
    pub(super) fn new(work: &'static str) -> Self {
        Self { work, cause: Mutex::default(), is_set: false.into() }
    }

    pub(super) fn cause(&self) -> Option<Cause> {
        self.is_set.load(Relaxed).then(|| Option::clone(&self.cause.lock()))?
    }

    pub(super) fn set(&self, error: &io::Error) {
        self.cause.lock().change(|cause| {
            if cause.replace(Cause::of(error)).is_none() {
                tracing::error!("{} fails, and will be tried again: {error}", self.work);
            }
            self.is_set.store(true, Relaxed);
        });
    }

    pub(super) fn clear(&self) {
        if self.is_set.load(Relaxed) {
            self.cause.lock().change(|cause| {
                cause.take().inspect(|_| tracing::info!("{} works again", self.work));
                self.is_set.store(false, Relaxed);
            });
        }
    }

    /// Runs `work`, and notes how it went.
    pub(super) fn watch<T>(&self, work: impl FnOnce() -> io::Result<T>) -> Option<T> {
        without_panic(work).inspect(|_| self.clear()).inspect_err(|error| self.set(error)).ok()
    }
}

/// Commits wait for the store's threads, so a panic must end as a failure that they hear of.
pub(super) fn without_panic<T>(work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(io::Error::other("the store panicked")))
}

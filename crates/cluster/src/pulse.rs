//! Whether something that a worker does again and again still works.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reckon_meter::ServerOwned;

/// One failure is no problem yet: an election is over in about this time.
const PATIENCE: Duration = Duration::from_secs(3);

/// It goes by the last success, so it also notices an attempt that hangs.
pub(crate) struct Pulse(Mutex<State>);

struct State {
    succeeded: Instant,
    /// The last since then.
    failure: Option<ServerOwned<String>>,
}

impl Pulse {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(State { succeeded: Instant::now(), failure: None }))
    }

    pub(crate) fn succeed(&self) {
        *self.0.lock() = State { succeeded: Instant::now(), failure: None };
    }

    pub(crate) fn fail(&self, message: &str) {
        self.0.lock().failure = Some(ServerOwned::new(|| message.into()));
    }

    /// `silence` is the message for an attempt that has not even failed.
    pub(crate) fn problem(&self, silence: impl FnOnce() -> String) -> Option<String> {
        let state = self.0.lock();
        let is_late = state.succeeded.elapsed() > PATIENCE;
        is_late.then(|| state.failure.as_deref().map_or_else(silence, String::clone))
    }
}

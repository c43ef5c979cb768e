//! Stops the statement of a client that has gone.
//!
//! A connection's thread notices that by itself only when it next reads or writes. While it waits
//! for a lock or computes, its own locks would stay held for nobody.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use reckon_meter::{NextRound, ServerOwned, Worker};
use reckon_session::Server;
use reckon_wire::Closer;

/// A statement shorter than this is never looked at, so one that a client sends as its last act runs.
const INTERVAL: Duration = Duration::from_millis(100);

/// Each connection's socket, by its id.
#[derive(Clone, Default)]
pub(crate) struct Sockets(Arc<Mutex<ServerOwned<HashMap<u32, Closer>>>>);

impl Sockets {
    pub(crate) fn add(&self, id: u32, socket: Closer) {
        self.all().change(|all| drop(all.insert(id, socket)));
    }

    pub(crate) fn remove(&self, id: u32) {
        self.all().change(|all| drop(all.remove(&id)));
    }

    fn has_hung_up(&self, id: u32) -> bool {
        self.all().get(&id).is_some_and(Closer::has_hung_up)
    }

    fn all(&self) -> MutexGuard<'_, ServerOwned<HashMap<u32, Closer>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) struct HangUpWatcher(Worker);

impl HangUpWatcher {
    pub(crate) fn start(server: Arc<Server>, sockets: Sockets) -> std::io::Result<Self> {
        let round = move || {
            for id in server.insight().running_for(INTERVAL) {
                if sockets.has_hung_up(id) {
                    server.insight().kill(id, false);
                }
            }
            NextRound::After(INTERVAL)
        };
        let worker = Worker::new("hang-ups", "connections");
        worker.start(NextRound::After(INTERVAL), round)?;
        Ok(Self(worker))
    }

    /// Call it before a shutdown, which makes every socket look hung up.
    pub(crate) fn stop(self) {
        self.0.stop();
    }
}

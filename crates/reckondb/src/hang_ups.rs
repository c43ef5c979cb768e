//! Stops the statement of a client that has gone.
//!
//! A connection's thread notices that by itself only when it next reads or writes. While it waits
//! for a lock or computes, its own locks would stay held for nobody.

use std::collections::HashMap;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use reckon_meter::MemoryScope;
use reckon_session::Server;
use reckon_wire::Closer;

/// A statement shorter than this is never looked at, so one that a client sends as its last act runs.
const INTERVAL: Duration = Duration::from_millis(100);

/// Each connection's socket, by its id.
#[derive(Clone, Default)]
pub(crate) struct Sockets(Arc<Mutex<HashMap<u32, Closer>>>);

impl Sockets {
    pub(crate) fn add(&self, id: u32, socket: Closer) {
        let _server = MemoryScope::server();
        self.all().insert(id, socket);
    }

    pub(crate) fn remove(&self, id: u32) {
        self.all().remove(&id);
    }

    fn has_hung_up(&self, id: u32) -> bool {
        self.all().get(&id).is_some_and(Closer::has_hung_up)
    }

    fn all(&self) -> MutexGuard<'_, HashMap<u32, Closer>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) struct Watcher {
    running: Sender<()>,
    thread: JoinHandle<()>,
}

impl Watcher {
    pub(crate) fn start(server: Arc<Server>, sockets: Sockets) -> std::io::Result<Self> {
        let (running, stopped) = mpsc::channel();
        let thread = thread::Builder::new().name("hang-ups".into()).spawn(move || {
            while stopped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let slow = server.insight().running_for(INTERVAL).into_iter();
                slow.filter(|id| sockets.has_hung_up(*id))
                    .for_each(|id| _ = server.insight().kill(id, false));
            }
        })?;
        Ok(Self { running, thread })
    }

    /// Call it before a shutdown, which makes every socket look hung up.
    pub(crate) fn stop(self) {
        drop(self.running);
        // A panic of the thread has been printed already.
        let _ = self.thread.join();
    }
}

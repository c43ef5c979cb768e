//! The connections, and the records that they write to.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use reckon_meter::{ServerArc, ServerOwned};
use reckon_profiler::Profiler;

use super::registry::{Process, Registry};
use crate::keep::records::Records;
use crate::keep::tally::Tally;

pub(crate) struct Recorder {
    pub(crate) registry: Mutex<ServerOwned<Registry>>,
    pub(crate) records: Arc<Records>,
    pub(crate) profiler: Option<Arc<Profiler>>,
}

impl Recorder {
    pub(crate) fn process(&self, id: u32) -> Option<ServerArc<Process>> {
        self.registry.lock().all.get(&id).cloned()
    }

    pub(crate) fn processes(&self) -> Vec<ServerArc<Process>> {
        self.registry.lock().all.values().cloned().collect()
    }

    pub(crate) fn watched_processes(&self) -> Vec<ServerArc<Process>> {
        self.registry.lock().watched.values().cloned().collect()
    }

    /// The tally, with every statement that has ended by now.
    pub(crate) fn current_tally(&self) -> MutexGuard<'_, ServerOwned<Tally>> {
        for process in self.watched_processes() {
            process.activity.lock().flush(&self.records);
        }
        self.records.tally.lock()
    }
}

//! The server's only list of connections.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use reckon_meter::{Ledger, ServerArc};
use reckon_peers::NodeId;

use crate::collect::activity::Activity;

pub(crate) type Close = Box<dyn Fn() + Send + Sync>;

/// The part of a connection that other threads reach.
pub(crate) struct Process {
    pub(crate) id: u32,
    pub(crate) host: String,
    pub(crate) ledger: Arc<Ledger>,
    pub(crate) thread_id: Option<u32>,
    /// Closes the socket. The server's own connections have none.
    pub(crate) close: Option<Close>,
    pub(crate) activity: Mutex<Activity>,
}

#[derive(Default)]
pub(crate) struct Registry {
    pub(crate) all: BTreeMap<u32, ServerArc<Process>>,
    /// Those that have done something lately. The collector visits no others.
    pub(crate) watched: BTreeMap<u32, ServerArc<Process>>,
    pub(crate) clients: u64,
    pub(crate) clients_ever: u64,
    last_id: u32,
    node: NodeId,
}

/// In a cluster, the bits above these are the node's id.
const OWN_BITS: u32 = 24;

/// The node of a cluster that has a connection.
pub fn node_of(connection: u32) -> NodeId {
    (connection >> OWN_BITS) as NodeId
}

impl Registry {
    pub(crate) fn of_node(node: NodeId) -> Self {
        Self { node, last_id: u32::from(node) << OWN_BITS, ..Self::default() }
    }

    pub(crate) fn add(&mut self, with_id: impl FnOnce(u32) -> Process) -> ServerArc<Process> {
        let id = loop {
            let is_own = |id: &u32| self.node == 0 || node_of(*id) == self.node;
            let first = (u32::from(self.node) << OWN_BITS) + 1;
            self.last_id = self.last_id.checked_add(1).filter(is_own).unwrap_or(first);
            if !self.all.contains_key(&self.last_id) {
                break self.last_id;
            }
        };
        let process = ServerArc::share(|| with_id(id));
        self.all.insert(id, process.clone());
        self.clients += u64::from(process.close.is_some());
        self.clients_ever += u64::from(process.close.is_some());
        process
    }

    pub(crate) fn remove(&mut self, process: &Process) {
        self.all.remove(&process.id);
        self.watched.remove(&process.id);
        self.clients -= u64::from(process.close.is_some());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::identity::Client;

    #[test]
    fn ids_wrap_around_past_zero_and_those_in_use() {
        let add = |registry: &mut Registry| {
            let activity = Mutex::new(Activity::new(Client::new("", None, "")));
            let host = String::new();
            let ledger = Ledger::server().clone();
            registry
                .add(|id| Process { id, host, ledger, thread_id: None, close: None, activity })
                .id
        };
        let mut registry = Registry::default();
        assert_eq!(add(&mut registry), 1);
        registry.last_id = u32::MAX - 1;
        assert_eq!([add(&mut registry), add(&mut registry)], [u32::MAX, 2]);
    }
}

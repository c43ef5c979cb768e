//! A server as one node among several.
//!
//! Each node has its own copy of the schema, the accounts and the like. A statement begins by taking
//! the latest snapshot, whose stamps show whether any copy is out of date.

use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::sync::{Arc, Weak};
use std::time::Duration;

use reckon_catalog::TableId;
use reckon_copr::Host;
use reckon_error::{Result, internal, sql_errors};
use reckon_insight::Insight;
use reckon_meter::Ledger;
use reckon_peers::{Method, Peers};
use reckon_store::Snapshot;
use reckon_txn::LockService;

use crate::server::Server;

/// For what no statement of this node asks for: the status port, groups' rates, peers' requests.
const CATCH_UP_EVERY: Duration = Duration::from_secs(1);

const SAVE_COUNTS: Method<(), ()> = Method::new("save-counts");
/// Stops an automatic ANALYZE of the table.
const MAKE_WAY: Method<TableId, ()> = Method::new("make-way");

sql_errors! {
    locks_lost() = 1152, "08S01",
        "Aborted connection: it lost its named locks or table locks when a node of the cluster failed";
}

pub struct ClusterOptions {
    pub peers: Arc<dyn Peers>,
    pub locks: Arc<dyn LockService>,
    /// How the other nodes name this one.
    pub instance: String,
    /// Whether it merges the collectors of its peers' ANALYZE requests.
    pub merges_analyze_batches: bool,
}

/// Serves the coprocessor's router. Dropping it ends the thread that catches up.
pub(crate) struct Guests {
    insight: Arc<Insight>,
    alarm: SyncSender<()>,
}

impl Guests {
    pub(crate) fn new(insight: Arc<Insight>) -> (Self, Receiver<()>) {
        let (alarm, alarms) = sync_channel(1);
        (Self { insight, alarm }, alarms)
    }
}

impl Host for Guests {
    fn describe(&self, statement: &Ledger) -> Vec<u8> {
        self.insight.describe(statement)
    }

    fn adopt(&self, statement: &[u8], ledger: &Ledger) -> Box<dyn FnOnce(u64) + Send> {
        Box::new(self.insight.adopt(statement, ledger))
    }

    fn is_behind(&self) {
        let _ = self.alarm.try_send(());
    }
}

impl Server {
    pub(crate) fn join(
        self: &Arc<Self>,
        peers: &Arc<dyn Peers>,
        alarms: Receiver<()>,
    ) -> Result<()> {
        self.insight.join_cluster(peers);
        self.governor.join_cluster(peers);
        SAVE_COUNTS.serve(peers, &self.statistics, |statistics, ()| statistics.save_counts());
        MAKE_WAY.serve(peers, self, |server, table| {
            server.auto_analyze.interrupt(table, &server.insight);
            Ok(())
        });
        let server = Arc::downgrade(self);
        let thread = std::thread::Builder::new().name("cluster".into());
        thread.spawn(move || keep_up(&server, &alarms)).map(drop).map_err(internal)
    }

    /// Takes in all that other nodes have committed, and returns a snapshot that shows it. Outside a
    /// cluster there is nothing to do.
    pub(crate) fn catch_up(&self) -> Result<Option<Arc<dyn Snapshot>>> {
        if self.peers.is_none() {
            return Ok(None);
        }
        let latest = self.store.snapshot()?;
        let has_new_schema = self.catalog.follow(&*latest)?;
        self.accounts.follow(&*latest)?;
        self.globals.follow(&*latest, |globals| self.apply(globals))?;
        self.governor.follow(&*latest)?;
        self.coprocessor.regions.follow(&*latest)?;
        self.statistics.follow(&*latest)?;
        // The schema may be newer than `latest`, which then could not read all of its tables.
        if has_new_schema { self.store.snapshot().map(Some) } else { Ok(Some(latest)) }
    }

    /// Whether this node does the chores that only one should.
    pub(crate) fn leads(&self) -> bool {
        self.peers.as_ref().is_none_or(|peers| peers.leader() == Some(peers.own()))
    }

    /// Before ANALYZE. Rows that a node counted later would be added to those that the run finds.
    pub(crate) fn gather_row_counts(&self) -> Result<()> {
        let Some(peers) = self.peers.as_deref() else { return Ok(()) };
        // A node that fails here loses or delays only an estimate.
        peers.others().iter().for_each(|node| drop(SAVE_COUNTS.call(peers, node.id, &())));
        self.catch_up().map(drop)
    }

    /// If that fails, the DDL waits for the run to end.
    pub(crate) fn ask_leader_to_make_way(&self, table: TableId) {
        if let Some(peers) = self.peers.as_deref().filter(|_| !self.leads()) {
            peers.leader().inspect(|leader| drop(MAKE_WAY.start(peers, *leader, &table)));
        }
    }
}

fn keep_up(server: &Weak<Server>, alarms: &Receiver<()>) {
    while alarms.recv_timeout(CATCH_UP_EVERY) != Err(RecvTimeoutError::Disconnected)
        && let Some(server) = server.upgrade()
    {
        if let Err(error) = server.catch_up() {
            tracing::warn!("cannot follow the other nodes: {}", error.message());
        }
    }
}

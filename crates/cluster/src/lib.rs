//! Several nodes on one MongoDB replica set or sharded cluster. `docs/cluster.md` is its manual.
//!
//! MongoDB replicates, shards, and commits across shards. This crate adds three things:
//!
//! - **The store**, which packs runs of keys into documents. Every commit also advances its node's
//!   *head*, one small document. Reading the heads shows whether anything has been committed.
//! - **Members.** Nodes find each other through MongoDB, and one of them holds a lease.
//! - **Locks and counters**, which that *leader* serves. A node holds its locks for a *term*, which is
//!   written in its heads, and a commit fails unless its term is still there. The leader changes that
//!   term before it gives the locks to anyone else. So clocks decide only when a node is given up on,
//!   and never whether a commit is safe.

mod deployment;
mod engine;
mod errors;
mod heads;
mod leader;
mod locks;
mod members;
mod pulse;
mod settings;
mod store;
mod transport;
mod url;

use std::net::TcpListener;
use std::sync::Arc;

use reckon_error::Result;
use reckon_meter::Ledger;
use reckon_peers::Peers;
use reckon_store::{Key, Store};
use reckon_txn::LockService;

use crate::engine::Engine;
use crate::heads::KnownCommits;
use crate::leader::Leader;
use crate::locks::LockClient;
use crate::members::Members;
use crate::settings::Settings;
use crate::store::MongoStore;
use crate::transport::Transport;
pub use crate::url::StoreUrl;

pub struct JoinOptions {
    pub url: StoreUrl,
    /// Where other nodes' requests arrive.
    pub listener: TcpListener,
    /// The host and port by which they reach it.
    pub address: String,
    /// Sorts keys into the families that [stamps](reckon_store::Snapshot::stamp) are kept for. There
    /// should be at most some hundreds.
    pub family: fn(&[u8]) -> u16,
}

/// This node's part in a cluster. Dropping it leaves the cluster.
pub struct Cluster {
    engine: Arc<Engine>,
    members: Arc<Members>,
    transport: Arc<Transport>,
    locks: Arc<LockClient>,
    store: Arc<MongoStore>,
    leader: Arc<Leader>,
}

impl Cluster {
    /// Sets up the database if it is empty. Returns once this node can take locks.
    pub fn join(JoinOptions { url, listener, address, family }: JoinOptions) -> Result<Self> {
        let engine = Arc::new(Engine::connect(url)?);
        let settings = Settings::open(&engine)?;
        deployment::check(&engine)?;
        let members = Members::register(engine.clone(), address)?;
        let transport = Transport::start(listener, &settings.credentials, members.clone())?;
        let peers: Arc<dyn Peers> = transport.clone();
        let known_commits = Arc::new(KnownCommits::default());
        let locks =
            Arc::new(LockClient::new(peers.clone(), members.clone(), known_commits.clone()));
        let store = MongoStore::open(&engine, &members, &locks, &peers, known_commits, family)?;
        let store = Arc::new(store);
        let leader = Leader::start(engine.clone(), members.clone(), store.clone(), &peers)?;
        let cluster = Self { engine, members, transport, locks, store, leader };
        cluster.members.start()?;
        cluster.locks.start()?;
        cluster.store.start_recovery()?;
        cluster.locks.term(Ledger::server()).map(|_| cluster)
    }

    pub fn store(&self) -> Arc<dyn Store> {
        self.store.clone()
    }

    pub fn peers(&self) -> Arc<dyn Peers> {
        self.transport.clone()
    }

    pub fn locks(&self) -> Arc<dyn LockService> {
        self.locks.clone()
    }

    /// Gives at least the keys of a family that were written between two snapshots, which go by their
    /// [addresses](reckon_store::Snapshot::address). `None` if some node cannot tell.
    pub fn written_between(&self) -> impl Fn(u16, &[u8], &[u8]) -> Option<Vec<Key>> + use<> {
        let peers = self.transport.clone();
        move |family, older, newer| store::written_between(&*peers, family, older, newer)
    }

    /// Lists this node as [live](Peers::live), so call it once every method is served.
    pub fn announce(&self, instance: &str) -> Result<()> {
        self.members.announce(instance)
    }

    /// Whether a copy into this cluster has begun, and has not been verified.
    pub fn is_half_filled(&self) -> Result<bool> {
        Ok(Settings::open(&self.engine)?.is_half_filled)
    }

    pub fn set_half_filled(&self, is_half_filled: bool) -> Result<()> {
        Settings::set_half_filled(&self.engine, is_half_filled)
    }

    /// The addresses of the other nodes that are running, announced or not.
    pub fn running_peers(&self) -> Vec<String> {
        self.members.running_peers()
    }
}

/// Whatever fails here, the other nodes give up on this one within seconds.
impl Drop for Cluster {
    fn drop(&mut self) {
        self.leader.give_back_counters();
        self.locks.leave();
        self.members.leave();
        self.transport.stop();
    }
}

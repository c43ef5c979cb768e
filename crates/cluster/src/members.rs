//! Which nodes are running, and which of them holds the lease.
//!
//! Each node stamps its document twice a second, with MongoDB's clock, and reads the others. The
//! lease lasts for as long as its holder does that.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use mongodb::bson::{DateTime, Document, doc};
use parking_lot::Mutex;
use reckon_error::{Result, internal};
use reckon_meter::{NextRound, Worker};
use reckon_peers::{MOST_NODES, Node, NodeId, PROTOCOL};
use serde::Deserialize;

use crate::engine::{Attempt, Engine, Failure, THREAD_NAME, find, modified, modify, parsed, with};
use crate::errors;
use crate::pulse::Pulse;

pub(crate) const NODES: &str = "nodes";
/// The id of the lease's document, among those of the nodes.
const LEASE: i32 = 0;

pub(crate) const HEARTBEAT: Duration = Duration::from_millis(500);
/// A node is given up on after this. It may come back, without its locks.
pub(crate) const SILENCE_TIMEOUT: Duration = Duration::from_secs(4);
/// After this it may not come back: its id is free, and its temporary tables are garbage.
const RETIREMENT: Duration = Duration::from_secs(3600);

/// A node's document, or the lease's.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Record {
    #[serde(rename = "_id")]
    id: i32,
    /// Chosen at random for each run of a node. The lease has its holder's.
    token: i64,
    seen: Option<DateTime>,
    address: String,
    /// Empty until the node is announced.
    instance: String,
    protocol: i32,
    /// Of the lease. It rises with each new holder.
    epoch: i64,
}

/// The cluster at the last beat.
#[derive(Default)]
pub(crate) struct ClusterView {
    running: Vec<Record>,
    pub(crate) announced: Arc<[Node]>,
    pub(crate) epoch: u64,
    /// `None` while the lease's holder is silent.
    pub(crate) leader: Option<NodeId>,
}

pub(crate) struct Members {
    engine: Arc<Engine>,
    pub(crate) own: NodeId,
    pub(crate) token: i64,
    pub(crate) view: ArcSwap<ClusterView>,
    /// The time of the last beat, and since when there has been no gap. `None` once it has left.
    beats: Mutex<Option<(DateTime, DateTime)>>,
    is_expelled: AtomicBool,
    pulse: Pulse,
    worker: Worker,
}

impl Record {
    fn silence(&self, now: DateTime) -> Duration {
        self.seen.map_or(Duration::MAX, |seen| now.saturating_duration_since(seen))
    }
}

impl ClusterView {
    pub(crate) fn address_of(&self, node: NodeId) -> Option<&str> {
        self.running.iter().find(|it| it.id == i32::from(node)).map(|it| &*it.address)
    }
}

impl Members {
    /// Takes the id that a node at this address had, or else the lowest free one.
    pub(crate) fn register(engine: Arc<Engine>, address: String) -> Result<Arc<Self>> {
        let token = fastrand::i64(1..);
        let started = Instant::now();
        let own: Record = engine.retry(None, || {
            let now = clock(&engine)?;
            let records = records(&engine)?;
            let refusal = |reason: String| Failure::from(errors::unusable(&engine.url, reason));
            let others = || records.iter().filter(|it| it.id != LEASE && it.token != token);
            let is_in_the_way = |it: &&Record| it.address == address || it.protocol != PROTOCOL;
            match others().filter(|it| it.silence(now) < SILENCE_TIMEOUT).find(is_in_the_way) {
                // It may have crashed a moment ago.
                Some(_) if started.elapsed() < SILENCE_TIMEOUT + HEARTBEAT => {
                    return Err(Failure::transient(""));
                }
                Some(it) if it.address == address => {
                    return Err(refusal(format!("another node has the peer address {address}")));
                }
                Some(it) => {
                    let other = &it.address;
                    let theirs = it.protocol;
                    let reason = format!(
                        "the node at {other} speaks protocol {theirs}, and this one {PROTOCOL}"
                    );
                    return Err(refusal(reason));
                }
                None => {}
            }
            let old = |id: i32| records.iter().find(|it| it.id == id);
            let is_free = |id: &i32| old(*id).is_none_or(|it| it.silence(now) >= RETIREMENT);
            let id = (records.iter().find(|it| it.address == address).map(|it| it.id))
                .or_else(|| (1..=i32::from(MOST_NODES)).find(is_free))
                .ok_or_else(|| {
                    refusal(format!("{MOST_NODES} nodes have run on it in the last hour"))
                })?;
            let query = doc! { "_id": id, "token": old(id).map(|it| it.token) };
            let fields =
                doc! { "token": token, "address": &address, "instance": "", "protocol": PROTOCOL };
            let update = doc! { "$set": fields, "$currentDate": { "seen": true } };
            let reply = engine.run(with(modify(NODES, query, update), doc! { "upsert": true }))?;
            modified(&reply)?.ok_or_else(|| Failure::transient("another node took the id"))
        })?;
        let beats = Mutex::new(own.seen.map(|seen| (seen, DateTime::from_millis(0))));
        Ok(Arc::new(Self {
            engine,
            own: own.id as NodeId,
            token,
            view: ArcSwap::default(),
            beats,
            is_expelled: false.into(),
            pulse: Pulse::new(),
            worker: Worker::new(THREAD_NAME, THREAD_NAME),
        }))
    }

    /// The node's heads must exist by now, so that any leader to come finds them.
    pub(crate) fn start(self: &Arc<Self>) -> Result<()> {
        self.engine.retry(None, || self.heartbeat(doc! {}))?;
        let round = |members: &Arc<Self>| {
            let is_member = members.heartbeat(doc! {}).unwrap_or_else(|failure| {
                let error = members.engine.error(failure);
                tracing::warn!("{}", error.message());
                members.pulse.fail(error.message());
                true
            });
            if is_member { NextRound::After(HEARTBEAT) } else { NextRound::Never }
        };
        self.worker.start_on(self, NextRound::Now, round).map_err(internal)
    }

    pub(crate) fn announce(&self, instance: &str) -> Result<()> {
        self.engine
            .retry(None, || self.heartbeat(doc! { "$set": { "instance": instance } }))
            .map(drop)
    }

    /// Frees its id, and the lease if it has that.
    pub(crate) fn leave(&self) {
        *self.beats.lock() = None;
        let update = doc! { "$unset": { "seen": true } };
        let _ = self.engine.run(modify(NODES, self.own_document(), update));
    }

    pub(crate) fn check_membership(&self) -> Result<()> {
        if self.is_expelled.load(Relaxed) { Err(errors::expelled()) } else { Ok(()) }
    }

    /// Each beat is a write to a majority of the primary shard, as a commit begins with.
    pub(crate) fn problem(&self) -> Option<String> {
        match self.check_membership() {
            Ok(()) => self.pulse.problem(|| self.engine.silence("it does not answer")),
            Err(error) => Some(error.message().into()),
        }
    }

    pub(crate) fn running_peers(&self) -> Vec<String> {
        let view = self.view.load();
        view.running
            .iter()
            .filter(|it| it.token != self.token)
            .map(|it| it.address.clone())
            .collect()
    }

    /// As MongoDB has it now.
    pub(crate) fn unretired_peers(&self) -> Result<Vec<NodeId>> {
        self.engine.retry(None, || {
            let now = clock(&self.engine)?;
            let counts = |it: &Record| {
                it.id != LEASE && it.token != self.token && it.silence(now) < RETIREMENT
            };
            Ok(records(&self.engine)?
                .into_iter()
                .filter(counts)
                .map(|it| it.id as NodeId)
                .collect())
        })
    }

    fn own_document(&self) -> Document {
        doc! { "_id": i32::from(self.own), "token": self.token }
    }

    /// Returns whether it is still a member.
    fn heartbeat(&self, update: Document) -> Attempt<bool> {
        let mut beats = self.beats.lock();
        let Some((last, mut steady_since)) = *beats else { return Ok(false) };
        let update = with(update, doc! { "$currentDate": { "seen": true } });
        let command = modify(NODES, self.own_document(), update);
        let now = modified::<Record>(&self.engine.run(command)?)?.and_then(|own| own.seen);
        let Some(now) = now.filter(|now| now.saturating_duration_since(last) < RETIREMENT) else {
            tracing::error!("{}", errors::expelled().message());
            self.is_expelled.store(true, Relaxed);
            *beats = None;
            self.view.store(Arc::default());
            return Ok(false);
        };
        if now.saturating_duration_since(last) > SILENCE_TIMEOUT / 2 {
            steady_since = now;
        }
        *beats = Some((now, steady_since));
        // After a failover every node has been silent. Each gets time to be heard again.
        self.refresh_view(now, now.saturating_duration_since(steady_since) >= SILENCE_TIMEOUT / 2)?;
        self.pulse.succeed();
        Ok(true)
    }

    fn refresh_view(&self, now: DateTime, may_expire_nodes: bool) -> Attempt<()> {
        let mut running = records(&self.engine)?;
        let mut lease = running.extract_if(.., |it| it.id == LEASE).next().unwrap_or_default();
        let before = self.view.load();
        let was_running = |it: &Record| before.running.iter().any(|known| known.token == it.token);
        running
            .retain(|it| it.silence(now) < SILENCE_TIMEOUT || !may_expire_nodes && was_running(it));
        if may_expire_nodes && running.iter().all(|it| it.token != lease.token) {
            let update = doc! { "$set": { "token": self.token }, "$inc": { "epoch": 1_i64 } };
            let query = doc! { "_id": LEASE, "epoch": lease.epoch };
            lease = modified(&self.engine.run(modify(NODES, query, update))?)?.unwrap_or(lease);
        }
        let announced = running.iter().filter(|it| !it.instance.is_empty());
        let announced =
            announced.map(|it| Node { id: it.id as NodeId, instance: it.instance.clone() });
        self.view.store(Arc::new(ClusterView {
            announced: announced.collect(),
            epoch: lease.epoch as u64,
            leader: running.iter().find(|it| it.token == lease.token).map(|it| it.id as NodeId),
            running,
        }));
        Ok(())
    }
}

/// In order of id. Only what no failover can undo, or two nodes could hold the lease in one epoch.
fn records(engine: &Engine) -> Attempt<Vec<Record>> {
    let options = doc! { "sort": { "_id": 1 }, "readConcern": { "level": "majority" } };
    parsed(&engine.run(with(find(NODES, doc! {}, usize::from(MOST_NODES) + 1), options))?)
}

/// MongoDB's. It also makes the lease's document if there is none.
fn clock(engine: &Engine) -> Attempt<DateTime> {
    let update = doc! { "$currentDate": { "seen": true }, "$setOnInsert": { "epoch": 0_i64 } };
    let reply =
        engine.run(with(modify(NODES, doc! { "_id": LEASE }, update), doc! { "upsert": true }))?;
    modified::<Record>(&reply)?.and_then(|it| it.seen).ok_or_else(|| Failure::transient("no time"))
}

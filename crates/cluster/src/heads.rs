//! The heads: a small document for each line of commits, of which a node has two.
//!
//! A commit first changes its head, and so holds it until MongoDB has decided that commit. That one
//! write does the work of three:
//!
//! - It counts the commit, in all and for each family of keys, so readers learn what has changed.
//! - It matches only while the node's term is there, which fences off a node that lost its locks.
//! - Whoever manages to write the head afterwards knows that the commit is over, and how it ended.

use std::collections::BTreeMap;

use mongodb::bson::{Document, Timestamp, doc};
use parking_lot::Mutex;
use reckon_peers::{MOST_NODES, NodeId};
use serde::{Deserialize, Serialize};

use crate::engine::{Attempt, Engine, Waiter, find, modified, modify, parsed, with};

pub(crate) const HEADS: &str = "heads";
const MOST_HEADS: usize = 2 * (MOST_NODES as usize + 1);
/// Of a wait for a transaction that holds a head.
const LONGEST_PREEMPTION_MS: i32 = 2000;

pub(crate) type HeadId = i32;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Head {
    #[serde(rename = "_id")]
    pub(crate) id: HeadId,
    pub(crate) term: i64,
    pub(crate) commits: i64,
    /// Commits by the number of a family that they wrote to.
    pub(crate) families: BTreeMap<String, i64>,
    /// Commits that wrote the record of a staged commit.
    record_changes: i64,
    /// Of the run of a node that has the head.
    token: i64,
    /// The MongoDB session that makes the commits.
    session: Option<Document>,
}

/// A head as a snapshot has it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct HeadCount {
    pub(crate) id: HeadId,
    pub(crate) token: i64,
    pub(crate) commits: i64,
}

/// How many commits each head has counted.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Progress(BTreeMap<HeadId, i64>);

/// Commits that this node knows of. No snapshot may miss them, even if it comes from a primary that
/// has been deposed without knowing. They travel with the locks, so a holder reads the last holder's.
#[derive(Default)]
pub(crate) struct KnownCommits(Mutex<Progress>);

impl HeadCount {
    pub(crate) fn of(heads: &[Head]) -> Vec<Self> {
        let used = heads.iter().filter(|it| it.commits > 0);
        used.map(|it| Self { id: it.id, token: it.token, commits: it.commits }).collect()
    }
}

impl Progress {
    pub(crate) fn of(heads: &[Head]) -> Self {
        Self(heads.iter().filter(|it| it.commits > 0).map(|it| (it.id, it.commits)).collect())
    }

    /// Of any two snapshots, the one with the greater sum shows all that the other does.
    pub(crate) fn version(&self) -> u64 {
        self.0.values().sum::<i64>() as u64
    }

    pub(crate) fn covers(&self, other: &Self) -> bool {
        other.0.iter().all(|(head, commits)| self.0.get(head) >= Some(commits))
    }
}

impl KnownCommits {
    pub(crate) fn get(&self) -> Progress {
        self.0.lock().clone()
    }

    pub(crate) fn raise(&self, to: &Progress) {
        to.0.iter().for_each(|(head, commits)| self.raise_one(*head, *commits));
    }

    pub(crate) fn raise_one(&self, head: HeadId, commits: i64) {
        let mut progress = self.0.lock();
        let known = progress.0.entry(head).or_default();
        *known = commits.max(*known);
    }
}

/// For small commits and for large ones.
pub(crate) fn of_node(node: NodeId) -> [HeadId; 2] {
    [0, 1].map(|lane| 2 * HeadId::from(node) + lane)
}

pub(crate) fn node_of(head: HeadId) -> NodeId {
    (head / 2) as NodeId
}

pub(crate) fn find_all(projection: Document) -> Document {
    with(find(HEADS, doc! {}, MOST_HEADS), doc! { "projection": projection })
}

/// The heads' counts as their shard has them now, and a time at or after that.
pub(crate) fn latest(engine: &Engine, waiter: Waiter) -> Attempt<(Vec<Head>, Timestamp)> {
    let query = find_all(doc! { "commits": 1, "record_changes": 1 });
    let reply = engine.read(with(query, doc! { "readConcern": { "level": "local" } }), waiter)?;
    Ok((parsed(&reply)?, reply.get_timestamp("operationTime")?))
}

pub(crate) fn record_changes(heads: &[Head]) -> u64 {
    heads.iter().map(|head| head.record_changes as u64).sum()
}

/// Ends any commit that is under way on a head, and applies `update`. Returns the head as it is
/// then, unless `filter` does not match it.
pub(crate) fn preempt(
    engine: &Engine,
    id: HeadId,
    filter: Document,
    update: Document,
) -> Attempt<Option<Head>> {
    let filter = with(doc! { "_id": id }, filter);
    let old = parsed::<Head>(&engine.run(find(HEADS, filter.clone(), 1))?)?.pop();
    if let Some(session) = old.and_then(|head| head.session) {
        // A transaction whose node or mongos has died would hold its documents for a minute. This
        // only saves that wait, so it may fail.
        let _ = engine.run_as_admin(doc! { "killSessions": [session] });
    }
    // An update that changes nothing would not wait for the transaction.
    let update = with(update, doc! { "$inc": { "seizures": 1_i64 } });
    let options = doc! { "upsert": filter.len() == 1, "maxTimeMS": LONGEST_PREEMPTION_MS };
    modified(&engine.run(with(modify(HEADS, filter, update), options))?)
}

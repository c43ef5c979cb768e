//! Looks at start-up for settings of MongoDB that would make statements fail much later.
//!
//! mongos shows neither a shard's arbiters nor its parameters, so each mongod is asked directly. A node
//! needs no way to them for anything else, so what cannot be learnt is only a warning.

use mongodb::bson::{RawDocument, doc};
use reckon_error::Result;

use crate::engine::{ARBITERS_REFUSE, Attempt, Engine, Failure, Login};
use crate::errors;

const WINDOW: &str = "minSnapshotHistoryWindowInSeconds";
/// What `docs/cluster.md` advises.
const LEAST_WINDOW_SECONDS: i64 = 3600;
/// The name under which mongos lists its config servers.
const CONFIG: &str = "config";

struct ReplicaSet {
    name: String,
    hosts: Vec<String>,
}

/// What one mongod says.
struct Member<'a> {
    set: &'a str,
    host: &'a str,
    arbiter: Option<String>,
    window_seconds: Attempt<i64>,
}

/// Refuses shards with an arbiter, and warns of a snapshot window that a dump may outlast.
pub(crate) fn check(engine: &Engine) -> Result<()> {
    let sets = match replica_sets(engine) {
        Ok(sets) => sets,
        Err(failure) => {
            warn_of_unknown_window(engine, "the shards, nor look for arbiters there", &failure);
            return Ok(());
        }
    };
    let members = std::thread::scope(|scope| {
        let hosts = sets.iter().flat_map(|set| set.hosts.iter().map(|host| (&set.name, host)));
        let asked = hosts.map(|(set, host)| scope.spawn(|| Member::ask(engine, set, host)));
        Vec::from_iter(Vec::from_iter(asked).into_iter().filter_map(|it| it.join().ok()))
    });
    let has_shards = sets.iter().filter(|set| set.name != CONFIG).count() > 1;
    for Member { set, arbiter, .. } in members.iter().filter(|_| has_shards) {
        if let Some(arbiter) = arbiter {
            let reason = format!("the shard `{set}` has the arbiter {arbiter}. {ARBITERS_REFUSE}");
            return Err(errors::unusable(&engine.url, reason));
        }
    }
    let windows = members.iter().filter_map(|it| Some((it.window_seconds.as_ref().ok()?, it.host)));
    if let Some((seconds, host)) = windows.min().filter(|it| *it.0 < LEAST_WINDOW_SECONDS) {
        tracing::warn!(
            "MongoDB's {WINDOW} is {seconds} on {host}, so a dump, a backup or a transaction that \
             takes longer fails with 9006. Set it to {LEAST_WINDOW_SECONDS} or more on every mongod"
        );
    }
    let mut unknown = members.iter().filter_map(|it| Some((it, it.window_seconds.as_ref().err()?)));
    if let Some((member, failure)) = unknown.next() {
        warn_of_unknown_window(engine, member.host, failure);
    }
    Ok(())
}

fn warn_of_unknown_window(engine: &Engine, place: &str, failure: &Failure) {
    let users = if engine.is_sharded { ", through mongos and on each shard" } else { "" };
    tracing::warn!(
        "cannot read MongoDB's {WINDOW} on {place}: {}. That takes the role clusterMonitor{users}. \
         See that it is {LEAST_WINDOW_SECONDS} or more, or a long dump fails with 9006",
        failure.reason()
    );
}

fn replica_sets(engine: &Engine) -> Attempt<Vec<ReplicaSet>> {
    if !engine.is_sharded {
        let hello = engine.run(doc! { "hello": 1 })?;
        let hosts = [strings(&hello, "hosts"), strings(&hello, "passives")].concat();
        return Ok(vec![ReplicaSet { name: hello.get_str("setName")?.into(), hosts }]);
    }
    let reply = engine.run_as_admin(doc! { "getShardMap": 1 })?;
    let mut sets = Vec::new();
    for entry in reply.get_document("map")? {
        let (name, address) = entry?;
        // It has the form `set/host,host`.
        let hosts = address.as_str().and_then(|it| it.rsplit('/').next()).unwrap_or_default();
        let hosts = hosts.split(',').map(String::from).collect();
        sets.push(ReplicaSet { name: name.as_str().into(), hosts });
    }
    Ok(sets)
}

impl<'a> Member<'a> {
    fn ask(engine: &Engine, set: &'a str, host: &'a str) -> Self {
        // Anyone may ask this, and a shard need not know the user.
        let hello = engine.run_on_member(host, Login::Anonymous, doc! { "hello": 1 });
        let arbiter = hello.as_ref().ok().and_then(|hello| strings(hello, "arbiters").pop());
        let window_seconds = hello.and_then(|_| {
            let command = doc! { "getParameter": 1, WINDOW: 1 };
            let reply = engine.run_on_member(host, Login::AsInUrl, command)?;
            Ok(reply.get_i32(WINDOW).map(i64::from).or_else(|_| reply.get_i64(WINDOW))?)
        });
        Self { set, host, arbiter, window_seconds }
    }
}

fn strings(reply: &RawDocument, field: &str) -> Vec<String> {
    let values = reply.get_array(field).into_iter().flatten();
    values.filter_map(|it| it.ok()?.as_str().map(String::from)).collect()
}

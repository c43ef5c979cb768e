//! Groups and watches that several nodes share.
//!
//! Every node has a bucket with a group's whole rate, and tells the others what it spends. So all the
//! buckets see the same debt, a moment apart, and any one node can use the rate while the rest idle.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use reckon_catalog::Change;
use reckon_error::Result;
use reckon_insight::DEFAULT_GROUP;
use reckon_meter::ServerOwned;
use reckon_peers::Method;
use reckon_store::Snapshot;

use super::Governor;
use super::definition::Definition;
use super::group::Group;
use super::history::History;
use super::stored::RecordKind;
use super::watches::Watch;

/// A group's name, its rate as the sender knows it, and request units.
type Spent = (String, Option<u64>, f64);

const SPENT: Method<Vec<Spent>, ()> = Method::new("spent");

impl Governor {
    pub(super) fn serve_peers(self: &Arc<Self>) {
        SPENT.serve(&self.peers, self, Self::receive_spending);
    }

    /// Takes in what other nodes have changed, up to `seen`.
    pub fn follow(&self, seen: &dyn Snapshot) -> Result<bool> {
        self.mirror.follow(seen, |latest| self.reload(latest))
    }

    pub(super) fn broadcast_spending(&self) {
        let peers = &*self.peers;
        let unsent = |it: &Arc<Group>| {
            (it.name.clone(), it.definition.load().ru_per_sec, it.bucket.lock().take_unsent_units())
        };
        let spent = Vec::from_iter(self.groups().iter().map(unsent).filter(|it| it.2 > 0.0));
        if !spent.is_empty() {
            peers.others().iter().for_each(|node| drop(SPENT.start(peers, node.id, &spent)));
        }
    }

    fn receive_spending(&self, spent: Vec<Spent>) -> Result<()> {
        let group_at = |name: &str, rate: Option<u64>| {
            self.group(name).ok().filter(|group| group.definition.load().ru_per_sec == rate)
        };
        // A new group or rate starts without debt, so it must be known before what is spent under it.
        if spent.iter().any(|(name, rate, _)| group_at(name, *rate).is_none()) {
            self.follow(&*self.stored.store.snapshot()?)?;
        }
        for (name, rate, units) in spent {
            if let Some(group) = group_at(&name, rate) {
                group.bucket.lock().spend(units, Instant::now());
            }
        }
        Ok(())
    }

    pub(super) fn begin_change(&self) -> Result<Change<'_>> {
        self.mirror.change(|latest| self.reload(latest))
    }

    /// A group that is still there keeps its bucket and its usage.
    pub(super) fn reload(&self, snapshot: &dyn Snapshot) -> Result<()> {
        let mut definitions = BTreeMap::from([(DEFAULT_GROUP.into(), Definition::default())]);
        for (name, definition) in self.stored.load_from(snapshot, RecordKind::Group)? {
            definitions.insert(String::from_utf8_lossy(&name).into_owned(), definition);
        }
        let mut watches = BTreeMap::<String, Vec<Watch>>::new();
        for (_, watch) in self.stored.load_from::<Watch>(snapshot, RecordKind::Watch)? {
            let mut last_id = self.last_watch_id.lock();
            *last_id = watch.id.max(*last_id);
            watches.entry(watch.group.clone()).or_default().push(watch);
        }
        let mut old = BTreeMap::clone(&self.groups.read());
        let groups = definitions.into_iter().map(|(name, definition)| {
            let group = old.remove(&name).inspect(|known| known.redefine(&definition));
            let group = group.unwrap_or_else(|| Group::new(name.clone(), &definition));
            self.forget_watches(
                group.watches.replace_all(&watches.remove(&name).unwrap_or_default()),
            );
            (name, group)
        });
        let groups = ServerOwned::new(|| groups.collect());
        if !old.is_empty() {
            self.update_daily_totals();
        }
        *self.groups.write() = groups;
        old.values().for_each(|dropped| dropped.is_dropped.store(true, Relaxed));
        self.forget_watches(watches.into_values().flatten().map(|watch| watch.id));
        self.monitor.wake();
        Ok(())
    }

    /// With what the other nodes have saved.
    pub(super) fn whole_history(&self) -> Result<History> {
        if self.stored.store.limits().sees_every_commit {
            return Ok(History::clone(&self.history.lock()));
        }
        self.stored.save().and_then(|()| History::load(&self.stored))
    }
}

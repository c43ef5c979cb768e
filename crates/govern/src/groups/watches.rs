//! The statements that get an action before they run.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::RwLock;
use reckon_error::Result;
use reckon_insight::{DEFAULT_GROUP, SqlInfo};
use reckon_meter::ServerOwned;
use reckon_sql::Digest;
use reckon_sql::ast::GroupSetting;
use reckon_store::WriteBatch;
use serde::{Deserialize, Serialize};

use super::group::Group;
use super::rules::{Action, Likeness};
use super::stored::{RecordKind, json, key, now_ms};
use super::{Governor, errors};

const MOST_WATCHES: usize = 1000;

/// What a watch looks for.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pattern {
    pub(super) likeness: Likeness,
    /// The statement, or a digest in hexadecimal.
    pub(super) text: String,
    /// With an exact text, which may have been cut short.
    sql_digest: Option<String>,
}

impl Pattern {
    pub fn exact(sql: &SqlInfo) -> Self {
        let sql_digest = Some(sql.digest.to_string());
        Self { likeness: Likeness::Exact, text: sql.sample.clone(), sql_digest }
    }

    pub fn similar(digest: Digest) -> Self {
        Self { likeness: Likeness::Similar, text: digest.to_string(), sql_digest: None }
    }

    pub fn plan(digest: Digest) -> Self {
        Self { likeness: Likeness::Plan, ..Self::similar(digest) }
    }

    /// `None` if it takes a plan, and there is none.
    pub(super) fn of(likeness: Likeness, sql: &SqlInfo, plan: Option<Digest>) -> Option<Self> {
        match likeness {
            Likeness::Exact => Some(Self::exact(sql)),
            Likeness::Similar => Some(Self::similar(sql.digest)),
            Likeness::Plan => plan.map(Self::plan),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Watch {
    pub(super) id: u64,
    pub(super) group: String,
    pub(super) start_ms: i64,
    pub(super) end_ms: Option<i64>,
    pub(super) pattern: Pattern,
    pub(super) action: Action,
    /// The server that caught a runaway, and the rule that it broke. `None` if a user added it.
    pub(super) origin: Option<(String, String)>,
}

impl Watch {
    fn has_ended(&self, now_ms: i64) -> bool {
        self.end_ms.is_some_and(|end_ms| end_ms <= now_ms)
    }
}

/// One group's watches.
#[derive(Default)]
pub(super) struct WatchList {
    by_pattern: RwLock<ServerOwned<HashMap<Pattern, Watch>>>,
    /// Spares the statements of most groups the lock.
    has_any: AtomicBool,
}

impl WatchList {
    pub(super) fn is_empty(&self) -> bool {
        !self.has_any.load(Relaxed)
    }

    pub(super) fn find(&self, pattern: &Pattern) -> Option<Watch> {
        self.by_pattern.read().get(pattern).filter(|watch| !watch.has_ended(now_ms())).cloned()
    }

    /// Those that have not ended.
    pub(super) fn current(&self) -> Vec<Watch> {
        let now_ms = now_ms();
        self.by_pattern.read().values().filter(|it| !it.has_ended(now_ms)).cloned().collect()
    }

    /// Returns the id of the watch that it replaces.
    pub(super) fn insert(&self, watch: &Watch) -> Option<u64> {
        let mut watches = self.by_pattern.write();
        self.has_any.store(true, Relaxed);
        watches.change(|it| it.insert(watch.pattern.clone(), watch.clone()).map(|old| old.id))
    }

    /// Returns the ids of those that a later one replaces.
    pub(super) fn replace_all(&self, watches: &[Watch]) -> Vec<u64> {
        let new = Self::default();
        let replaced = watches.iter().filter_map(|watch| new.insert(watch)).collect();
        let mut watches = self.by_pattern.write();
        *watches = new.by_pattern.into_inner();
        self.has_any.store(!watches.is_empty(), Relaxed);
        replaced
    }

    /// Returns their ids.
    fn remove(&self, chosen: impl Fn(&Watch) -> bool) -> Vec<u64> {
        let mut watches = self.by_pattern.write();
        let ids = Vec::from_iter(watches.values().filter(|it| chosen(it)).map(|it| it.id));
        watches.change(|watches| watches.retain(|_, watch| !chosen(watch)));
        self.has_any.store(!watches.is_empty(), Relaxed);
        ids
    }
}

impl Governor {
    /// QUERY WATCH ADD. It replaces a watch for the same pattern, and returns the new one's id.
    pub fn add_watch(
        &self,
        group: Option<&str>,
        action: Option<&GroupSetting>,
        pattern: &Pattern,
    ) -> Result<u64> {
        let _change = self.begin_change()?;
        let group = self.group(group.unwrap_or(DEFAULT_GROUP))?;
        let action = match (action, &group.definition.load().query_limit) {
            (Some(action), _) => Action::parse(action)?,
            (None, Some(limit)) => limit.action.clone(),
            (None, None) => {
                let missing = "an ACTION, since the group has no QUERY_LIMIT";
                return Err(errors::incomplete("QUERY WATCH", missing));
            }
        };
        self.check_target(&group.name, &action)?;
        let watch = self.new_watch(&group, pattern.clone(), action)?;
        let id = watch.id;
        let mut batch = WriteBatch::new();
        batch.put(&key(RecordKind::Watch, &id.to_be_bytes()), &json(&watch));
        self.stored.save_with(batch)?;
        self.forget_watches(group.watches.insert(&watch));
        self.stored.save().map(|()| id)
    }

    pub fn remove_watch(&self, id: u64) -> Result<()> {
        let _change = self.begin_change()?;
        let has_it = |group: &Group| group.watches.current().iter().any(|watch| watch.id == id);
        let group = self.groups().into_iter().find(|group| has_it(group));
        let group = group.ok_or_else(|| errors::no_such_watch(id))?;
        let mut batch = WriteBatch::new();
        batch.delete(&key(RecordKind::Watch, &id.to_be_bytes()));
        self.stored.save_with(batch)?;
        group.watches.remove(|watch| watch.id == id);
        Ok(())
    }

    /// Lists a runaway's pattern under the group's rules, unless it is listed or there is no room.
    pub(super) fn watch_runaway(&self, group: &Group, pattern: Pattern, rule: String) {
        let Some(limit) = &group.definition.load().query_limit else { return };
        if group.is_dropped.load(Relaxed) || group.watches.find(&pattern).is_some() {
            return;
        }
        let Ok(mut watch) = self.new_watch(group, pattern, limit.action.clone()) else { return };
        watch.end_ms = limit.watch_ns.map(|ns| watch.start_ms + ns.div_ceil(1_000_000) as i64);
        watch.origin = Some((self.instance.clone(), rule));
        self.stored.put(RecordKind::Watch, &watch.id.to_be_bytes(), &watch);
        self.forget_watches(group.watches.insert(&watch));
    }

    /// A full list makes room by losing its oldest watch that no user added.
    fn new_watch(&self, group: &Group, pattern: Pattern, action: Action) -> Result<Watch> {
        let listed = group.watches.by_pattern.read();
        if listed.len() >= MOST_WATCHES && !listed.contains_key(&pattern) {
            let oldest = listed.values().filter(|it| it.origin.is_some()).map(|it| it.id).min();
            let oldest =
                oldest.ok_or_else(|| errors::too_many("watches in a group", MOST_WATCHES))?;
            drop(listed);
            self.forget_watches(group.watches.remove(|watch| watch.id == oldest));
        }
        let mut last_id = self.last_watch_id.lock();
        *last_id = self.stored.next_id(*last_id);
        self.stored.put(RecordKind::LastWatchId, &[], &*last_id);
        let id = *last_id;
        let group = group.name.clone();
        Ok(Watch { id, group, start_ms: now_ms(), end_ms: None, pattern, action, origin: None })
    }

    /// Removes those that have ended, and all of a dropped group's.
    pub(super) fn prune_watches(&self, group: &Group) {
        let is_dropped = group.is_dropped.load(Relaxed);
        let now_ms = now_ms();
        self.forget_watches(group.watches.remove(|watch| is_dropped || watch.has_ended(now_ms)));
    }

    pub(super) fn forget_watches(&self, ids: impl IntoIterator<Item = u64>) {
        ids.into_iter().for_each(|id| self.stored.delete(RecordKind::Watch, &id.to_be_bytes()));
    }
}

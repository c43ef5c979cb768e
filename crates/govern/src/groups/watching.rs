//! Adds watches to groups, and removes them.

use std::sync::atomic::Ordering::Relaxed;

use reckon_error::Result;
use reckon_insight::DEFAULT_GROUP;
use reckon_sql::ast::GroupSetting;
use reckon_store::WriteBatch;

use super::group::Group;
use super::rules::Action;
use super::stored::{RecordKind, json, key, now_ms};
use super::watches::{Pattern, Watch};
use super::{Governor, errors};

const MOST_WATCHES: usize = 1000;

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

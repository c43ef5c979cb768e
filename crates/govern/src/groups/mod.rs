//! Resource groups, runaway rules and watches. `docs/resource-groups.md` is their manual.
//!
//! Each connection has a supervisor, and is in one group. A statement in a group without limits
//! touches only that supervisor's lock, which is almost never contended. In any other group the
//! supervisor is attached to the statement's ledger, so every check between batches can charge the
//! group's bucket, apply its rules and wait. A monitor thread visits the connections too, for the
//! statements that are blocked, that are in one long pool job, or that began before their group had
//! limits.
//!
//! A thread that holds a supervisor's lock may take a group's or the governor's. Never the reverse,
//! and never a second supervisor's. Only a change and `making_room` come before a supervisor's.

mod bucket;
mod cluster;
mod definition;
mod errors;
mod group;
mod history;
mod member;
mod monitor;
mod rules;
mod runaways;
mod stored;
mod supervisor;
mod tables;
#[cfg(test)]
mod tests;
mod values;
mod watches;
mod watching;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use definition::Definition;
pub use errors::group_in_use;
use group::Group;
pub use group::GroupUsage;
use history::History;
pub use member::Member;
use monitor::Monitor;
use parking_lot::{Mutex, RwLock};
use reckon_catalog::Mirror;
use reckon_catalog::keys::Space;
use reckon_error::Result;
use reckon_insight::DEFAULT_GROUP;
use reckon_meter::ServerOwned;
use reckon_peers::Peers;
use reckon_sql::ast::GroupOptions;
use reckon_sql::quote_identifier;
use reckon_store::{Store, WriteBatch};
use rules::Action;
use stored::{RecordKind, StoredRecords, json, key, now_ms};
use supervisor::ConnectionSupervisor;
pub use supervisor::Oversight;
pub use watches::Pattern;

const LONGEST_NAME: usize = 32;
/// Also bounds the labels of the metrics.
const MOST_GROUPS: usize = 1000;

/// One for each server. Names of groups are in lower case.
pub struct Governor {
    /// How records name this server.
    instance: String,
    stored: StoredRecords,
    groups: RwLock<ServerOwned<BTreeMap<String, Arc<Group>>>>,
    /// A statement that changes groups or watches holds its change while it commits too.
    mirror: Mirror,
    peers: Arc<dyn Peers>,
    last_watch_id: Mutex<u64>,
    history: Mutex<ServerOwned<History>>,
    /// By connection id.
    supervisors: Mutex<ServerOwned<BTreeMap<u32, Arc<ConnectionSupervisor>>>>,
    monitor: Monitor,
}

impl Governor {
    pub fn start(
        store: Arc<dyn Store>,
        peers: Arc<dyn Peers>,
        instance: String,
    ) -> Result<Arc<Self>> {
        let snapshot = store.snapshot()?;
        let mirror = Mirror::new(store.clone(), &[Space::ResourceControl], &*snapshot);
        let stored = StoredRecords::new(store);
        let governor = Arc::new(Self {
            instance,
            groups: RwLock::default(),
            mirror,
            peers,
            last_watch_id: Mutex::new(
                stored.load(RecordKind::LastWatchId)?.pop().map_or(0, |it| it.1),
            ),
            history: Mutex::new(ServerOwned::try_new(|| History::load(&stored))?),
            supervisors: Mutex::default(),
            monitor: Monitor::new(),
            stored,
        });
        governor.reload(&*snapshot)?;
        governor.serve_peers();
        governor.start_threads()?;
        Ok(governor)
    }

    /// Saves the latest records and totals.
    pub fn stop(&self) -> Result<()> {
        self.monitor.stop();
        self.update_daily_totals();
        self.stored.save()
    }

    pub fn create(&self, name: &str, options: &GroupOptions) -> Result<()> {
        let _change = self.begin_change()?;
        if !(1..=LONGEST_NAME).contains(&name.chars().count()) {
            return Err(errors::bad_name(name, LONGEST_NAME));
        }
        let definition = Definition::default().with(options)?;
        if self.group(name).is_ok() {
            return Err(errors::group_exists(name));
        }
        if self.groups.read().len() >= MOST_GROUPS {
            return Err(errors::too_many("resource groups", MOST_GROUPS));
        }
        self.save_definition(name, &definition)?;
        self.groups.write().change(|groups| {
            groups.insert(name.into(), Group::new(name.into(), &definition));
        });
        self.monitor.wake();
        Ok(())
    }

    /// It holds for the group's running statements too.
    pub fn alter(&self, name: &str, options: &GroupOptions) -> Result<()> {
        let _change = self.begin_change()?;
        let group = self.group(name)?;
        let definition = Definition::clone(&group.definition.load()).with(options)?;
        self.save_definition(name, &definition)?;
        group.redefine(&definition);
        self.monitor.wake();
        Ok(())
    }

    /// Its watches go with it. Its running statements end under its limits.
    pub fn drop_group(&self, name: &str) -> Result<()> {
        let _change = self.begin_change()?;
        let group = self.group(name)?;
        let mut batch = WriteBatch::new();
        if name == DEFAULT_GROUP {
            return Err(errors::group_in_use(name, "the server"));
        }
        if let Some(other) = self.groups().iter().find(|other| switches_to(other, name)) {
            return Err(errors::group_in_use(name, format_args!("an action of '{}'", other.name)));
        }
        self.update_daily_totals();
        batch.delete(&key(RecordKind::Group, name.as_bytes()));
        for watch in group.watches.current() {
            batch.delete(&key(RecordKind::Watch, &watch.id.to_be_bytes()));
        }
        self.stored.save_with(batch)?;
        self.groups.write().change(|groups| drop(groups.remove(name)));
        group.is_dropped.store(true, Relaxed);
        self.prune_watches(&group);
        Ok(())
    }

    /// Fails unless there is such a group.
    pub fn require(&self, name: &str) -> Result<()> {
        self.group(name).map(drop)
    }

    /// The statement that would create the group as it is.
    pub fn show_create(&self, name: &str) -> Result<String> {
        let definition = Definition::clone(&self.group(name)?.definition.load());
        Ok(format!("CREATE RESOURCE GROUP {} {definition}", quote_identifier(name)))
    }

    /// What each group's ended statements have used, since the server started.
    pub fn usage(&self) -> Vec<(String, GroupUsage)> {
        self.supervisors().iter().for_each(|supervisor| supervisor.state.lock().flush_usage());
        self.groups().iter().map(|group| (group.name.clone(), *group.usage.lock())).collect()
    }

    fn group(&self, name: &str) -> Result<Arc<Group>> {
        self.groups.read().get(name).cloned().ok_or_else(|| errors::no_such_group(name))
    }

    fn group_or_default(&self, name: &str) -> Arc<Group> {
        let groups = self.groups.read();
        groups.get(name).unwrap_or_else(|| &groups[DEFAULT_GROUP]).clone()
    }

    fn groups(&self) -> Vec<Arc<Group>> {
        self.groups.read().values().cloned().collect()
    }

    fn supervisors(&self) -> Vec<Arc<ConnectionSupervisor>> {
        self.supervisors.lock().values().cloned().collect()
    }

    fn save_definition(&self, name: &str, definition: &Definition) -> Result<()> {
        definition.query_limit.iter().try_for_each(|it| self.check_target(name, &it.action))?;
        let mut batch = WriteBatch::new();
        batch.put(&key(RecordKind::Group, name.as_bytes()), &json(definition));
        self.stored.save_with(batch)
    }

    fn check_target(&self, group: &str, action: &Action) -> Result<()> {
        match action.target() {
            Some(target) if target == group || self.group(target).is_err() => {
                Err(errors::bad_value("ACTION", action, "a switch to another group that exists"))
            }
            _ => Ok(()),
        }
    }

    /// Adds to today's totals what has been used since the last call.
    fn update_daily_totals(&self) {
        self.supervisors().iter().for_each(|supervisor| supervisor.state.lock().flush_usage());
        for group in self.groups() {
            let mut units_in_daily_totals = group.units_in_daily_totals.lock();
            let units = group.usage.lock().request_units;
            let new_units = units - std::mem::replace(&mut *units_in_daily_totals, units);
            if new_units > 0.0 {
                self.history.lock().change(|history| {
                    history.add_units(&group.name, new_units, now_ms(), &self.stored);
                });
            }
        }
    }
}

fn switches_to(group: &Group, target: &str) -> bool {
    let definition = group.definition.load();
    let watches = group.watches.current();
    let by_rule = definition.query_limit.iter().map(|limit| &limit.action);
    by_rule.chain(watches.iter().map(|it| &it.action)).any(|it| it.target() == Some(target))
}

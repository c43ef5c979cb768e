//! The statements that get an action before they run.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::RwLock;
use reckon_insight::SqlInfo;
use reckon_meter::ServerOwned;
use reckon_sql::Digest;
use serde::{Deserialize, Serialize};

use super::rules::{Action, Likeness};
use super::stored::now_ms;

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
    pub(super) fn has_ended(&self, now_ms: i64) -> bool {
        self.end_ms.is_some_and(|end_ms| end_ms <= now_ms)
    }
}

/// One group's watches.
#[derive(Default)]
pub(super) struct WatchList {
    pub(super) by_pattern: RwLock<ServerOwned<HashMap<Pattern, Watch>>>,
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
    pub(super) fn remove(&self, chosen: impl Fn(&Watch) -> bool) -> Vec<u64> {
        let mut watches = self.by_pattern.write();
        let ids = Vec::from_iter(watches.values().filter(|it| chosen(it)).map(|it| it.id));
        watches.change(|watches| watches.retain(|_, watch| !chosen(watch)));
        self.has_any.store(!watches.is_empty(), Relaxed);
        ids
    }
}

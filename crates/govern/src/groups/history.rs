//! The records of runaway statements, and each group's request units by day.

use std::collections::{BTreeMap, VecDeque};

use reckon_error::Result;
use serde::{Deserialize, Serialize};

use super::rules::Action;
use super::stored::{RecordKind, StoredRecords};

pub(super) const DAY_MS: i64 = 24 * 60 * 60 * 1000;
const DAYS_OF_RUNAWAYS: i64 = 7;
const MOST_RUNAWAYS: usize = 4096;
const DAYS_OF_TOTALS: i64 = 92;
/// A runaway that repeats one of the latest records within this time is counted in it.
const REPEAT_WITHIN_MS: i64 = 60_000;
const LATEST_RECORDS: usize = 64;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Runaway {
    pub(super) id: u64,
    pub(super) start_ms: i64,
    pub(super) repeats: u64,
    pub(super) sample_sql: String,
    pub(super) cause: Cause,
}

/// What the repeats of a runaway have in common.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Cause {
    pub(super) group: String,
    pub(super) by_watch: bool,
    pub(super) action: Action,
    /// `None` for a watch that a user added.
    pub(super) rule: Option<String>,
    pub(super) sql_digest: String,
    pub(super) plan_digest: String,
    pub(super) server: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Day {
    pub(super) start_ms: i64,
    pub(super) group: String,
    pub(super) request_units: f64,
}

#[derive(Clone)]
pub(super) struct History {
    /// The oldest first.
    pub(super) runaways: VecDeque<Runaway>,
    /// By their stored names, which puts the oldest first.
    pub(super) days: BTreeMap<Vec<u8>, Day>,
}

impl History {
    pub(super) fn load(stored: &StoredRecords) -> Result<Self> {
        Ok(Self {
            runaways: stored.load(RecordKind::Runaway)?.into_iter().map(|(_, it)| it).collect(),
            days: stored.load(RecordKind::Day)?.into_iter().collect(),
        })
    }

    pub(super) fn add_runaway(
        &mut self,
        cause: Cause,
        sql: &str,
        now_ms: i64,
        stored: &StoredRecords,
    ) {
        let id = stored.next_id(self.runaways.back().map_or(0, |last| last.id));
        let mut latest = self.runaways.iter_mut().rev().take(LATEST_RECORDS);
        let record =
            match latest.find(|it| it.cause == cause && now_ms - it.start_ms < REPEAT_WITHIN_MS) {
                Some(record) => record,
                None => {
                    let first =
                        Runaway { id, start_ms: now_ms, repeats: 0, sample_sql: sql.into(), cause };
                    self.runaways.push_back_mut(first)
                }
            };
        record.repeats += 1;
        stored.put(RecordKind::Runaway, &record.id.to_be_bytes(), record);
        self.forget_old(now_ms, stored);
    }

    pub(super) fn add_units(
        &mut self,
        group: &str,
        units: f64,
        now_ms: i64,
        stored: &StoredRecords,
    ) {
        let start_ms = now_ms - now_ms.rem_euclid(DAY_MS);
        let name =
            [&start_ms.to_be_bytes(), &[stored.store.coordinator().node()][..], group.as_bytes()]
                .concat();
        let empty = || Day { start_ms, group: group.into(), request_units: 0.0 };
        let day = self.days.entry(name.clone()).or_insert_with(empty);
        day.request_units += units;
        stored.put(RecordKind::Day, &name, day);
    }

    /// Sums the nodes' parts.
    pub(super) fn daily_totals(self) -> Vec<Day> {
        let mut totals = BTreeMap::<_, Day>::new();
        for day in self.days.into_values() {
            let total = totals.entry((day.start_ms, day.group.clone()));
            total.and_modify(|total| total.request_units += day.request_units).or_insert(day);
        }
        totals.into_values().collect()
    }

    pub(super) fn forget_old(&mut self, now_ms: i64, stored: &StoredRecords) {
        while let Some(oldest) = self.runaways.front()
            && (self.runaways.len() > MOST_RUNAWAYS
                || now_ms - oldest.start_ms >= DAYS_OF_RUNAWAYS * DAY_MS)
        {
            stored.delete(RecordKind::Runaway, &oldest.id.to_be_bytes());
            self.runaways.pop_front();
        }
        while let Some(oldest) = self.days.first_entry()
            && now_ms - oldest.get().start_ms >= DAYS_OF_TOTALS * DAY_MS
        {
            stored.delete(RecordKind::Day, &oldest.remove_entry().0);
        }
    }
}

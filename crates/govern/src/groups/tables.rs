//! The system tables about groups, watches and runaways.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use reckon_catalog::{GroupRight, SeenBy, SystemTable, SystemTableBuilder};
use reckon_types::DataType;

use super::history::DAY_MS;
use super::watches::Watch;
use super::{Governor, GroupUsage};

impl Governor {
    /// Each comes with the name of its database.
    pub fn tables(self: &Arc<Self>) -> [(&'static str, Arc<SystemTable>); 5] {
        [
            ("information_schema", self.groups_table()),
            ("information_schema", self.usage_table()),
            ("information_schema", self.watches_table()),
            ("mysql", self.runaways_table()),
            ("mysql", self.days_table()),
        ]
    }

    fn table<Row: Send + 'static>(
        self: &Arc<Self>,
        name: &str,
        seen_by: SeenBy,
        rows: fn(&Self) -> Vec<Row>,
    ) -> SystemTableBuilder<Row> {
        let governor = self.clone();
        SystemTable::build(name, seen_by, move || Ok(rows(&governor)))
    }

    fn groups_table(self: &Arc<Self>) -> Arc<SystemTable> {
        let seen_by = SeenBy::GroupMembers { group: "NAME", all_with: GroupRight::Choose };
        self.table("RESOURCE_GROUPS", seen_by, |governor| {
            governor
                .groups()
                .iter()
                .map(|it| (it.name.clone(), it.definition.load_full()))
                .collect()
        })
        .column("NAME", |(name, _)| name.clone())
        .column("RU_PER_SEC", |(_, it)| it.rate_text())
        .column("PRIORITY", |(_, it)| it.priority_text())
        .column("BURSTABLE", |(_, it)| if it.burstable { "YES" } else { "NO" })
        .typed_column("QUERY_LIMIT", DataType::TEXT, |(_, it)| {
            it.query_limit.as_ref().map(ToString::to_string)
        })
        .column("MEMORY_LIMIT", |(_, it)| it.memory_limit().map(|size| size.to_string()))
        .finish()
    }

    fn usage_table(self: &Arc<Self>) -> Arc<SystemTable> {
        let seen_by = SeenBy::GroupMembers { group: "NAME", all_with: GroupRight::Manage };
        self.table("RESOURCE_GROUP_USAGE", seen_by, Self::live_usage)
            .column("NAME", |(name, _)| name.clone())
            .column("RU", |(_, (usage, _))| usage.request_units)
            .column("CPU_NS", |(_, (usage, _))| usage.cpu_ns)
            .column("WAIT_NS", |(_, (usage, _))| usage.wait_ns)
            .column("MEM", |(_, (_, bytes))| *bytes)
            .column("STATEMENTS", |(_, (usage, _))| usage.statements)
            .finish()
    }

    /// With what running statements have used so far, and the memory that they hold.
    fn live_usage(&self) -> Vec<(String, (GroupUsage, u64))> {
        let mut rows: BTreeMap<_, _> =
            self.usage().into_iter().map(|(name, usage)| (name, (usage, 0))).collect();
        for supervisor in self.supervisors() {
            let state = supervisor.state.lock();
            let Some((usage, bytes)) = rows.get_mut(&state.group.name) else { continue };
            *usage += state.unbooked;
            if let Some(run) = &state.run {
                *usage += run.usage(&run.ledger.totals());
                *bytes += run.ledger.used_bytes();
            }
        }
        rows.into_iter().collect()
    }

    /// It has the text of anyone's statements, as does the list of runaways.
    fn watches_table(self: &Arc<Self>) -> Arc<SystemTable> {
        self.table("RUNAWAY_WATCHES", SeenBy::GroupManagers, |governor| {
            let groups = governor.groups();
            let mut watches: Vec<Watch> =
                groups.iter().flat_map(|it| it.watches.current()).collect();
            watches.sort_unstable_by_key(|watch| watch.id);
            watches
        })
        .column("ID", |it| it.id)
        .column("RESOURCE_GROUP_NAME", |it| it.group.clone())
        .column("START_TIME", |it| time(it.start_ms))
        .column("END_TIME", |it| it.end_ms.and_then(time))
        .column("WATCH", |it| it.pattern.likeness.name())
        .typed_column("WATCH_TEXT", DataType::TEXT, |it| it.pattern.text.clone())
        .column("SOURCE", |it| it.origin.clone().map_or("manual".into(), |(server, _)| server))
        .column("ACTION", |it| it.action.to_string())
        .column("RULE", |it| it.origin.clone().map(|(_, rule)| rule))
        .finish()
    }

    fn runaways_table(self: &Arc<Self>) -> Arc<SystemTable> {
        let governor = self.clone();
        SystemTable::build("tidb_runaway_queries", SeenBy::GroupManagers, move || {
            Ok(governor.whole_history()?.runaways)
        })
        .column("resource_group_name", |it| it.cause.group.clone())
        .column("start_time", |it| time(it.start_ms))
        .column("repeats", |it| it.repeats)
        .column("match_type", |it| if it.cause.by_watch { "watch" } else { "identify" })
        .column("action", |it| it.cause.action.to_string())
        .typed_column("sample_sql", DataType::TEXT, |it| it.sample_sql.clone())
        .column("sql_digest", |it| it.cause.sql_digest.clone())
        .column("plan_digest", |it| it.cause.plan_digest.clone())
        .column("tidb_server", |it| it.cause.server.clone())
        .column("rule", |it| it.cause.rule.clone())
        .finish()
    }

    fn days_table(self: &Arc<Self>) -> Arc<SystemTable> {
        let governor = self.clone();
        SystemTable::build("request_unit_by_group", SeenBy::AllReaders, move || {
            governor.update_daily_totals();
            Ok(governor.whole_history()?.daily_totals())
        })
        .column("start_time", |it| time(it.start_ms))
        .column("end_time", |it| time(it.start_ms + DAY_MS))
        .column("resource_group", |it| it.group.clone())
        .column("total_ru", |it| it.request_units)
        .finish()
    }
}

/// To the second.
fn time(milliseconds: i64) -> Option<Timestamp> {
    Timestamp::from_second(milliseconds.div_euclid(1000)).ok()
}

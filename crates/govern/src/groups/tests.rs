//! What no client can see: the stored bytes, what is kept for how long, and priorities.

use std::sync::Arc;

use reckon_catalog::keys::Space;
use reckon_insight::{Insight, InsightOptions, SqlInfo};
use reckon_meter::{Counts, Priority, Usage};
use reckon_peers::Alone;
use reckon_sql::ast::{GroupOptions, ResourceControl, Statement};
use reckon_sql::{Dialect, Digest, parse_first};
use reckon_store::{MemoryStore, Store};

use super::history::{Cause, DAY_MS, History};
use super::rules::Action;
use super::stored::StoredRecords;
use super::{Governor, Oversight, Pattern};

fn options(text: &str) -> GroupOptions {
    let sql = format!("CREATE RESOURCE GROUP g {text}");
    match &parse_first(sql.as_bytes(), &Dialect::default()).unwrap().statement {
        Statement::ResourceControl(it) if let ResourceControl::Create { options, .. } = &**it => {
            options.clone()
        }
        other => panic!("{other:?}"),
    }
}

fn cause(group: &str) -> Cause {
    Cause {
        group: group.into(),
        by_watch: false,
        action: Action::Kill,
        rule: Some("RU=1".into()),
        sql_digest: "ab".into(),
        plan_digest: String::new(),
        server: "s:1".into(),
    }
}

fn dump(store: &dyn Store) -> Vec<String> {
    let mut lines = Vec::new();
    let mut visit = |name: &[u8], value: &[u8]| {
        lines.push(format!("{} {}", name.escape_ascii(), String::from_utf8_lossy(value)));
        Ok(())
    };
    for space in [Space::ResourceControl, Space::ResourceRecords] {
        space.for_each(&*store.snapshot().unwrap(), &mut visit).unwrap();
    }
    lines.sort();
    lines
}

#[test]
fn the_stored_bytes_never_change() {
    let store = Arc::new(MemoryStore::default());
    let governor = Governor::start(store.clone(), Alone::named(""), "s:1".into()).unwrap();
    let all = "RU_PER_SEC=5 PRIORITY=LOW BURSTABLE MEMORY_LIMIT='1KB' QUERY_LIMIT=(EXEC_ELAPSED='1ms' \
        PROCESSED_KEYS=2 RU=3 CPU_TIME='4ns' MEMORY=5 ACTION=SWITCH_GROUP(default) WATCH=PLAN DURATION='6ns')";
    governor.create("g", &options(all)).unwrap();
    governor.add_watch(Some("g"), None, &Pattern::similar(Digest([0x11; 32]))).unwrap();
    let start_ms = governor.group("g").unwrap().watches.current()[0].start_ms;
    // Far enough ahead that nothing is forgotten as old.
    let mut history = governor.history.lock();
    let then_ms = 100_000 * DAY_MS + 7;
    history.change(|history| {
        history.add_runaway(cause("g"), "DO 1", then_ms, &governor.stored);
        history.add_units("g", 1.5, then_ms, &governor.stored);
    });
    drop(history);
    governor.stop().unwrap();
    let lines = dump(&*store).join("\n").replace(&start_ms.to_string(), "NOW");
    let expected = [
        r#"d\x00\x00\x07\xdb\xa8!\x80\x00\x00g {"start_ms":8640000000000,"group":"g","request_units":1.5}"#,
        concat!(
            r#"gg {"ru_per_sec":5,"priority":"low","burstable":true,"memory_limit_bytes":1024,"query_limit":"#,
            r#"{"thresholds":[{"elapsed_ns":1000000},{"processed_keys":2},{"request_units":3},{"cpu_ns":4},"#,
            r#"{"memory_bytes":5}],"action":{"switch_group":"default"},"watch":"plan","watch_ns":6}}"#
        ),
        "i 1",
        concat!(
            r#"r\x00\x00\x00\x00\x00\x00\x00\x01 {"id":1,"start_ms":8640000000007,"repeats":1,"sample_sql":"DO 1","#,
            r#""cause":{"group":"g","by_watch":false,"action":"kill","rule":"RU=1","sql_digest":"ab","#,
            r#""plan_digest":"","server":"s:1"}}"#
        ),
        concat!(
            r#"w\x00\x00\x00\x00\x00\x00\x00\x01 {"id":1,"group":"g","start_ms":NOW,"end_ms":null,"pattern":"#,
            r#"{"likeness":"similar","text":"DIGEST","sql_digest":null},"action":{"switch_group":"default"},"#,
            r#""origin":null}"#
        ),
    ];
    assert_eq!(lines.replace(&"1".repeat(64), "DIGEST"), expected.join("\n"));
}

#[test]
fn records_are_merged_capped_and_forgotten() {
    let stored = StoredRecords::new(Arc::new(MemoryStore::default()));
    let mut history = History::load(&stored).unwrap();
    for now_ms in [0, 59_999, 60_000] {
        history.add_runaway(cause("g"), "", now_ms, &stored);
    }
    assert_eq!(history.runaways.iter().map(|it| it.repeats).collect::<Vec<_>>(), [2, 1]);
    for group in 0..5000 {
        history.add_runaway(cause(&group.to_string()), "", DAY_MS, &stored);
    }
    for now_ms in [0, DAY_MS - 1, DAY_MS] {
        history.add_units("g", 1.0, now_ms, &stored);
    }
    let mut kept_on = |day: i64| {
        history.forget_old(day * DAY_MS, &stored);
        stored.save().unwrap();
        let loaded = History::load(&stored).unwrap();
        (loaded.runaways.len(), loaded.days.values().map(|it| it.request_units).collect::<Vec<_>>())
    };
    assert_eq!(kept_on(7), (4096, vec![2.0, 1.0]));
    assert_eq!(kept_on(8), (0, vec![2.0, 1.0]));
    assert_eq!(kept_on(92), (0, vec![1.0]));
}

#[test]
fn a_full_list_of_watches_loses_its_oldest_runaway() {
    let governor =
        Governor::start(Arc::new(MemoryStore::default()), Alone::named(""), String::new()).unwrap();
    governor.create("g", &options("QUERY_LIMIT=(RU=1 ACTION=KILL WATCH=SIMILAR)")).unwrap();
    let pattern = |number: u32| Pattern::similar(Digest::of(&number.to_be_bytes()));
    let group = governor.group("g").unwrap();
    governor.add_watch(Some("g"), None, &pattern(0)).unwrap();
    (1..=1000).for_each(|number| governor.watch_runaway(&group, pattern(number), String::new()));
    let is_listed = [0, 1, 2, 1000].map(|number| group.watches.find(&pattern(number)).is_some());
    assert_eq!((group.watches.current().len(), is_listed), (1000, [true, false, true, true]));
}

#[test]
fn the_group_and_the_action_set_the_priority() {
    use Priority::{High, Low, Medium};
    let folder = tempfile::tempdir().unwrap();
    let store = Arc::new(MemoryStore::default());
    let governor = Governor::start(store.clone(), Alone::named(""), String::new()).unwrap();
    let slow_log = folder.path().join("slow.log");
    let insight =
        Insight::start(InsightOptions { store, peers: Alone::named(""), profiler: None, slow_log })
            .unwrap();
    let connection = insight.internal();
    let member = governor.join(connection.handle());
    let run = |group: &str, oversight: Oversight| {
        let mut running = connection.start_statement();
        running.set_sql(Arc::new(SqlInfo::new(b"DO 1", &Dialect::default(), "Do")));
        let ledger = running.ledger().clone();
        member.begin(&ledger, group);
        member.admit(&ledger, oversight).unwrap();
        ledger.charge(Usage::new(Counts { processed_keys: 2, ..Counts::default() }));
        ledger.check().unwrap();
        member.settle(&running.finish(Default::default()).totals, true);
        (ledger.priority(), ledger.is_supervised())
    };
    assert_eq!(run("default", Oversight::Rules), (Medium, false));
    assert_eq!(run("default", Oversight::Background), (Low, true));
    governor.create("g", &options("PRIORITY=HIGH")).unwrap();
    assert_eq!(run("g", Oversight::Rules), (High, false));
    for (action, priority) in
        [("DRYRUN", High), ("COOLDOWN", Low), ("SWITCH_GROUP(default)", Medium)]
    {
        governor
            .alter("g", &options(&format!("QUERY_LIMIT=(PROCESSED_KEYS=1 ACTION={action})")))
            .unwrap();
        assert_eq!(run("g", Oversight::Rules), (priority, true));
        assert_eq!(run("g", Oversight::Limits), (High, true));
    }
}

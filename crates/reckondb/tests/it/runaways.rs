//! Runaway rules and watches.

use crate::fixtures::{ENDLESS, outcome};
use crate::harness::{Client, Server, eventually};

const COUNT: &str = "SELECT COUNT(b) FROM t";

/// An administrator, and a tenant in the group `g`, over a table of 4000 rows.
fn start() -> (Server, Client, Client) {
    let server = Server::start();
    let (mut admin, mut tenant) = (server.connect(), server.connect());
    admin.create_numbers(4);
    admin.run("CREATE RESOURCE GROUP g RU_PER_SEC = UNLIMITED");
    admin.run("CREATE RESOURCE GROUP slow PRIORITY = LOW");
    tenant.run("SET RESOURCE GROUP g");
    (server, admin, tenant)
}

impl Client {
    #[track_caller]
    fn limit(&mut self, rules: &str) {
        self.run(&format!("ALTER RESOURCE GROUP g QUERY_LIMIT = ({rules})"));
    }

    #[track_caller]
    fn runaways(&mut self, columns: &str) -> String {
        self.text(&format!("SELECT {columns} FROM mysql.tidb_runaway_queries"))
    }

    #[track_caller]
    fn watches(&mut self, columns: &str) -> String {
        self.text(&format!("SELECT {columns} FROM information_schema.runaway_watches"))
    }
}

#[test]
fn every_rule_takes_every_action_once_and_only_over_its_limit() {
    let (server, mut admin, _) = start();
    let rules = [
        ("EXEC_ELAPSED='10ms'", "EXEC_ELAPSED='1h'", "SELECT 4000 + SLEEP(0.05)"),
        ("PROCESSED_KEYS=3999", "PROCESSED_KEYS=4000", COUNT),
        ("RU=1", "RU=100000", COUNT),
        ("CPU_TIME='50us'", "CPU_TIME='1h'", COUNT),
        (
            "MEMORY='1MB'",
            "MEMORY='1GB'",
            "SELECT LENGTH(REPEAT('x', id * 4000)) DIV id FROM t WHERE id = 999",
        ),
    ];
    let actions = ["DRYRUN", "COOLDOWN", "KILL", "SWITCH_GROUP(slow)"];
    for (number, (over, under, sql)) in rules.into_iter().enumerate() {
        for (letter, action) in ('a'..).zip(actions) {
            let (group, mut tenant) = (format!("{letter}{number}"), server.connect());
            let records = format!(
                "SELECT repeats, match_type, action, rule, sample_sql FROM mysql.tidb_runaway_queries \
                 WHERE resource_group_name = '{group}'"
            );
            admin.run(&format!(
                "CREATE RESOURCE GROUP {group} QUERY_LIMIT=({under} ACTION={action})"
            ));
            tenant.run(&format!("SET RESOURCE GROUP {group}"));
            assert_eq!((tenant.text(sql), admin.text(&records)), ("4000".into(), String::new()));

            admin
                .run(&format!("ALTER RESOURCE GROUP {group} QUERY_LIMIT=({over} ACTION={action})"));
            let result = outcome(&mut tenant, sql);
            assert_eq!(result, if action == "KILL" { "error 8253" } else { "4000" }, "{over}");
            assert_eq!(admin.text(&records), format!("1 identify {action} {over} {sql}"));

            admin.run(&format!("ALTER RESOURCE GROUP {group} QUERY_LIMIT = NULL"));
            let info = tenant.last_query_info();
            let ended_in = if action.starts_with("SWITCH") { "slow" } else { &group };
            assert_eq!(info["resource_group"], ended_in);
            assert_eq!(
                info["error"].as_str().is_some_and(|it| it.contains(over)),
                action == "KILL"
            );
            assert_eq!(tenant.text("SELECT CURRENT_RESOURCE_GROUP()"), group);
        }
    }
}

#[test]
fn work_that_reads_almost_nothing_is_caught() {
    let (_server, mut admin, mut tenant) = start();
    admin.run("CREATE TABLE few (n INT); INSERT INTO few SELECT id FROM t LIMIT 100");
    let cross_join =
        "SELECT SUM(a.n + b.n + c.n + d.n + e.n) FROM few a, few b, few c, few d, few e";
    let costly = "LENGTH(SHA2(REPEAT('x', 1000000), 512))";
    let endless = [
        cross_join.to_owned(),
        format!("SELECT * FROM t WHERE id = ({cross_join})"),
        // A constant is worked out while the statement is planned, and EXPLAIN does nothing else.
        format!("EXPLAIN SELECT * FROM t WHERE a IN ({})", [costly; 2000].join(", ")),
        format!("PREPARE p FROM \"SELECT * FROM t WHERE a IN ({})\"", [costly; 2000].join(", ")),
        format!("CREATE TABLE sums AS {cross_join}"),
        format!("SHOW TABLES WHERE ({cross_join})"),
        "DO BENCHMARK(100000000000, 1 + RAND())".into(),
        "SET @done = BENCHMARK(100000000000, 1 + RAND())".into(),
    ];
    for rule in ["RU = 10", "CPU_TIME = '30ms'", "EXEC_ELAPSED = '50ms'"] {
        admin.limit(&format!("{rule}, ACTION = KILL"));
        for sql in &endless {
            assert_eq!(tenant.error(sql), 8253, "{rule}: {sql:.60}");
        }
    }
    assert_eq!(admin.runaways("COUNT(*), SUM(repeats)"), "24 24");
}

#[test]
fn a_statement_is_caught_wherever_it_is_stuck() {
    let (server, mut admin, mut tenant) = start();
    admin.run("BEGIN; UPDATE t SET b = 1 WHERE id = 1");
    let mut other = server.connect();
    let slow_client = "SELECT REPEAT('x', 100000) FROM t";
    for sql in ["SELECT SLEEP(1000)", "UPDATE t SET b = 2 WHERE id = 1", ENDLESS] {
        // The rule comes while the statement runs.
        other.limit("");
        let running = server.begin(tenant, sql);
        other.limit("EXEC_ELAPSED = '100ms' ACTION = KILL");
        let ended;
        (tenant, ended) = running.end();
        assert_eq!(ended, "error 8253", "{sql}");
    }
    let unread = mysql::prelude::Queryable::query_iter(&mut tenant.0, slow_client);
    eventually("it is recorded", || other.runaways("COUNT(*)") == "4");
    drop(unread);
}

#[test]
fn a_killed_write_is_undone_and_its_transaction_goes_on() {
    let (_server, mut admin, mut tenant) = start();
    admin.run("CREATE TABLE wide (v LONGTEXT)");
    // Only the bytes that it would commit take it over.
    admin.limit("RU = 500, ACTION = KILL");
    let large = "INSERT INTO wide VALUES (REPEAT('x', 600000))";
    assert_eq!(tenant.error(large), 8253);
    assert_eq!(tenant.error("CREATE TABLE copy AS SELECT REPEAT('x', 600000) AS v"), 8253);
    assert_eq!(admin.error("TABLE copy"), 1146);
    tenant.run("BEGIN; INSERT INTO wide VALUES ('kept')");
    assert_eq!(tenant.error(large), 8253);
    admin.limit("CPU_TIME = '1ns', ACTION = KILL");
    assert_eq!(tenant.error("SET GLOBAL max_connections = 77"), 8253);
    tenant.run("COMMIT");
    assert_eq!(admin.text("SELECT v, @@max_connections = 77 FROM wide"), "kept 0");
}

#[test]
fn a_batched_analyze_counts_each_row_once() {
    let (_server, mut admin, mut tenant) = start();
    admin.limit("PROCESSED_KEYS = 4001, ACTION = KILL");
    let read_bytes = [0, 4].map(|children| {
        tenant.run(&format!("SET tidb_analyze_store_batch_size = {children}"));
        tenant.figure("ANALYZE TABLE t", "read_bytes")
    });
    assert_eq!(read_bytes, [tenant.figure(COUNT, "read_bytes"); 2]);
    assert_eq!(admin.runaways("COUNT(*)"), "0");
    admin.limit("PROCESSED_KEYS = 3999, ACTION = KILL");
    assert_eq!(tenant.error("ANALYZE TABLE t"), 8253);
}

#[test]
fn a_watch_stops_repeats_before_they_run() {
    let (_server, mut admin, mut tenant) = start();
    let first = "SELECT COUNT(b) FROM t WHERE b < 5";
    let same_digest = "select count(b) from t where b < 6";
    let same_plan = "SELECT COUNT(b) FROM t WHERE (b < 7)";
    for (id, (likeness, stopped)) in (1..).zip([("EXACT", 1), ("SIMILAR", 2), ("PLAN", 3)]) {
        admin.limit(&format!("PROCESSED_KEYS = 100, ACTION = KILL, WATCH = {likeness}"));
        assert_eq!(tenant.error(first), 8253);
        assert_eq!(
            admin.watches("id, resource_group_name, watch, action, rule, end_time"),
            format!("{id} g {likeness} KILL PROCESSED_KEYS=100 NULL")
        );
        admin.limit("");
        for (at, sql) in [first, same_digest, same_plan, COUNT].into_iter().enumerate() {
            let result = outcome(&mut tenant, sql);
            let keys = tenant.last_query_info()["processed_keys"].to_string();
            let expected = if at < stopped { ("error 8254", "0") } else { ("4000", "4000") };
            assert_eq!((&*result, &*keys), expected, "{likeness}: {sql}");
        }
        assert_eq!(admin.text(first), "4000");
        admin.run(&format!("QUERY WATCH REMOVE {id}"));
        assert_eq!(tenant.text(first), "4000");
    }
    assert_eq!(admin.runaways("SUM(repeats * (match_type = 'watch'))"), "6");
}

#[test]
fn a_watch_can_be_added_in_every_form() {
    let (_server, mut admin, mut tenant) = start();
    let sql = "SELECT b FROM t WHERE a = 5 LIMIT 1";
    tenant.run(sql);
    let info = tenant.last_query_info();
    tenant.run("PREPARE p FROM 'SELECT b FROM t WHERE a = ? LIMIT 1'; SET @a = 5");
    for (subject, prepared) in [
        (format!("SQL DIGEST {}", info["sql_digest"]), "error 8254"),
        (format!("PLAN DIGEST {}", info["plan_digest"]), "error 8254"),
        (format!("SQL TEXT EXACT TO '{sql};'"), "0"),
        (format!("SQL TEXT SIMILAR TO '{}'", sql.replace('5', "6")), "error 8254"),
        (format!("SQL TEXT PLAN TO CONCAT('{}')", sql.replace('5', "6")), "error 8254"),
    ] {
        let id = admin.text(&format!("QUERY WATCH ADD RESOURCE GROUP g ACTION KILL {subject}"));
        assert_eq!(tenant.error(sql), 8254, "{subject}");
        assert_eq!(outcome(&mut tenant, "EXECUTE p USING @a"), prepared, "{subject}");
        tenant.run(&format!("EXPLAIN {sql}"));
        admin.run(&format!("QUERY WATCH REMOVE {id}"));
    }
    let watch = |action| {
        format!("QUERY WATCH ADD RESOURCE GROUP g ACTION {action} SQL TEXT EXACT TO '{COUNT}'")
    };
    admin.run(&watch("SWITCH_GROUP(slow)"));
    tenant.run(COUNT);
    assert_eq!(tenant.last_query_info()["resource_group"], "slow");
    assert_eq!(admin.error("DROP RESOURCE GROUP slow"), 3656);

    // This one replaces the last, and does not shield the statement from the rules.
    admin.run(&watch("DRYRUN"));
    assert_eq!(admin.watches("action, source"), "DRYRUN manual");
    admin.limit("PROCESSED_KEYS = 1, ACTION = KILL");
    assert_eq!(tenant.error(COUNT), 8253);
}

#[test]
fn a_watch_ends_on_time() {
    let (_server, mut admin, mut tenant) = start();
    admin.limit("PROCESSED_KEYS = 1, ACTION = KILL, WATCH = SIMILAR DURATION = '1h'");
    assert_eq!(tenant.error(COUNT), 8253);
    assert_eq!(admin.watches("TIMESTAMPDIFF(SECOND, start_time, end_time)"), "3600");
    admin.limit("PROCESSED_KEYS = 1, ACTION = KILL, WATCH = SIMILAR DURATION = '200ms'");
    assert_eq!(tenant.error("SELECT MAX(b) FROM t"), 8253);
    admin.limit("");
    admin.run("DO SLEEP(0.2)");
    assert_eq!((tenant.text("SELECT MAX(b) FROM t"), tenant.error(COUNT)), ("0".into(), 8254));
    assert_eq!(admin.watches("id"), "1");
}

#[test]
fn groups_watches_and_records_survive_a_crash() {
    let (mut server, mut admin, mut tenant) = start();
    admin.limit("PROCESSED_KEYS = 100, ACTION = KILL, WATCH = PLAN DURATION = '1h'");
    admin.run("ALTER RESOURCE GROUP default PRIORITY = HIGH");
    for group in ["g", "slow", "g"] {
        admin.run(&format!(
            "QUERY WATCH ADD RESOURCE GROUP {group} ACTION KILL SQL TEXT EXACT TO 'DO 1'"
        ));
    }
    admin.run("DROP RESOURCE GROUP slow");
    assert_eq!(tenant.error(COUNT), 8253);
    let state = |client: &mut Client| {
        let groups = client.text("SELECT * FROM information_schema.resource_groups");
        [groups, client.watches("*"), client.runaways("*")]
    };
    let before = state(&mut admin);
    server.crash_and_restart();
    let mut client = server.connect();
    assert_eq!(state(&mut client), before);
    assert_eq!(client.watches("id"), "3; 4");
    client.run("SET RESOURCE GROUP g");
    assert_eq!([COUNT, "DO 1"].map(|sql| client.error(sql)), [8254; 2]);
    assert_eq!(client.text("QUERY WATCH ADD ACTION DRYRUN SQL TEXT EXACT TO 'DO 2'"), "5");
}

//! What a group is charged, and how it is held to its rate and its memory.

use crate::fixtures::{assert_near, in_parallel, outcome};
use crate::harness::{Client, Server, eventually};

/// The figures are sums of the same doubles, in other orders.
const ROUNDING: f64 = 1e-9;
/// Writes cost a unit for each KiB, so this puts a slow group deep in debt.
const LARGE_WRITE: &str = "INSERT INTO wide VALUES (REPEAT('x', 1000000))";

impl Client {
    #[track_caller]
    fn usage(&mut self, group: &str, column: &str) -> f64 {
        let table = "information_schema.resource_group_usage";
        self.number(&format!("SELECT {column} FROM {table} WHERE name = '{group}'"))
    }
}

#[test]
fn a_statement_shows_the_same_units_in_every_view() {
    let server = Server::start();
    let (mut client, mut admin) = (server.connect(), server.connect());
    client.create_numbers(4);
    client.run("SET tidb_slow_log_threshold = 0");
    let statements = [
        "SELECT SUM(a + b) FROM t",
        "UPDATE t SET b = b + 1 WHERE a < 100",
        "CREATE INDEX by_b ON t (b)",
        "ANALYZE TABLE t",
    ];
    let mut charged = Vec::new();
    for (number, sql) in statements.into_iter().enumerate() {
        let group = format!("g{number}");
        admin.run(&format!("CREATE RESOURCE GROUP {group} RU_PER_SEC = 100000"));
        client.run(&format!("SET RESOURCE GROUP {group}; {sql}"));
        let info = client.last_query_info();
        assert_eq!(info["resource_group"], group);
        charged.push((
            group,
            info["sql_digest"].to_string(),
            info["ru_consumption"].as_f64().unwrap(),
        ));
    }
    for (group, digest, units) in charged {
        let mut sum = |view: &str, column: &str, key: &str| {
            admin.number(&format!(
                "SELECT IFNULL(SUM({column}), 0) FROM information_schema.{view} \
                 WHERE {key} = {digest} AND resource_group = '{group}'"
            ))
        };
        eventually("Top SQL has it", || sum("top_sql", "exec_count", "sql_digest") == 1.0);
        assert_near("Top SQL", sum("top_sql", "ru", "sql_digest"), units, ROUNDING);
        assert_near(
            "summary",
            sum("statements_summary_history", "sum_ru", "digest"),
            units,
            ROUNDING,
        );
        assert_near("slow log", sum("slow_query", "ru", "digest"), units, ROUNDING);
    }
}

#[test]
fn a_groups_total_is_the_sum_of_its_statements() {
    let mut server = Server::start();
    let mut admin = server.connect();
    admin.create_numbers(4);
    admin.run("CREATE RESOURCE GROUP slow PRIORITY = LOW");
    admin.run(
        "CREATE RESOURCE GROUP g RU_PER_SEC = 300 \
         QUERY_LIMIT = (PROCESSED_KEYS = 3500 ACTION = SWITCH_GROUP(slow))",
    );
    in_parallel(&server, 3, |number, client| {
        client.run("SET RESOURCE GROUP g");
        for id in (0..5).map(|round| 10 * round + number) {
            client.run(&format!("UPDATE t SET b = b + 1 WHERE id = {id}; SELECT SUM(b) FROM t"));
            client
                .run("SELECT /*+ RESOURCE_GROUP(slow) */ 1; SELECT MAX(b) FROM t WHERE id < 3000");
            assert_eq!(client.error("SELECT nonsense nonsense nonsense"), 1064);
        }
        client.0.ping().unwrap();
    });
    let daily = "SELECT SUM(total_ru) FROM mysql.request_unit_by_group WHERE resource_group = 'g'";
    for (group, statements) in [("g", 45.0), ("slow", 30.0)] {
        assert_eq!(admin.usage(group, "statements"), statements);
        let summed = admin.number(&format!(
            "SELECT SUM(sum_ru) FROM information_schema.statements_summary_history \
             WHERE resource_group = '{group}'"
        ));
        assert_near(group, admin.usage(group, "ru"), summed, ROUNDING);
    }
    let units = admin.usage("g", "ru");
    drop(admin);
    server.stop_and_restart();
    assert_near("the day's total", server.connect().number(daily), units, ROUNDING);
}

#[test]
fn a_paced_statement_can_be_watched_killed_and_set_free() {
    let server = Server::start();
    let (mut admin, mut tenant) = (server.connect(), server.connect());
    admin.create_numbers(4);
    // It takes minutes at one unit a second.
    let sql =
        "SELECT COUNT(*) FROM t WHERE LENGTH(SHA2(REPEAT(b, 3000), 512)) + BENCHMARK(100, a + 1)";
    admin.run("CREATE RESOURCE GROUP g RU_PER_SEC = 1");
    tenant.run("SET RESOURCE GROUP g; SET tidb_max_chunk_size = 1");
    let running = server.begin(tenant, sql);
    eventually("it waits", || admin.usage("g", "wait_ns") > 2e8);
    assert_eq!(admin.process(running.id, "resource_group"), "g");
    assert_eq!(admin.text("SELECT COUNT(*) FROM t"), "4000");
    admin.run(&format!("KILL QUERY {}", running.id));
    let (tenant, ended) = running.end();
    assert_eq!(ended, "error 1317");

    let running = server.begin(tenant, sql);
    admin.run("ALTER RESOURCE GROUP g RU_PER_SEC = UNLIMITED");
    let (tenant, ended) = running.end();
    assert_eq!(ended, "4000");

    // A rate also reaches a statement that began without one.
    let waited = admin.usage("g", "wait_ns");
    let running = server.begin(tenant, "DO BENCHMARK(100000000000, 1 + RAND())");
    admin.run("ALTER RESOURCE GROUP g RU_PER_SEC = 1");
    eventually("it waits", || admin.usage("g", "wait_ns") > waited);
    admin.run(&format!("KILL QUERY {}", running.id));
    assert_eq!(running.end().1, "error 1317");
}

#[test]
fn too_long_a_wait_fails_but_the_way_out_stays_open() {
    let server = Server::start();
    let mut client = server.connect();
    client.run("CREATE TABLE wide (v LONGTEXT); ALTER RESOURCE GROUP default RU_PER_SEC = 10");
    client.run(LARGE_WRITE);
    assert_eq!(client.error("SELECT 1"), 8252);
    assert_eq!(client.error("not a statement"), 8252);
    client.run("BEGIN; ROLLBACK; ALTER RESOURCE GROUP default BURSTABLE");
    // Nothing else uses the server's CPU.
    client.run(&format!("{LARGE_WRITE}; {LARGE_WRITE}"));
    assert_eq!(client.text("SELECT COUNT(*) FROM wide"), "3");
}

#[test]
fn near_its_memory_limit_a_group_spills() {
    let server = Server::start();
    let mut client = server.connect();
    client.create_numbers(4);
    client.run("CREATE RESOURCE GROUP g MEMORY_LIMIT = '12MB'; SET tidb_max_chunk_size = 32");
    let sort = "SELECT id FROM t ORDER BY BINARY REPEAT(a, 2000), id";
    let expected = client.text(sort);
    assert_eq!(client.last_query_info()["disk_peak_bytes"], 0);
    client.run("SET RESOURCE GROUP g");
    assert_eq!(client.text(sort), expected);
    assert_ne!(client.last_query_info()["disk_peak_bytes"], 0);
}

#[test]
fn past_its_memory_limit_a_group_loses_its_largest_statement() {
    let server = Server::start();
    let mut admin = server.connect();
    admin.run("CREATE RESOURCE GROUP g MEMORY_LIMIT = '40MB'");
    let hold = |megabytes: u32, seconds: u32| {
        format!(
            "SELECT /*+ RESOURCE_GROUP(g) */ LENGTH(CONCAT(REPEAT('x', {megabytes}000000 + SLEEP(0)), SLEEP({seconds})))"
        )
    };
    let small = server.begin(server.connect(), &hold(3, 1000));
    let large = server.begin(server.connect(), &hold(8, 1000));
    eventually("both hold their values", || admin.usage("g", "mem") > 11e6);
    assert_eq!(outcome(&mut admin, &hold(2, 0)), "2000001");
    admin.run("ALTER RESOURCE GROUP g MEMORY_LIMIT = '10MB'");
    let (mut client, ended) = large.end();
    assert_eq!(ended, "error 8175");
    let error = client.last_query_info()["error"].to_string();
    assert!(error.contains("group 'g'") && error.contains("MEMORY_LIMIT is 10MB"), "{error}");
    // One that asks for too much is refused before it has it.
    assert_eq!(admin.error(&hold(50, 0)), 8175);
    assert!(admin.last_query_info()["mem_peak_bytes"].as_u64() < Some(1 << 20));
    assert_eq!(admin.process(small.id, "command"), "Query");
    admin.run(&format!("KILL QUERY {}", small.id));
    assert_eq!(small.end().1, "error 1317");
}

#[test]
fn a_bad_value_names_its_option_and_changes_nothing() {
    let server = Server::start();
    let mut client = server.connect();
    client.run("CREATE RESOURCE GROUP g RU_PER_SEC = 100, QUERY_LIMIT = (RU = 5, ACTION = KILL)");
    let before = client.text("SHOW CREATE RESOURCE GROUP g");
    let options = "RU_PER_SEC = 0; RU_PER_SEC = -1; RU_PER_SEC = 1.5; RU_PER_SEC = 99999999999999999999; \
        PRIORITY = URGENT; BURSTABLE = MAYBE; MEMORY_LIMIT = 'lots'; MEMORY_LIMIT = '99999999TB'";
    let rules = "EXEC_ELAPSED = 'soon'; EXEC_ELAPSED = 60; EXEC_ELAPSED = '-1s'; CPU_TIME = '0s'; \
        CPU_TIME = '9999999999h'; MEMORY = '1.5 pints'; RU = 'x'; PROCESSED_KEYS = -5; WATCH = CLOSELY; \
        DURATION = 'ever' WATCH = EXACT; DURATION = '1s' RU = 1; RU = 1 RU = 2";
    let actions = "ACTION = EXPLODE; ACTION = SWITCH_GROUP; ACTION = SWITCH_GROUP(none); \
        ACTION = SWITCH_GROUP(g); ACTION = KILL(g)";
    let mut refuses = |cases: &str, form: &str| {
        for case in cases.split("; ") {
            let sql = format!("ALTER RESOURCE GROUP g PRIORITY = HIGH {}", form.replace('?', case));
            let error = client.try_rows(&sql).unwrap_err().to_string();
            let option = case.split(' ').next().unwrap();
            assert!(
                error.contains("1525") && error.contains(&format!("Incorrect {option}")),
                "{error}"
            );
            assert_eq!(client.text("SHOW CREATE RESOURCE GROUP g"), before);
        }
    };
    refuses(options, "?");
    refuses(rules, "QUERY_LIMIT = (? ACTION = KILL)");
    refuses(actions, "QUERY_LIMIT = (RU = 1 ?)");
    refuses("QUERY_LIMIT = (RU = 1); QUERY_LIMIT = (ACTION = KILL)", "?");
}

#[test]
fn a_tenant_cannot_leave_its_group() {
    let mut server = Server::start();
    let mut root = server.connect();
    assert_eq!(root.error("CREATE USER u RESOURCE GROUP tenant"), 8249);
    root.run("CREATE RESOURCE GROUP tenant PRIORITY = LOW; CREATE RESOURCE GROUP other BURSTABLE");
    root.run("CREATE USER u RESOURCE GROUP Tenant");
    server.crash_and_restart();
    let (mut root, mut user) = (server.connect(), server.log_in("u", "").unwrap());
    let plain = "SELECT CURRENT_RESOURCE_GROUP()";
    let hinted = "SELECT /*+ RESOURCE_GROUP(other) */ CURRENT_RESOURCE_GROUP()";
    let listed = "SELECT NAME FROM information_schema.RESOURCE_GROUPS; \
                  SELECT NAME FROM information_schema.RESOURCE_GROUP_USAGE";

    assert_eq!([user.text(plain), user.text(hinted)], ["tenant"; 2]);
    assert!(user.text("SHOW WARNINGS").starts_with("Warning 1227"));
    for sql in ["SET RESOURCE GROUP other", "ALTER USER u RESOURCE GROUP default"] {
        assert_eq!(user.error(sql), 1227, "{sql}");
    }
    user.0.reset().unwrap();
    assert_eq!([user.text(plain), user.text(listed)], ["tenant", "tenant; tenant"]);
    assert_eq!(root.error("DROP RESOURCE GROUP tenant"), 3656);

    root.run("GRANT RESOURCE_GROUP_USER ON *.* TO u");
    assert_eq!(user.text(listed), "default; other; tenant; tenant");
    user.run("SET RESOURCE GROUP `default`");
    assert_eq!([user.text(plain), user.text(hinted)], ["default", "other"]);
    root.run("REVOKE RESOURCE_GROUP_USER ON *.* FROM u");
    assert_eq!([user.text(plain), user.text(hinted)], ["tenant"; 2]);

    root.run("ALTER USER u RESOURCE GROUP other; DROP RESOURCE GROUP tenant");
    assert_eq!(user.text(plain), "other");
    root.run("DROP USER u");
    assert_eq!(user.text(plain), "other");
}

//! Quotas, spilling and the server's limit. `cargo xtask bench memory` has the real sizes.

use crate::harness::{Client, Server};

const QUOTA: u64 = 2 << 20;

/// `t` has 16,384 rows of about 400 bytes, which is three quotas.
fn loaded() -> (Server, Client) {
    let server = Server::start();
    let mut client = server.connect();
    let numbers: Vec<_> = (0..128).map(|n| format!("({n})")).collect();
    client.run(&format!(
        "SET GLOBAL tidb_enable_auto_analyze = OFF; CREATE TABLE n (n INT); INSERT INTO n VALUES {};
         CREATE TABLE t (id INT PRIMARY KEY, twin INT, pad VARBINARY(400));
         INSERT INTO t SELECT id, id * 31 % 8192, RPAD(MD5(id DIV 2), 400, 'x')
         FROM (SELECT a.n * 128 + b.n AS id FROM n a, n b) ids;
         SET tidb_max_chunk_size = 64, tidb_distsql_scan_concurrency = 1",
        numbers.join(",")
    ));
    (server, client)
}

fn failure(client: &mut Client, sql: &str) -> (u16, String) {
    match client.try_rows(sql) {
        Err(mysql::Error::MySqlError(error)) => (error.code, error.message),
        other => panic!("{sql} gave {:?}", other.map(|rows| rows.len())),
    }
}

const HOLDING: [(&str, &str); 6] = [
    ("Sort", "SELECT id, pad FROM t ORDER BY pad"),
    ("TopN", "SELECT id, pad FROM t ORDER BY pad LIMIT 16000, 3"),
    ("HashAgg", "SELECT pad, COUNT(DISTINCT twin), GROUP_CONCAT(id) FROM t GROUP BY pad"),
    ("HashAgg", "SELECT pad FROM t UNION SELECT REVERSE(pad) FROM t"),
    ("Window", "SELECT pad, SUM(id) OVER () FROM t"),
    (
        "HashJoin",
        "SELECT /*+ HASH_JOIN(a, b) */ a.id, b.id, a.pad < b.pad FROM t a LEFT JOIN t b ON a.id = b.twin * (b.id % 2)",
    ),
];

#[test]
fn operators_spill_and_give_the_same_rows_in_the_same_order() {
    let (_server, mut client) = loaded();
    for (_, sql) in HOLDING {
        client.run("SET tidb_mem_quota_query = 0");
        let unspilled = client.rows(sql);
        assert_eq!(client.last_query_info()["disk_peak_bytes"], 0, "{sql}");
        client.run(&format!("SET tidb_mem_quota_query = {QUOTA}"));
        assert!(client.rows(sql) == unspilled, "{sql}");
        assert!(client.last_query_info()["disk_peak_bytes"].as_u64() > Some(QUOTA / 2), "{sql}");
    }
    let usage = "SELECT disk_usage, query_force_disk FROM information_schema.memory_usage";
    assert_eq!(client.text(usage), format!("0 {}", HOLDING.len()));
    let explained = client.rows(&format!("EXPLAIN ANALYZE {}", HOLDING[0].1));
    let sort = explained.iter().find(|row| row[0].contains("Sort")).unwrap();
    assert!(sort[8].ends_with(" MB"), "{sort:?}");
}

#[test]
fn what_may_not_spill_is_cancelled_by_name_and_the_transaction_goes_on() {
    let (_server, mut client) = loaded();
    client.run("BEGIN; INSERT INTO n VALUES (-1); SET tidb_enable_tmp_storage_on_oom = OFF");
    for (operator, sql) in HOLDING {
        let sql = match sql.split_once("/*+") {
            Some((_, rest)) => format!("SELECT /*+ MEMORY_QUOTA(2 MB) {rest}"),
            None if sql.contains("UNION") => {
                format!("SELECT /*+ MEMORY_QUOTA(2 MB) */ * FROM ({sql}) u")
            }
            None => sql.replacen("SELECT", "SELECT /*+ MEMORY_QUOTA(2 MB) */", 1),
        };
        let (code, message) = failure(&mut client, &sql);
        assert_eq!(code, 8175, "{sql}");
        assert!(message.contains(&format!("tidb_mem_quota_query is {QUOTA}")), "{message}");
        assert!(message.contains(&format!("held by {operator}")), "{sql}: {message}");
    }
    assert_eq!(
        client.text("COMMIT; SELECT MIN(n), @@tidb_mem_quota_query FROM n"),
        "-1 1073741824"
    );
    let history =
        "SELECT ops, memory_limit, COUNT(*) FROM information_schema.memory_usage_ops_history
        WHERE sql_text LIKE 'SELECT%' AND memory_current > memory_limit GROUP BY 1, 2";
    assert_eq!(client.text(history), format!("QuotaKill {QUOTA} {}", HOLDING.len()));

    client.run(&format!("SET tidb_mem_quota_query = {QUOTA}, tidb_mem_oom_action = LOG"));
    assert_eq!(client.rows(HOLDING[0].1).len(), 16_384);
}

#[test]
fn parsing_planning_and_single_values_count_too() {
    let (_server, mut client) = loaded();
    client.run(&format!("SET tidb_mem_quota_query = {QUOTA}"));
    let terms = |count| format!("SELECT 1 FROM n WHERE n IN (0{})", ", n + 1".repeat(count));
    assert!(failure(&mut client, &terms(50_000)).1.ends_with("the parser"));
    assert!(failure(&mut client, &terms(5_000)).1.ends_with("the planner"));
    assert_eq!(client.error("SELECT LENGTH(REPEAT(pad, 100000)) FROM t"), 8175);
    assert!(client.last_query_info()["mem_peak_bytes"].as_u64() < Some(QUOTA));
    // Values that fit one at a time are computed so.
    assert_eq!(client.rows("SELECT REPEAT(pad, 250) FROM t LIMIT 100").len(), 100);
}

#[test]
fn a_transaction_that_may_not_spill_loses_only_its_last_statement() {
    let (_server, mut client) = loaded();
    client.run(&format!("SET tidb_mem_quota_query = {QUOTA}, tidb_enable_tmp_storage_on_oom = 0"));
    let large = "INSERT INTO t SELECT -1 - a.n * 128 - b.n, -1, REPEAT('y', 400) FROM n a, n b";
    assert_eq!(client.error(large), 8004);
    client.run("BEGIN");
    let insert = |n| format!("INSERT INTO t SELECT {n} * 128 + n, -1, REPEAT('y', 400) FROM n");
    let kept = (200..400).take_while(|n| client.try_rows(&insert(n.to_owned())).is_ok()).count();
    assert!((5..40).contains(&kept), "{kept}");
    assert!(client.last_query_info()["error"].as_str().unwrap().contains("8004"));
    client.run("COMMIT");
    assert_eq!(
        client.text("SELECT COUNT(*) FROM t WHERE twin < 0 OR pad LIKE 'x%'"),
        (kept * 128).to_string()
    );
}

#[test]
fn no_room_on_disk_fails_that_statement_only() {
    let (server, mut client) = loaded();
    client.run(&format!(
        "SET tidb_mem_quota_query = {QUOTA}, GLOBAL reckon_tmp_storage_limit = '1MB'"
    ));
    let (code, message) = failure(&mut client, HOLDING[0].1);
    assert!(code == 1114 && message.contains("reckon_tmp_storage_limit"), "{message}");
    assert_eq!(client.text("SELECT disk_usage FROM information_schema.memory_usage"), "0");
    client.run("SET GLOBAL reckon_tmp_storage_limit = DEFAULT");

    // Files that are open go on working, but the server can make no new one.
    let moved = server.data_dir().with_extension("moved");
    std::fs::rename(server.data_dir(), &moved).unwrap();
    assert_eq!(client.error(HOLDING[0].1), 1026);
    std::fs::rename(&moved, server.data_dir()).unwrap();
    assert_eq!(client.rows(HOLDING[0].1).len(), 16_384);
}

#[test]
fn at_the_server_limit_the_largest_statement_is_cancelled() {
    let (mut server, mut client) = loaded();
    client.run("SET GLOBAL tidb_server_memory_limit = '1MB'");
    assert_eq!(
        client.text("SHOW COUNT(*) WARNINGS; SELECT @@tidb_server_memory_limit"),
        "1; 128MB"
    );
    assert_eq!(client.error("SET GLOBAL tidb_server_memory_limit = 'plenty'"), 1231);
    server.stop_and_restart();

    let (mut client, mut other) = (server.connect(), server.connect());
    other.run("BEGIN; INSERT INTO n VALUES (-1)");
    let large = "SELECT LENGTH(MAX(s)), COUNT(*) FROM
        (SELECT REPEAT(pad, 40) AS s FROM t ORDER BY s, twin LIMIT 16000) sorted";
    client.run("SET tidb_enable_tmp_storage_on_oom = OFF");
    assert_eq!(client.error(large), 8176);
    let usage = "SELECT memory_limit, session_kill_total, session_kill_last IS NOT NULL
        FROM information_schema.memory_usage";
    assert_eq!(client.text(usage), "134217728 1 1");
    let history =
        "SELECT ops, processid = CONNECTION_ID() FROM information_schema.memory_usage_ops_history";
    assert_eq!(client.text(history), "SessionKill 1");
    assert_eq!(other.text("COMMIT; SELECT MIN(n) FROM n"), "-1");
    assert_eq!(other.text(large), "16000 16000");
}

#[test]
fn consumers_show_a_transaction_until_it_ends() {
    let (_server, mut client) = loaded();
    let sessions = "SELECT bytes FROM information_schema.memory_consumers WHERE name = 'sessions'";
    let before = client.number(sessions);
    for ending in ["COMMIT", "ROLLBACK"] {
        client.run("BEGIN; UPDATE t SET twin = twin + 1");
        assert_eq!(client.error("INSERT INTO t SELECT 32766 - id, 0, pad FROM t"), 1062);
        assert!(client.number(sessions) > before + 6e6);
        client.run(ending);
        assert!(client.number(sessions) < before + 2e5, "{ending}");
    }
}

#[test]
fn a_growing_result_is_stopped_close_to_the_quota() {
    const QUOTA: u64 = 20 << 20;
    let (_server, mut client) = loaded();
    client.run(&format!("SET tidb_mem_quota_query = {QUOTA}, group_concat_max_len = 1000000000"));
    for sql in [
        "SELECT JSON_ARRAYAGG(HEX(pad)) OVER (ORDER BY id) FROM t WHERE id < 2000",
        "SELECT FIRST_VALUE(IF(id = 0, REPEAT(pad, 500), '')) OVER (ORDER BY id) FROM t WHERE id < 2000",
        "SELECT JSON_LENGTH(JSON_ARRAYAGG(REPEAT(HEX(pad), 4))) FROM t",
        "SELECT JSON_LENGTH(JSON_ARRAYAGG(HEX(pad))) FROM t",
        "SELECT LENGTH(GROUP_CONCAT(pad, pad)) FROM t",
    ] {
        assert_eq!(client.error(sql), 8175, "{sql}");
        let peak = client.last_query_info()["mem_peak_bytes"].as_u64().unwrap();
        assert!(peak < QUOTA * 115 / 100, "{sql}: {peak}");
    }
}

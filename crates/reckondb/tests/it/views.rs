//! The other views of a statement's ledger.

use crate::fixtures::{ENDLESS, assert_near};
use crate::harness::{Server, eventually};

#[test]
fn the_digest_functions_give_the_ledgers_digest() {
    const DIGEST: &str = "e1c71d1661ae46e09b7aaec1c390957f0d6260410df4e4bc71b9c8d681021471";
    let server = Server::start();
    let mut client = server.connect();
    client.run("select /* any */ 'text';");
    assert_eq!(client.last_query_info()["sql_digest"], DIGEST);
    assert_eq!(client.digest("SELECT 1"), DIGEST);
    assert_eq!(client.text("SELECT TIDB_ENCODE_SQL_DIGEST('SELECT 2')"), DIGEST);
    assert_eq!(
        client.text("SELECT STATEMENT_DIGEST_TEXT('select 1 from b where id in (1, 3)'), STATEMENT_DIGEST(NULL)"),
        "select ? from `b` where `id` in ( ... ) NULL"
    );
}

#[test]
fn every_view_shows_the_same_figures() {
    let server = Server::start();
    let mut client = server.connect();
    client.create_numbers(4);
    client.run("SET tidb_slow_log_threshold = 0");
    for sql in ["SELECT SUM(b) FROM t", "UPDATE t SET b = 1 WHERE a < 50"] {
        client.run(sql);
        let ledger = client.last_query_info();
        let [digest, plan] = ["sql_digest", "plan_digest"].map(|key| ledger[key].as_str().unwrap());
        let views = [
            "SUM(ru), SUM(cpu_ns), SUM(processed_keys), MAX(mem_peak_bytes) FROM information_schema.top_sql WHERE sql_digest",
            "SUM(ru), SUM(cpu_ns), SUM(processed_keys), MAX(mem_peak_bytes) FROM information_schema.top_sql_history WHERE sql_digest",
            "ru, cpu_ns, processed_keys, mem_peak_bytes FROM information_schema.slow_query WHERE digest",
            "sum_ru, sum_cpu_time, max_processed_keys, max_mem FROM information_schema.statements_summary_history WHERE digest",
        ];
        for view in views {
            let rows = format!("= '{digest}' AND plan_digest = '{plan}'");
            let ended = if view.contains("top_sql") { "HAVING SUM(exec_count) = 1" } else { "" };
            let query = format!("SELECT {view} {rows} {ended}");
            eventually(&query, || client.rows(&query).len() == 1);
            let keys = ["ru_consumption", "cpu_ns", "processed_keys", "mem_peak_bytes"];
            for (key, found) in keys.iter().zip(&client.rows(&query)[0]) {
                let what = format!("{key} in {query}");
                assert_near(&what, found.parse().unwrap(), ledger[key].as_f64().unwrap(), 1e-6);
            }
        }
        let by_digest = client.text(&format!(
            "SELECT count_star, sum_rows_examined
             FROM performance_schema.events_statements_summary_by_digest WHERE digest = '{digest}'"
        ));
        assert_eq!(by_digest, format!("1 {}", ledger["processed_keys"]));
    }
}

#[test]
fn the_process_list_is_live() {
    let server = Server::start();
    let (mut client, idle) = (server.connect(), server.connect());
    client.create_numbers(4);
    let id = idle.id();
    assert_eq!(client.process(id, "user, db, command, info, digest"), "root test Sleep NULL NULL");

    let (digest, running) = (client.digest(ENDLESS), server.begin(idle, ENDLESS));
    assert_eq!(
        client.process(id, "command, digest, resource_group"),
        format!("Query {digest} default")
    );
    eventually("its figures grow", || {
        client.process(id, "cpu_ns > 5e8, ru > 0, mem > 0") == "1 1 1"
    });
    assert!(client.text("SHOW FULL PROCESSLIST").contains(ENDLESS));

    client.run(&format!("KILL {id}"));
    running.end();
    eventually("its row goes", || client.process(id, "id").is_empty());
}

#[test]
fn the_slow_log_holds_slow_statements_and_none_can_forge_an_entry() {
    let server = Server::start();
    let mut client = server.connect();
    client.run("SET tidb_slow_log_threshold = 3600000; SELECT 'fast'");
    let forger = "SELECT '\n# Time: 2020-01-01T00:00:00Z\n# User@Host: x[x] @ y []\n# Query_time: 9\nDO 1;\n'";
    client.run("SET tidb_slow_log_threshold = 0");
    client.run(forger);
    assert_eq!(client.error("SELECT missing"), 1054);
    client.run("SET tidb_slow_log_threshold = 3600000");

    let entries = client.text(&format!(
        "SELECT user, db, succ, query FROM information_schema.slow_query WHERE conn_id = {} AND query LIKE 'SELECT%'",
        client.id()
    ));
    assert!(
        entries.ends_with(&format!("root test 1 {forger}; root test 0 SELECT missing")),
        "{entries}"
    );
    let file = std::fs::read_to_string(server.data_dir().join("slow.log")).unwrap();
    assert!(file.contains("SELECT missing") && !file.contains("fast"), "{file}");
    assert!(!file.contains("\n# Time: 2020"), "{file}");
}

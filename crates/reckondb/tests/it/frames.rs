//! Statements that wait for a lock, that run inside another, or that were prepared elsewhere.

use crate::harness::{Client, Server, eventually};

fn with_rows() -> (Server, Client) {
    let server = Server::start();
    let mut client = server.connect();
    client.run(
        "CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 0), (2, 0), (3, 0)",
    );
    (server, client)
}

/// Runs `sql` so that it waits for the last row, and finds it changed.
fn after_a_wait(server: &Server, client: &mut Client, sql: &str) -> String {
    let mut holder = server.connect();
    holder.run("BEGIN; UPDATE t SET v = v + 1 WHERE id = 3");
    std::thread::scope(|threads| {
        let waiter = threads.spawn(|| client.text(sql));
        let waits = "SELECT COUNT(*) FROM information_schema.data_lock_waits";
        eventually("the statement waits", || holder.number(waits) > 0.0);
        holder.run("COMMIT");
        waiter.join().unwrap()
    })
}

#[test]
fn a_statement_that_waited_has_its_effects_once() {
    let (server, mut client) = with_rows();
    let cases = [
        ("SELECT id FROM t WHERE (@n := @n + 1) > 0 FOR UPDATE", "SELECT @n"),
        ("UPDATE t SET v = 7 WHERE (@n := @n + 1) > 0", "SELECT @n"),
        ("SELECT id FROM t WHERE IF(@new IS NULL, @new := id, 0) >= 0 FOR UPDATE", "SELECT @new"),
        ("SELECT id FROM t WHERE GET_LOCK('a', id) FOR UPDATE", "SELECT RELEASE_ALL_LOCKS()"),
        (
            "SELECT id FROM t WHERE RELEASE_LOCK(CONCAT('held', id)) OR id = 3 FOR UPDATE",
            "SELECT 1",
        ),
        ("SELECT id FROM t WHERE (@n := RAND(5)) >= 0 FOR UPDATE", "SELECT @n"),
        (
            "SELECT /*+ SET_VAR(nothing = 1) */ id FROM t WHERE id / 0 IS NULL FOR UPDATE",
            "SHOW WARNINGS",
        ),
        ("SET @m = (SELECT COUNT(*) FROM t WHERE (@n := @n + 1) > 0 FOR UPDATE)", "SELECT @n, @m"),
        (
            "(SELECT id FROM t WHERE id = 1 FOR UPDATE) UNION ALL (SELECT id FROM t WHERE id > 1 FOR UPDATE)",
            "SELECT FOUND_ROWS()",
        ),
    ];
    let prepare =
        "SET @n = 0, @new = NULL, @none = RELEASE_ALL_LOCKS(), @one = GET_LOCK('held1', 0)";
    for (sql, effect) in cases {
        client.run(prepare);
        let undisturbed = (client.text(sql), client.text(effect));
        client.run(prepare);
        assert_eq!(
            (after_a_wait(&server, &mut client, sql), client.text(effect)),
            undisturbed,
            "{sql}"
        );
    }
    client.run(prepare);
    after_a_wait(&server, &mut client, cases[0].0);
    assert_eq!(client.text("SELECT @n"), "3");
}

#[test]
fn a_locking_read_sees_its_own_releases() {
    let (_server, mut client) = with_rows();
    client.run("DO GET_LOCK('a', 0)");
    let calls = "RELEASE_LOCK('a'), RELEASE_LOCK('a'), IS_FREE_LOCK('a')";
    assert_eq!(client.text(&format!("SELECT {calls} FROM t WHERE id = 1 FOR UPDATE")), "1 NULL 1");
}

#[test]
fn a_statement_inside_another_is_under_its_limits_and_in_its_ledger() {
    let (server, mut client) = with_rows();
    for outer in ["SET @x = ({})", "CREATE TABLE copy ({})"] {
        let around = |query: &str| outer.replace("{}", query);
        client.run("SET tidb_mem_quota_query = 2000000");
        let greedy =
            "SELECT /*+ MEMORY_QUOTA(1 GB) */ MAX(LENGTH(REPEAT(id, 3000000))) AS n FROM t";
        assert_eq!(client.error(&around(greedy)), 8175);

        let id = client.text("SELECT CONNECTION_ID()");
        std::thread::scope(|threads| {
            let ended =
                threads.spawn(|| client.error(&around("SELECT MAX(SLEEP(id + 60)) AS n FROM t")));
            let mut admin = server.connect();
            let shown = format!("SELECT info FROM information_schema.processlist WHERE id = {id}");
            eventually("it runs", || admin.text(&shown).contains("SLEEP"));
            admin.run(&format!("KILL QUERY {id}"));
            assert_eq!(ended.join().unwrap(), 1317);
        });

        client.run(&around("SELECT SUM(v) AS n FROM t"));
        assert_eq!(client.last_query_info()["processed_keys"], 3);
    }
}

#[test]
fn a_prepared_statement_finds_all_its_names_where_it_was_prepared() {
    let (_server, mut client) = with_rows();
    client.run("PREPARE shown FROM 'SHOW TABLES'; CREATE DATABASE other; USE other");
    assert_eq!(client.text("EXECUTE shown"), "t");
}

#[test]
fn explain_analyze_of_a_write_shows_its_commit() {
    let (_server, mut client) = with_rows();
    client.run("CREATE TABLE wide (a MEDIUMBLOB)");
    let explain = "EXPLAIN ANALYZE INSERT INTO wide SELECT REPEAT('x', 1024000) FROM t";
    let shown_units = |client: &mut Client| -> f64 {
        let text = client.text(explain);
        let after = text.split_once("RU:").unwrap().1;
        after.split([' ', ',']).next().unwrap().parse().unwrap()
    };
    let shown = shown_units(&mut client);
    let charged = client.last_query_info()["ru_consumption"].as_f64().unwrap();
    assert!(shown > 3000.0 && shown <= charged && shown > charged * 0.99, "{shown} of {charged}");

    // In a transaction the commit is a statement of its own.
    client.run("BEGIN");
    assert!(shown_units(&mut client) < 1000.0);
    assert_eq!(client.text("ROLLBACK; SELECT COUNT(*) FROM wide"), "3");
}

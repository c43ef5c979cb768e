//! What a connection keeps between statements, and what PREPARE takes.

use mysql::prelude::Queryable;

use crate::harness::{Client, Server, eventually};

const QUOTA: u64 = 4 << 20;
const OVER_QUOTA: u16 = 8175;

fn code_of(error: mysql::Error) -> u16 {
    match error {
        mysql::Error::MySqlError(error) => error.code,
        other => panic!("{other}"),
    }
}

fn under_quota(server: &Server) -> Client {
    let mut client = server.connect();
    client.run(&format!("SET tidb_mem_quota_query = {QUOTA}"));
    client
}

/// Runs `statement` for 0, 1, 2 and so on, and returns how many ran before one passed a limit.
#[track_caller]
fn hoard(client: &mut Client, most: usize, statement: impl Fn(usize) -> String) -> usize {
    for count in 0..most {
        if let Err(error) = client.try_rows(&statement(count)) {
            assert!([OVER_QUOTA, 8004].contains(&code_of(error)), "{}", statement(count));
            return count;
        }
    }
    panic!("{most} of {} were kept", statement(0));
}

#[test]
fn variables_may_take_half_of_the_quota_and_can_always_be_freed() {
    let server = Server::start();
    let mut client = under_quota(&server);
    assert_eq!(hoard(&mut client, 100, |n| format!("SET @v{n} = REPEAT('x', 300000)")), 6);
    assert_eq!(client.error("SELECT @more := REPEAT('x', 300000)"), OVER_QUOTA);
    assert_eq!(client.error("SELECT REPEAT('x', 300000) INTO @more"), OVER_QUOTA);
    assert_eq!(client.error("SET @v0 = 'small', @a = @v1, @b = @v1"), OVER_QUOTA);
    assert_eq!(client.text("SELECT LENGTH(@v0), @a, @more"), "300000 NULL NULL");

    // They leave a statement less, and that holds under a quota that they exceed.
    assert_eq!(client.error("DO LENGTH(REPEAT(@v0, 9))"), OVER_QUOTA);
    client.run("SET tidb_mem_quota_query = 1000000");
    client.run("SET @v0 = NULL");
    client.run(&format!("SET tidb_mem_quota_query = {QUOTA}"));
    client.run("SET @more = REPEAT('x', 300000)");
    client.0.reset().unwrap();
    client.run(&format!("SET tidb_mem_quota_query = {QUOTA}"));
    assert_eq!(hoard(&mut client, 100, |n| format!("SET @w{n} = REPEAT('x', 300000)")), 6);
}

#[test]
fn every_kind_of_state_is_bounded() {
    let server = Server::start();
    server
        .connect()
        .run("CREATE TABLE t (id INT PRIMARY KEY, pad MEDIUMBLOB); INSERT INTO t VALUES (1, '')");
    let long = "x".repeat(100_000);
    let comment = "c".repeat(1000);
    let kinds: [(usize, &dyn Fn(usize) -> String); 6] = [
        (30, &|n| format!("PREPARE s{n} FROM 'SELECT \"{long}\"'")),
        (30, &|n| format!("SET @`{n}{long}` = 1")),
        (3000, &|n| format!("DO GET_LOCK('lock {n}', 0)")),
        (300, &|n| format!("CREATE TEMPORARY TABLE t{n} (a INT COMMENT '{comment}')")),
        (5000, &|n| format!("SAVEPOINT s{n}")),
        (60, &|n| format!("UPDATE t SET pad = CONCAT({n}, '{long}'); SAVEPOINT s{n}")),
    ];
    for (most, statement) in kinds {
        let mut client = under_quota(&server);
        // Writes would spill.
        client.run("SET tidb_enable_tmp_storage_on_oom = OFF; BEGIN");
        assert!(hoard(&mut client, most, statement) > 3);
        client.run("ROLLBACK");
    }
    let mut client = under_quota(&server);
    let aliases: Vec<_> = (0..2100).map(|n| format!("t a{n} READ")).collect();
    assert_eq!(client.error(&format!("LOCK TABLES {}", aliases.join(","))), OVER_QUOTA);
    assert_eq!(client.error("SET optimizer_switch = REPEAT('x', 100000)"), 1231);
}

#[test]
fn plans_are_kept_only_while_they_fit_and_never_fail_a_statement() {
    let server = Server::start();
    let mut client = under_quota(&server);
    client.run("SET tidb_session_plan_cache_size = 100000; CREATE TABLE t (a INT)");
    let sessions = "SELECT bytes FROM information_schema.memory_consumers WHERE name = 'sessions'";
    let query = |n: usize| format!("SELECT a AS c{n}{} FROM t", ", a + 1".repeat(20));
    (0..300).for_each(|n| client.run(&query(n)));
    client.run(&query(299));
    client.run(&query(299));
    assert_eq!(client.text("SELECT @@last_plan_from_cache"), "1");
    assert!(server.connect().number(sessions) < QUOTA as f64 / 4.0);
}

#[test]
fn a_binary_prepare_is_a_statement() {
    let server = Server::start();
    let mut client = under_quota(&server);
    client.run("CREATE TABLE t (n INT); INSERT INTO t VALUES (1), (2), (3)");

    // It leaves alone what the next statement may ask about the one before.
    let asked = client.0.exec_first::<i64, _, _>("SELECT ROW_COUNT()", ());
    assert_eq!(asked.unwrap(), Some(3));

    let terms = |count| format!("SELECT 1 FROM t WHERE n IN (0{})", ", n + 1".repeat(count));
    for count in [50_000, 10_000] {
        assert_eq!(code_of(client.0.prep(terms(count)).unwrap_err()), OVER_QUOTA);
        assert!(client.last_query_info()["mem_peak_bytes"].as_u64() < Some(QUOTA * 3 / 2));
    }

    let long = "x".repeat(100_000);
    let prepare = |n| client.0.prep(format!("SELECT {n}, '{long}'")).map_err(code_of);
    let outcomes: Vec<_> = (0..25).map(prepare).collect();
    assert!(outcomes[0].is_ok() && outcomes[24].as_ref().err() == Some(&OVER_QUOTA));
    client.0.close(outcomes[0].clone().unwrap()).unwrap();
    client.0.prep(format!("SELECT 'again', '{long}'")).unwrap();

    // Its cost goes to a digest of its own, and is no execution.
    let mut other = server.connect();
    other.0.prep("SELECT n + 42 FROM t WHERE n > ?").unwrap();
    let booked = "SELECT SUM(cpu_ns) > 0, SUM(exec_count) FROM information_schema.top_sql
        WHERE digest_text = CONCAT('prepare ', STATEMENT_DIGEST_TEXT('SELECT n + 42 FROM t WHERE n > 1'))";
    eventually("PREPARE in Top SQL", || other.text(booked) == "1 0");
}

#[test]
fn a_binary_prepare_waits_in_its_group_and_can_be_killed() {
    let server = Server::start();
    let mut admin = server.connect();
    let mut client = server.connect();
    let id = client.text("SELECT CONNECTION_ID()");
    admin.run("CREATE RESOURCE GROUP slow RU_PER_SEC = 1; CREATE TABLE t (a LONGBLOB)");
    // The commit leaves the group some 20 seconds in debt.
    client.run("SET RESOURCE GROUP slow; INSERT INTO t VALUES (REPEAT('x', 18000))");
    std::thread::scope(|threads| {
        let prepared = threads.spawn(|| client.0.prep("SELECT a FROM t").map_err(code_of));
        let shown = format!("SELECT info FROM information_schema.processlist WHERE id = {id}");
        eventually("PREPARE in the process list", || admin.text(&shown) == "SELECT a FROM t");
        admin.run(&format!("KILL QUERY {id}"));
        assert_eq!(prepared.join().unwrap().err(), Some(1317));
    });
}

#[test]
fn at_the_server_limit_the_connection_that_holds_most_pays() {
    let mut server = Server::start();
    server.connect().run("SET GLOBAL tidb_server_memory_limit = '256MB'");
    server.stop_and_restart();
    let mut bystander = server.connect();
    bystander.run(
        "CREATE TABLE t (a INT); SET @mine = REPEAT('b', 2000000); BEGIN; INSERT INTO t VALUES (1)",
    );

    // Alone, a hoarder is refused at half of the limit.
    let variable = |n| format!("SET @v{n} = @seed");
    let mut largest = server.connect();
    let id = largest.text("SET @seed = REPEAT('x', 1000000); SELECT CONNECTION_ID()");
    assert_eq!(hoard(&mut largest, 200, variable), 133);

    // What the next one needs comes from the largest.
    let mut smaller = server.connect();
    smaller.run("SET @seed = REPEAT('x', 1000000)");
    (0..90).for_each(|n| smaller.run(&variable(n)));
    assert_eq!(bystander.text("SELECT LENGTH(REPEAT(@mine, 20))"), "40000000");
    assert!(largest.try_rows("SELECT 1").is_err());
    assert_eq!(smaller.text("SELECT LENGTH(@v89)"), "1000000");
    assert_eq!(bystander.text("COMMIT; SELECT a FROM t"), "1");
    let history = "SELECT ops, processid FROM information_schema.memory_usage_ops_history";
    assert_eq!(bystander.text(history), format!("SessionClose {id}"));
}

#[test]
fn a_hoard_that_is_spread_over_connections_pays_before_another_user_s_statement() {
    let mut server = Server::start();
    server.connect().run("SET GLOBAL tidb_server_memory_limit = '256MB'; CREATE USER hoarder");
    server.stop_and_restart();
    let hoard_on_a_new_connection = |_| {
        let mut client = server.log_in("hoarder", "").unwrap();
        client.run("SET @seed = REPEAT('x', 1000000)");
        // It may be refused or closed, once the server is full.
        let _ = (0..12).try_for_each(|n| client.try_rows(&format!("SET @v{n} = @seed")).map(drop));
        client
    };
    let _hoarders: Vec<_> = (0..24).map(hoard_on_a_new_connection).collect();
    let mut bystander = server.connect();
    bystander.run("SET @mine = REPEAT('b', 1000000)");
    assert_eq!(bystander.text("SELECT LENGTH(REPEAT(@mine, 25))"), "25000000");
    let payers = "SELECT DISTINCT user FROM information_schema.memory_usage_ops_history";
    assert_eq!(bystander.text(payers), "hoarder");
}

#[test]
fn copies_of_one_large_value_are_stopped_at_the_quota() {
    let server = Server::start();
    let mut client = under_quota(&server);
    client.run("SET @large = REPEAT('x', 200000); CREATE TABLE t (a MEDIUMTEXT); INSERT INTO t VALUES (@large)");
    for copy in ["@large", "a", "(SELECT a FROM t)", "IFNULL(@large, '')"] {
        let list = vec![copy; 300].join(", ");
        for sql in [
            format!("SELECT LENGTH(GREATEST({list})) FROM t"),
            format!("SELECT {list} FROM t"),
            format!("SELECT GROUP_CONCAT({list}) FROM t"),
            format!("SELECT 'y' IN ({list}) FROM t"),
        ] {
            if let Err(error) = client.try_rows(&sql) {
                assert_eq!(code_of(error), OVER_QUOTA, "{sql:.60}");
            }
            let peak = client.last_query_info()["mem_peak_bytes"].as_u64().unwrap();
            assert!(peak < QUOTA * 5 / 4, "{sql:.60}: {peak}");
        }
    }
}

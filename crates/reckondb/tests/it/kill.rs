//! Stopping a statement or a connection.

use crate::fixtures::{ENDLESS, outcome};
use crate::harness::{Server, eventually};

const LOCK_WAIT: &str = "UPDATE t SET b = 9 WHERE id = 1";
/// Where a statement can be when it is stopped.
const PLACES: [&str; 5] = [
    ENDLESS,
    "SELECT id FROM t WHERE SLEEP(1000)",
    "UPDATE t SET b = IF(id < 9, 9, SLEEP(1000)) WHERE id > 2",
    "UPDATE t SET b = BENCHMARK(100000000000, a + 1) WHERE id = 2",
    LOCK_WAIT,
];

#[test]
fn kill_query_ends_the_statement_and_keeps_its_transaction() {
    let server = Server::start();
    let (mut killer, mut victim) = (server.connect(), server.connect());
    killer.create_numbers(4);
    killer.run("BEGIN; SELECT * FROM t WHERE id = 1 FOR UPDATE");
    victim.run("BEGIN; UPDATE t SET b = 5 WHERE id = 0");
    for sql in PLACES {
        let running = server.begin(victim, sql);
        killer.run(&format!("KILL QUERY {}", running.id));
        let ended;
        (victim, ended) = running.end();
        assert_eq!(ended, "error 1317", "{sql}");
        assert_eq!(victim.text("SELECT SUM(b) FROM t"), "5");
    }
    // An idle connection's next statement is not the one that was meant.
    eventually("it is idle", || killer.process(victim.id(), "command") == "Sleep");
    killer.run(&format!("KILL QUERY {}", victim.id()));
    assert_eq!(victim.text("COMMIT; SELECT SUM(b) FROM t"), "5");
}

#[test]
fn kill_ends_the_connection_and_rolls_back() {
    let server = Server::start();
    let (mut killer, mut holder) = (server.connect(), server.connect());
    killer.create_numbers(4);
    holder.run("BEGIN; UPDATE t SET b = 7 WHERE id = 1");
    for sql in PLACES {
        let mut victim = server.connect();
        victim.run("BEGIN; UPDATE t SET b = 5 WHERE id = 0");
        let running = server.begin(victim, sql);
        killer.run(&format!("KILL {}", running.id));
        assert_eq!(outcome(&mut running.end().0, "COMMIT"), "disconnected", "{sql}");
        assert_eq!(killer.text("SELECT b FROM t WHERE id = 0 FOR UPDATE"), "0");
    }
    killer.run(&format!("KILL CONNECTION {}", holder.id()));
    assert_eq!(killer.text("SELECT SUM(b) FROM t FOR UPDATE"), "0");
    assert_eq!(outcome(&mut holder, "COMMIT"), "disconnected");
    assert_eq!(killer.error("KILL 4000000"), 1094);
    assert_eq!(killer.error("KILL QUERY CONNECTION_ID()"), 1317);
}

#[test]
fn a_lone_sleep_that_is_stopped_gives_one() {
    let server = Server::start();
    let running = server.begin(server.connect(), "SELECT SLEEP(1000)");
    server.connect().run(&format!("KILL QUERY {}", running.id));
    let (mut client, ended) = running.end();
    assert_eq!(ended, "1");
    assert_eq!(client.text("SELECT /*+ MAX_EXECUTION_TIME(500) */ SLEEP(1000)"), "1");
}

#[test]
fn a_time_limit_stops_queries_only() {
    let server = Server::start();
    let (mut client, mut holder) = (server.connect(), server.connect());
    client.create_numbers(4);
    assert_eq!(client.error(&ENDLESS.replace("*/", "MAX_EXECUTION_TIME(500) */")), 3024);
    holder.run(&format!("BEGIN; {LOCK_WAIT}"));
    client.run("SET max_execution_time = 50");
    for sql in [ENDLESS, PLACES[1], "SELECT * FROM t WHERE id = 1 FOR UPDATE"] {
        assert_eq!(client.error(sql), 3024, "{sql}");
    }
    client.run("UPDATE t SET b = 3 + SLEEP(0.1) WHERE id = 0");
    assert_eq!(client.text("SET max_execution_time = 0; SELECT SUM(b) FROM t"), "3");
}

//! DDL beside other sessions, and across a crash.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use crate::fixtures::outcome;
use crate::harness::Server;

const REBUILD: &str = "ALTER TABLE t MODIFY b VARCHAR(20)";

#[test]
fn a_change_that_keeps_the_stored_values_reads_no_row() {
    let server = Server::start();
    let mut client = server.connect();
    client.create_numbers(1);
    for change in [
        "ADD s VARCHAR(3) NOT NULL DEFAULT 'old' FIRST, ADD e ENUM('x', 'y') DEFAULT 'y'",
        "MODIFY s TEXT AFTER n, CHANGE a n BIGINT, MODIFY e ENUM('x', 'y', 'z')",
        "DROP b, ALTER INDEX idx INVISIBLE",
    ] {
        assert_eq!(client.figure(&format!("ALTER TABLE t {change}"), "processed_keys"), 0.0);
    }
    assert_eq!(client.text("SELECT * FROM t WHERE n = 7"), "7 7 old y");
}

#[test]
fn statistics_regions_and_counters_follow_a_rebuild() {
    let mut server = Server::start();
    let mut client = server.connect();
    client.create_numbers(3);
    client
        .run("ALTER TABLE t MODIFY id INT AUTO_INCREMENT, AUTO_INCREMENT = 9000; ANALYZE TABLE t");
    let regions = client.rows("SHOW TABLE t REGIONS").len();
    client.run(REBUILD);
    server.stop_and_restart();
    let mut client = server.connect();
    assert_eq!(client.rows("SHOW TABLE t REGIONS").len(), regions);
    let status = "SELECT TABLE_ROWS, AUTO_INCREMENT FROM information_schema.TABLES";
    assert_eq!(client.text(&format!("{status} WHERE TABLE_NAME = 't'")), "3000 9001");
    let distinct = "SELECT CARDINALITY FROM information_schema.STATISTICS WHERE INDEX_NAME = 'idx'";
    assert!((950.0..1050.0).contains(&client.number(distinct)));
}

#[test]
fn a_temporary_table_is_its_sessions_alone() {
    let mut server = Server::start();
    let (mut owner, mut other) = (server.connect(), server.connect());
    owner.run("CREATE VIEW v AS SELECT 'stored'; CREATE TEMPORARY TABLE v SELECT 'own'");
    other.run("CREATE TEMPORARY TABLE t SELECT 1");
    assert_eq!([&mut owner, &mut other].map(|it| it.text("TABLE v")), ["own", "stored"]);
    assert_eq!(owner.error("TABLE t"), 1146);
    owner.0.reset().unwrap();
    assert_eq!(owner.text("TABLE v"), "stored");
    server.crash_and_restart();
    assert_eq!(server.connect().text("SHOW FULL TABLES; TABLE v"), "v VIEW; stored");
}

#[test]
fn transfers_stay_whole_while_the_table_changes() {
    const CHANGES: [&str; 6] = [
        "ADD note CHAR(3) DEFAULT 'n' FIRST",
        "MODIFY b DECIMAL(12, 0), ADD KEY by_b (b)",
        "DROP PRIMARY KEY, ADD UNIQUE by_id (id)",
        "DROP note, DROP KEY by_b",
        "MODIFY b INT, DROP KEY by_id, ADD PRIMARY KEY (id)",
        "FORCE",
    ];
    let server = Server::start();
    let mut client = server.connect();
    client.create_numbers(1);
    let stop = AtomicBool::new(false);
    let transfer = |from: u32| {
        let (mut client, mut committed) = (server.connect(), 0);
        while !stop.load(Relaxed) {
            let sql = format!(
                "BEGIN; SELECT SUM(b) FROM t WHERE id < 9; UPDATE t SET b = b - 1 WHERE id = {from}; \
                 UPDATE t SET b = b + 1 WHERE id = 0; COMMIT"
            );
            match outcome(&mut client, &sql).as_str() {
                "0" => committed += 1,
                // Without a key, each locks rows that it only scans.
                "error 1213" => client.run("ROLLBACK"),
                other => panic!("a transfer gave {other}"),
            }
        }
        committed
    };
    let (failures, committed) = thread::scope(|threads| {
        let writers = [1, 2].map(|from| threads.spawn(move || transfer(from)));
        let changes = CHANGES.iter().cycle().take(2 * CHANGES.len());
        let outcomes =
            changes.map(|change| outcome(&mut client, &format!("ALTER TABLE t {change}")));
        let failures = Vec::from_iter(outcomes.filter(|outcome| !outcome.is_empty()));
        stop.store(true, Relaxed);
        (failures, writers.map(|writer| writer.join().unwrap()))
    });
    assert_eq!(failures, [""; 0]);
    let [first, second]: [i32; 2] = committed;
    let expected = format!("{}; {}; {}", first + second, -first, -second);
    assert_eq!(client.text("SELECT b FROM t FORCE INDEX (idx) WHERE a < 3"), expected);
}

#[test]
fn a_new_foreign_key_sees_what_open_transactions_do_to_either_table() {
    let server = Server::start();
    let mut writer = server.connect();
    writer.run("CREATE TABLE p (id INT PRIMARY KEY); CREATE TABLE c (p INT, KEY (p))");
    for orphaning in ["DELETE FROM p", "INSERT INTO c VALUES (2)"] {
        writer.run("TRUNCATE c; REPLACE INTO p VALUES (1); INSERT INTO c VALUES (1)");
        writer.run(&format!("BEGIN; {orphaning}"));
        let adding = "ALTER TABLE c ADD FOREIGN KEY (p) REFERENCES p (id)";
        let alter = server.begin(server.connect(), adding);
        writer.run("COMMIT");
        assert_eq!(alter.end().1, "error 1452", "{orphaning}");
    }
}

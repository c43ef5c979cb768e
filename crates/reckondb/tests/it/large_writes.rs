//! Transactions that write more than their quota. `cargo xtask bench large-writes` has the real sizes.

use std::thread;

use crate::harness::{Client, Server, eventually};

const QUOTA: u64 = 4 << 20;
const ROWS: u64 = 8192;
const DISK_USAGE: &str = "SELECT disk_usage FROM information_schema.memory_usage";

/// `t` has about two quotas of rows.
pub(crate) fn load(client: &mut Client) {
    let numbers = Vec::from_iter((0..128).map(|n| format!("({n})")));
    client.run(&format!(
        "SET GLOBAL tidb_enable_auto_analyze = OFF; CREATE TABLE n (n INT); INSERT INTO n VALUES {};
         CREATE TABLE t (id INT PRIMARY KEY, u INT UNIQUE, k INT, pad VARBINARY(1000), KEY (k))",
        numbers.join(",")
    ));
    limit(client);
    client.run(&format!(
        "INSERT INTO t SELECT id, id * 31 % {ROWS}, 0, RPAD(MD5(id), 1000, 'x')
         FROM (SELECT a.n * 128 + b.n AS id FROM n a, n b WHERE a.n < 64) ids"
    ));
    assert_spilled(client);
}

pub(crate) fn limit(client: &mut Client) {
    client.run(&format!(
        "SET tidb_mem_quota_query = {QUOTA}, tidb_max_chunk_size = 64, tidb_distsql_scan_concurrency = 1"
    ));
}

fn loaded() -> (Server, Client) {
    let server = Server::start();
    let mut client = server.connect();
    load(&mut client);
    (server, client)
}

#[track_caller]
fn assert_spilled(client: &mut Client) {
    let info = client.last_query_info();
    assert!(info["disk_peak_bytes"].as_u64() > Some(0), "{info}");
}

#[test]
fn each_kind_of_write_passes_its_quota() {
    let (server, mut client) = loaded();
    let mut reader = server.connect();
    let sum = |table| format!("SELECT COUNT(*), SUM(k), SUM(CRC32(pad)) FROM {table}");
    // This fills the column cache, which the commits must not leave stale.
    let before = [(); 3].map(|()| reader.text(&sum("t")));
    client.run("CREATE TABLE copy LIKE t");
    for sql in [
        "INSERT INTO copy SELECT * FROM t",
        "REPLACE INTO copy SELECT * FROM t",
        "CREATE TABLE created SELECT * FROM t",
        "UPDATE t SET k = k + 1, u = u + 10000",
    ] {
        client.run(sql);
        let info = client.last_query_info();
        assert!(info["disk_peak_bytes"].as_u64() > Some(QUOTA), "{sql}: {info}");
        assert!(info["written_bytes"].as_u64() > Some(ROWS * 1000), "{sql}: {info}");
    }
    assert_eq!([reader.text(&sum("copy")), reader.text(&sum("created"))], before[..2]);
    assert_eq!(reader.text(&sum("t")), before[0].replace(" 0 ", &format!(" {ROWS} ")));
    client.run("SET reckon_force_spill = ON; DELETE FROM copy WHERE id > 0");
    assert_spilled(&mut client);
    assert_eq!(reader.text("SELECT id FROM copy"), "0");
    assert!(reader.rows("CHECK TABLE t, copy, created").iter().all(|row| row[3] == "OK"));
    assert_eq!(reader.text(DISK_USAGE), "0");
}

#[test]
fn ignore_writes_nothing_for_the_rows_that_it_skips_and_spills_the_others() {
    let (_server, mut client) = loaded();
    client.run("UPDATE IGNORE t SET u = 0");
    assert_eq!(client.last_query_info()["written_keys"], 0);
    client.run("UPDATE IGNORE t SET u = IF(id % 8, u + 10000, 0)");
    assert_spilled(&mut client);
    assert_eq!(client.text("SELECT COUNT(DISTINCT u) FROM t IGNORE INDEX (u)"), ROWS.to_string());
}

#[test]
fn spilled_writes_are_read_checked_and_undone() {
    let (server, mut client) = loaded();
    let state = "SELECT COUNT(*), SUM(k), MAX(u), MAX(id) FROM t";
    client.run("BEGIN; UPDATE t SET k = 1 WHERE id = 5; SAVEPOINT small");
    client.run("UPDATE t SET k = k + 1, u = u + 10000; SAVEPOINT large");
    assert_eq!(client.text(state), "8192 8193 18191 8191");
    assert_eq!(client.text("SELECT id, k FROM t WHERE u = 10155"), "5 2");
    assert_eq!(
        client.text("SELECT id FROM t WHERE k > 0 ORDER BY k DESC, id DESC LIMIT 2"),
        "5; 8191"
    );
    assert_eq!(client.error("INSERT INTO t VALUES (-1, 10000, 0, '')"), 1062);
    // The last row repeats the first, which is on disk by then.
    assert_eq!(client.error("INSERT INTO t SELECT id + 9000, -(id % 8191), 0, pad FROM t"), 1062);
    assert_eq!(client.text(state), "8192 8193 18191 8191");
    client.run("INSERT INTO t SELECT id + 9000, id, 0, pad FROM t; DELETE FROM t WHERE id < 100");
    assert_eq!(client.text(state), "16284 8092 18191 17191");
    assert_eq!(server.connect().text(state), "8192 0 8191 8191");
    client.run("ROLLBACK TO large");
    assert_eq!(client.text(state), "8192 8193 18191 8191");
    client.run("ROLLBACK TO small; COMMIT");
    assert_eq!(client.text(state), "8192 1 8191 8191");
    assert_eq!(client.text(DISK_USAGE), "0");
}

#[test]
fn small_statements_and_their_savepoints_add_up_on_disk() {
    let (_server, mut client) = loaded();
    let sessions = "SELECT bytes FROM information_schema.memory_consumers WHERE name = 'sessions'";
    client.run("BEGIN");
    for round in 1..=300 {
        client.run(&format!(
            "UPDATE t SET k = {round} WHERE id BETWEEN {0} AND {0} + 39; SAVEPOINT s{round}",
            round % 100 * 40
        ));
    }
    assert!(client.number(sessions) < QUOTA as f64 / 2.0);
    assert!(client.number(DISK_USAGE) > 2.0 * QUOTA as f64);
    client.run("ROLLBACK TO s250; COMMIT");
    assert_eq!(client.text("SELECT COUNT(*), MIN(k), MAX(k) FROM t WHERE k > 0"), "4000 151 250");
}

#[test]
fn joined_updates_and_cascades_keep_no_list_of_their_rows_in_memory() {
    let (_server, mut client) = loaded();
    // As they are stored, the keys alone exceed the quota.
    client.run(
        "CREATE TABLE parent (id INT PRIMARY KEY); INSERT INTO parent VALUES (1);
         CREATE TABLE child (name VARBINARY(1000) PRIMARY KEY, parent INT, n INT,
           FOREIGN KEY (parent) REFERENCES parent (id) ON UPDATE CASCADE ON DELETE CASCADE);
         INSERT INTO child SELECT LEFT(pad, 300), 1, 0 FROM t",
    );
    client.run("UPDATE n STRAIGHT_JOIN child ON n.n < 2 SET child.n = child.n + 1");
    client.run("UPDATE parent SET id = 2");
    assert_eq!(client.text("SELECT SUM(n), SUM(parent) FROM child"), "8192 16384");
    assert_eq!(client.text("DELETE FROM parent; SELECT COUNT(*) FROM child"), "0");
}

#[test]
fn rows_with_long_untouched_values_are_updated_and_deleted() {
    let (_server, mut client) = loaded();
    client.run(
        "SET tidb_mem_quota_query = 16 << 20; CREATE TABLE wide (id INT PRIMARY KEY, n INT, v LONGBLOB)",
    );
    (0..60)
        .for_each(|id| client.run(&format!("INSERT INTO wide VALUES ({id}, 0, REPEAT('v', 1e6))")));
    client.run("BEGIN; UPDATE wide SET n = id");
    assert_spilled(&mut client);
    let sums = "SELECT SUM(n), SUM(LENGTH(v)) FROM wide";
    assert_eq!(client.text(&format!("{sums}; COMMIT; {sums}")), "1770 60000000; 1770 60000000");
    assert_eq!(client.text("DELETE FROM wide; SELECT COUNT(*) FROM wide"), "0");
}

#[test]
fn a_full_spill_disk_fails_that_statement_only() {
    let (server, mut client) = loaded();
    let mut other = server.connect();
    client.run("BEGIN; UPDATE t SET k = 1 WHERE id < 3000");
    other.run("SET GLOBAL reckon_tmp_storage_limit = '8MB'");
    assert_eq!(client.error("UPDATE t SET k = 2"), 1114);
    other.run("SET GLOBAL reckon_tmp_storage_limit = DEFAULT; INSERT INTO n VALUES (-1)");

    // Files that are open go on working, but the server can make no new one.
    let folder = tempfile::tempdir().unwrap();
    let elsewhere = Server::start_with(&[("RECKONDB_TEMP_DIR", folder.path().to_str().unwrap())]);
    let mut without_disk = elsewhere.connect();
    load(&mut without_disk);
    folder.close().unwrap();
    assert_eq!(without_disk.error("UPDATE t SET k = 2"), 1026);
    assert_eq!(without_disk.text("UPDATE t SET k = 3 WHERE id = 1; SELECT SUM(k) FROM t"), "3");

    client.run("COMMIT");
    assert_eq!(other.text(&format!("SELECT SUM(k) FROM t; {DISK_USAGE}")), "3000; 0");
}

#[test]
fn a_crash_during_the_commit_leaves_all_of_it_or_none() {
    let (mut server, _) = loaded();
    let tables = server.data_dir().join("store");
    let table_bytes = || -> u64 {
        let files = std::fs::read_dir(&tables).unwrap();
        files.filter_map(|file| Some(file.ok()?.metadata().ok()?.len())).sum()
    };
    let mut committed = 0;
    // By how much of its tables the commit has written. The last lets it finish.
    for written_bytes in [0, 1 << 20, 5 << 20, 8 << 20, u64::MAX] {
        let mut client = server.connect();
        limit(&mut client);
        client.run("BEGIN; UPDATE t SET k = k + 1; INSERT INTO n VALUES (-1)");
        let before = table_bytes();
        let commit = thread::spawn(move || client.try_rows("COMMIT").is_ok());
        while table_bytes().saturating_sub(before) < written_bytes && !commit.is_finished() {
            thread::yield_now();
        }
        server.crash_and_restart();
        let was_acknowledged = commit.join().unwrap();
        let mut client = server.connect();
        let found = client.number("SELECT COUNT(*) FROM n WHERE n < 0") as u64;
        assert!(found == committed + 1 || found == committed && !was_acknowledged);
        assert_eq!(client.text("SELECT MIN(k + 0), MAX(k + 0) FROM t"), format!("{found} {found}"));
        assert!(client.text("CHECK TABLE t").ends_with("OK"));
        assert_eq!(client.text(DISK_USAGE), "0");
        committed = found;
    }
    assert!(committed > 0);
}

#[test]
fn a_closed_connection_gives_back_its_files() {
    let (server, mut client) = loaded();
    let mut other = server.connect();
    client.run("BEGIN; UPDATE t SET k = 1");
    assert!(other.number(DISK_USAGE) > QUOTA as f64);
    drop(client);
    eventually("the files are gone", || other.text(DISK_USAGE) == "0");
    assert_eq!(other.text("SELECT SUM(k) FROM t"), "0");
}

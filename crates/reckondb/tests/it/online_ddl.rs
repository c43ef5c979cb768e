//! DDL that lets writers go on, and the locks with which it rolls nobody back.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tempfile::TempDir;

use crate::changing_table::{CHANGES, alter_under_load, assert_nothing_is_left};
use crate::fixtures::{Underway, in_parallel, outcome};
use crate::harness::{Client, Server, eventually};

const SOUND: &str = "test.t check status OK";

/// One that can be backed up into the folder.
fn start() -> (Server, TempDir) {
    let backups = TempDir::new().unwrap();
    (Server::start_with(&[("RECKONDB_BACKUP_DIR", backups.path().to_str().unwrap())]), backups)
}

/// An ALTER of `t` that has gone through all rows, and that an open reader keeps from ending.
pub(crate) struct Stalled {
    reader: Client,
    pub(crate) alter: Underway,
}

impl Stalled {
    pub(crate) fn at(server: &Server, change: &str) -> Self {
        let mut reader = server.connect();
        reader.run("BEGIN; SELECT 1 FROM t LIMIT 1");
        // With the comment, any change waits for readers.
        let alter = server.block(server.connect(), &format!("ALTER TABLE t COMMENT 'c', {change}"));
        Self { reader, alter }
    }

    pub(crate) fn end(mut self) -> String {
        self.reader.run("COMMIT");
        self.alter.end().1
    }
}

#[test]
fn every_kind_of_change_keeps_what_writers_do_meanwhile() {
    let (server, _backups) = start();
    alter_under_load(std::slice::from_ref(&server), 9000, &CHANGES);
    assert_nothing_is_left(&mut server.connect());
}

#[test]
fn a_row_written_meanwhile_must_fit_the_new_definition() {
    let (server, _backups) = start();
    let mut client = server.connect();
    client.create_numbers(1);
    client.run("UPDATE t SET b = id; CREATE TABLE p (id INT PRIMARY KEY, u INT UNIQUE)");
    client.run("INSERT INTO p SELECT id, id FROM t");
    let before = client.text("SHOW CREATE TABLE t; SHOW CREATE TABLE p");
    let row =
        |b: &str| (format!("INSERT INTO t VALUES (-1, 0, {b})"), "DELETE FROM t WHERE id = -1");
    let to = |key: &str| format!("ADD FOREIGN KEY (b) REFERENCES {key}");
    let parent_goes = ("DELETE FROM p WHERE id = 7".into(), "INSERT INTO p VALUES (7, 7)");
    let parent_moves = ("UPDATE p SET u = -7 WHERE id = 7".into(), "UPDATE p SET u = id");
    let own_parent_moves =
        ("UPDATE t SET id = -7 WHERE id = 7".into(), "UPDATE t SET id = b WHERE id = -7");
    for (change, (write, repair), error) in [
        ("ADD UNIQUE (b)".into(), row("5"), 1062),
        ("ADD UNIQUE (b), FORCE".into(), row("5"), 1062),
        ("DROP PRIMARY KEY, ADD PRIMARY KEY (b)".into(), row("5"), 1062),
        ("ADD CHECK (b >= 0)".into(), row("-1"), 3819),
        ("MODIFY b INT NOT NULL".into(), row("NULL"), 1138),
        ("MODIFY b SMALLINT".into(), row("40000"), 1264),
        (to("p (id)"), row("5000"), 1452),
        (to("p (id)"), parent_goes.clone(), 1452),
        (to("p (id)") + ", FORCE", parent_goes, 1452),
        (to("p (u)"), parent_moves, 1452),
        (to("t (id)"), own_parent_moves, 1452),
    ] {
        let stalled = Stalled::at(&server, &change);
        client.run(&write);
        assert_eq!(stalled.end(), format!("error {error}"), "{change}");
        client.run(repair);
    }
    assert_eq!(client.text("SHOW CREATE TABLE t; SHOW CREATE TABLE p"), before);
    assert_nothing_is_left(&mut client);
}

#[test]
fn what_was_wrong_only_for_a_while_fails_nothing() {
    let server = Server::start();
    let mut client = server.connect();
    client.create_numbers(1);
    client.run("UPDATE t SET b = id; CREATE TABLE p (id INT PRIMARY KEY) SELECT id FROM t");
    let stalled = Stalled::at(&server, "ADD UNIQUE (b), ADD FOREIGN KEY (a) REFERENCES p (id)");
    client.run("UPDATE t SET b = 1 WHERE id = 999; UPDATE t SET b = 999 WHERE id = 1");
    client.run("DELETE FROM p WHERE id IN (5, 6); INSERT INTO p VALUES (5)");
    client.run("DELETE FROM t WHERE id = 6; BEGIN; INSERT INTO t VALUES (-1, -1, 1); ROLLBACK");
    assert_eq!(stalled.end(), "");
    assert_eq!(client.text("CHECK TABLE t"), SOUND);
    assert_eq!(client.error("INSERT INTO t VALUES (-1, 1, 1)"), 1062);
}

#[test]
fn a_write_of_every_row_is_caught_up_with() {
    let server = Server::start();
    let mut client = server.connect();
    client.create_numbers(10);
    client.run("UPDATE t SET b = id; DELETE FROM t WHERE id = 0");
    client.run("ALTER TABLE t MODIFY id INT AUTO_INCREMENT");
    let stalled = Stalled::at(&server, "MODIFY a BIGINT UNSIGNED, ADD UNIQUE (b)");
    client.run("UPDATE t SET b = 9999 - b; INSERT INTO t VALUES (20000, 0, -1)");
    client.run("DELETE FROM t WHERE id > 10000");
    let before = client.text("SELECT COUNT(*), SUM(id * b) FROM t");
    assert_eq!(stalled.end(), "");
    assert_eq!(client.text("CHECK TABLE t"), SOUND);
    assert_eq!(client.text("SELECT COUNT(*), SUM(id * b) FROM t"), before);
    assert_eq!(client.text("INSERT INTO t (b) VALUES (-1); SELECT LAST_INSERT_ID()"), "20001");
}

#[test]
fn a_kill_or_a_crash_leaves_the_writes_and_nothing_else() {
    let (mut server, _backups) = start();
    server.connect().create_numbers(1);
    let before = server.connect().text("SHOW CREATE TABLE t");
    let mut sum = 0;
    for change in ["ADD KEY (b)", "MODIFY id BIGINT UNSIGNED"] {
        for crashes in [false, true] {
            let stalled = Stalled::at(&server, change);
            let mut writer = server.connect();
            writer.run("UPDATE t SET b = b + 1 WHERE id < 10");
            writer.run("BEGIN; UPDATE t SET b = b + 1 WHERE id = 500");
            if crashes {
                server.crash_and_restart();
            } else {
                server.connect().run(&format!("KILL QUERY {}", stalled.alter.id));
                assert_eq!(stalled.alter.end().1, "error 1317");
                // Its record comes after the statement has ended.
                writer.run("COMMIT");
            }
            sum += if crashes { 10 } else { 11 };
            let mut client = server.connect();
            assert_eq!(client.text("SHOW CREATE TABLE t"), before);
            assert_eq!(
                client.text("SELECT SUM(b) FROM t; CHECK TABLE t"),
                format!("{sum}; {SOUND}")
            );
            assert_nothing_is_left(&mut client);
        }
    }
}

#[test]
fn a_build_is_paced_by_its_group_and_shows_how_far_it_is() {
    let server = Server::start();
    let mut client = server.connect();
    let mut builder = server.connect();
    client.create_numbers(20);
    client.run("CREATE RESOURCE GROUP slow RU_PER_SEC = 20");
    builder.run("SET tidb_mem_quota_query = 2000000; SET RESOURCE GROUP slow");
    let build = server.begin(builder, "CREATE UNIQUE INDEX u ON t (b, id)");
    let under_way =
        |state: String| state.contains("ing an index: ") && state.ends_with("of about 20000 rows");
    eventually("it shows its progress", || under_way(client.process(build.id, "state")));
    client.run("UPDATE t SET b = 1 WHERE id % 1000 = 0; DELETE FROM t WHERE id % 1000 = 1");
    client.run("INSERT INTO t VALUES (-1, 0, 1), (30000, 0, 1)");
    assert!(under_way(client.process(build.id, "state")));
    client.run("ALTER RESOURCE GROUP slow RU_PER_SEC = 1000000");
    assert_eq!(build.end().1, "");
    assert_eq!(client.text("CHECK TABLE t"), SOUND);
    assert_eq!(client.text("SELECT COUNT(*) FROM t FORCE INDEX (u) WHERE b = 1"), "22");
}

#[test]
fn writers_pass_ddl_that_waits_for_a_long_transaction() {
    let server = Server::start();
    let mut long = server.connect();
    let mut writer = server.connect();
    long.create_numbers(1);
    for ddl in ["CREATE INDEX i ON t (b)", "ALTER TABLE t ADD c INT", "TRUNCATE t"] {
        long.run("BEGIN; UPDATE t SET b = 1 WHERE id = 1");
        let waiting = server.block(server.connect(), ddl);
        assert_eq!(writer.process(waiting.id, "state"), "Waiting for table metadata lock");
        writer.run("UPDATE t SET b = b + 1 WHERE id = 2");
        long.run("COMMIT");
        assert_eq!(waiting.end().1, "");
    }
    long.run("BEGIN; INSERT INTO t (id) VALUES (1)");
    assert_eq!(writer.error("SET lock_wait_timeout = 1; ALTER TABLE t FORCE"), 1205);
}

#[test]
fn a_reader_may_go_on_to_write_whatever_the_lock() {
    let server = Server::start();
    server.connect().create_numbers(1);
    for (lock, b) in [("DEFAULT", "1"), ("SHARED", "2"), ("EXCLUSIVE", "3")] {
        let mut stalled = Stalled::at(&server, &format!("FORCE, LOCK = {lock}"));
        stalled.reader.run("UPDATE t SET b = b + 1 WHERE id = 1");
        assert_eq!(stalled.end(), "");
        assert_eq!(server.connect().text("SELECT b FROM t WHERE id = 1"), b);
    }
}

#[test]
fn a_shared_lock_keeps_writers_out_and_lets_readers_in() {
    let server = Server::start();
    let mut client = server.connect();
    client.create_numbers(1);
    let stalled = Stalled::at(&server, "ADD KEY (b), LOCK = SHARED");
    assert_eq!(client.text("SELECT COUNT(*) FROM t"), "1000");
    assert_eq!(client.error("SET lock_wait_timeout = 2; DELETE FROM t"), 1205);
    assert_eq!(stalled.end(), "");
}

#[test]
fn a_foreign_key_to_a_key_that_is_being_built_is_not_online() {
    let server = Server::start();
    let mut client = server.connect();
    client.create_numbers(1);
    let change = "ADD UNIQUE (a), ADD FOREIGN KEY (b) REFERENCES t (a)";
    assert_eq!(client.error(&format!("ALTER TABLE t {change}, LOCK = NONE")), 1846);
    let mut stalled = Stalled::at(&server, change);
    stalled.reader.run("DELETE FROM t WHERE a = 0");
    assert_eq!(stalled.end(), "error 1452");
    client.run(&format!("UPDATE t SET b = 1; ALTER TABLE t {change}"));
}

#[test]
fn an_open_reader_does_without_an_index_that_came_later() {
    let server = Server::start();
    let mut reader = server.connect();
    let mut admin = server.connect();
    admin.create_numbers(1);
    let counts = "SELECT COUNT(*) FROM t WHERE b = 0; SELECT DISTINCT b FROM t";
    assert_eq!(reader.text(&format!("BEGIN; {counts}")), "1000; 0");
    admin.run("UPDATE t SET b = id; CREATE UNIQUE INDEX u ON t (b)");
    assert_eq!(reader.text(counts), "1000; 0");
    assert_eq!(reader.error("SELECT id FROM t FORCE INDEX (u) WHERE b = 0"), 1412);
    assert_eq!(reader.text("SELECT id FROM t FORCE INDEX (u) WHERE b = 5 FOR UPDATE"), "5");
}

#[test]
fn the_global_read_lock_holds_up_commits_and_rolls_nobody_back() {
    let server = Server::start();
    let mut backup = server.connect();
    let mut writer = server.connect();
    backup.run("CREATE TABLE a (n INT); CREATE TABLE b (n INT)");
    writer.run("CREATE TEMPORARY TABLE own (n INT); BEGIN; INSERT INTO b VALUES (1)");
    backup.run("FLUSH TABLES WITH READ LOCK");
    writer.run("INSERT INTO a VALUES (1)");
    let committing = server.block(writer, "COMMIT");
    assert_eq!(backup.text("TABLE a; TABLE b"), "");
    backup.run("UNLOCK TABLES");
    let (mut writer, ended) = committing.end();
    assert_eq!((ended, backup.text("TABLE a; TABLE b")), ("".into(), "1; 1".into()));
    backup.run("FLUSH TABLES WITH READ LOCK");
    writer.run("BEGIN; TABLE a; INSERT INTO own VALUES (1); COMMIT");
}

#[test]
fn whoever_needs_two_tables_gets_them_from_writers_that_take_them_in_either_order() {
    let server = Server::start();
    server.connect().run("CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b (id INT, KEY (id))");
    let is_over = AtomicBool::new(false);
    let outcomes = in_parallel(&server, 5, |number, client| {
        if number == 0 {
            client.run("SET lock_wait_timeout = 30");
            let all = "LOCK TABLES a READ, b WRITE; UNLOCK TABLES; FLUSH TABLES WITH READ LOCK; \
                UNLOCK TABLES; ALTER TABLE b ADD CONSTRAINT f FOREIGN KEY (id) REFERENCES a (id); \
                ALTER TABLE b DROP FOREIGN KEY f; DO SLEEP(0.05); ";
            let outcome = outcome(client, &all.repeat(5));
            is_over.store(true, Relaxed);
            return outcome;
        }
        let mut writes = [format!("REPLACE a VALUES ({number})"), "INSERT b VALUES (NULL)".into()];
        writes.rotate_left(number as usize % 2);
        let sql = format!("BEGIN; {}; COMMIT", writes.join("; DO SLEEP(0.01); "));
        let outcomes = (0..10_000).take_while(|_| !is_over.load(Relaxed));
        outcomes.map(|_| outcome(client, &sql)).collect()
    });
    assert_eq!(outcomes, [""; 5]);
}

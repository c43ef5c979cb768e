//! The column cache never changes an answer or a count, whoever writes meanwhile.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::harness::{Client, Server};

const ROWS: u32 = 6000;
/// Reads by key go here, and so do half of the writes.
const HOT: std::ops::Range<u32> = 2000..2006;
const CACHED_BYTES: &str =
    "SELECT bytes FROM information_schema.memory_consumers WHERE name = 'column cache'";

fn load(client: &mut Client) {
    let row = |id| format!("({id}, {}, 'text {}', '2020-01-01 00:00:00')", id * 7 % 500, id % 90);
    let rows: Vec<_> = (0..ROWS).map(row).collect();
    client.run(&format!(
        "CREATE TABLE t (id INT PRIMARY KEY, k INT, s VARCHAR(20), at TIMESTAMP, KEY (k), KEY (s));
         INSERT INTO t VALUES {}; SPLIT TABLE t BY (700), (3100)",
        rows.join(",")
    ));
}

fn query(random: &mut fastrand::Rng) -> String {
    let (low, high) = (random.u32(..ROWS), random.u32(..ROWS + 500));
    let columns = random.choice(["id", "k", "s, at", "id, k, s", "at"]).unwrap();
    let rest = match random.u8(..7) {
        0 => "IGNORE INDEX (k, s)".into(),
        1 => format!("WHERE id BETWEEN {low} AND {high} ORDER BY id"),
        2 => format!("WHERE id >= {low} ORDER BY id LIMIT {}", high % 700),
        3 => format!("FORCE INDEX (k) WHERE k BETWEEN {} AND {} ORDER BY k", low % 500, high % 500),
        4 => format!("FORCE INDEX (s) WHERE s > 'text {}' ORDER BY s", low % 90),
        5 => format!("WHERE id = {}", random.u32(HOT)),
        _ => format!("WHERE id BETWEEN {low} AND {low} + 9 OR id BETWEEN {high} AND {high} + 300"),
    };
    format!("SELECT {columns} FROM t {rest}")
}

fn write(random: &mut fastrand::Rng) -> String {
    let (ids, value) = (if random.bool() { HOT } else { 0..ROWS + 500 }, random.u32(..500));
    let id = random.u32(ids);
    match random.u8(..4) {
        0 => format!("DELETE FROM t WHERE id = {id}"),
        1 => format!("INSERT INTO t VALUES ({id}, {value}, 'text {value}', NOW())"),
        2 => format!("UPDATE t SET k = {value} WHERE id = {id}"),
        _ => format!("UPDATE t SET s = 'text {value}', at = NULL WHERE id = {id}"),
    }
}

/// In the client's open transaction, so that both runs read one snapshot.
#[track_caller]
fn compare(client: &mut Client, sql: &str) {
    let [cached, plain] = ["ON", "OFF"].map(|setting| {
        client.run(&format!("SET reckon_enable_column_cache = {setting}"));
        let (rows, ledger) = (client.rows(sql), client.last_query_info());
        // How far a scan has run ahead of a limit is a matter of timing.
        let counts = ["processed_keys", "read_bytes"].map(|count| ledger[count].clone());
        (rows, (!sql.contains("LIMIT")).then_some(counts))
    });
    assert_eq!(cached.1, plain.1, "{sql}");
    assert!(cached.0 == plain.0, "{sql}");
}

#[test]
fn old_and_new_readers_get_the_same_with_the_cache_as_without() {
    let seed = fastrand::u64(..);
    println!("seed {seed}");
    let mut random = fastrand::Rng::with_seed(seed);
    let server = Server::start();
    load(&mut server.connect());
    let mut readers = [(); 3].map(|()| server.connect());
    readers[0].run("SET time_zone = '+05:00'");
    readers.iter_mut().for_each(|reader| reader.run("SET autocommit = 0"));
    let (done, mut most_cached) = (AtomicBool::new(false), 0.0_f64);
    std::thread::scope(|scope| {
        for mut random in [random.fork(), random.fork()] {
            let (mut writer, done) = (server.connect(), &done);
            scope.spawn(move || {
                for _ in (0..2000).take_while(|_| !done.load(Relaxed)) {
                    // A duplicate key is as good a case as any.
                    let _ = writer.try_rows(&write(&mut random));
                    std::thread::sleep(std::time::Duration::from_millis(random.u64(..120)));
                }
            });
        }
        for _ in 0..150 {
            let reader = &mut readers[random.usize(..3)];
            match random.u8(..8) {
                0..=3 => reader.run("ROLLBACK"),
                4 => drop(reader.try_rows(&format!(
                    "SET innodb_lock_wait_timeout = 1; {}",
                    write(&mut random)
                ))),
                _ => {}
            }
            (0..2).for_each(|_| compare(reader, &query(&mut random)));
            most_cached = most_cached.max(reader.number(CACHED_BYTES));
        }
        done.store(true, Relaxed);
        readers.iter_mut().for_each(|reader| reader.run("ROLLBACK"));
    });
    assert!(most_cached > 1e5, "{most_cached}");
}

#[test]
fn a_written_block_is_patched_and_one_with_many_writes_is_dropped() {
    let server = Server::start();
    let (mut client, mut old) = (server.connect(), server.connect());
    load(&mut client);
    let sum = "SELECT SUM(k) FROM t IGNORE INDEX (k, s)";
    old.run("START TRANSACTION WITH CONSISTENT SNAPSHOT");
    let (before, full) = (client.number(sum), client.number(CACHED_BYTES));
    client.run("UPDATE t SET k = k + 1 WHERE id = 4000");
    assert_eq!((client.number(CACHED_BYTES), old.number(sum)), (full, before));
    assert_eq!(client.number(sum), before + 1.0);
    client.run("UPDATE t SET k = k + 1 WHERE id BETWEEN 4000 AND 4199");
    let (changed, left) = (client.number("SELECT ROW_COUNT()"), client.number(CACHED_BYTES));
    assert!(full / 4.0 < left && left < 0.9 * full, "{left} of {full}");
    // An old snapshot leaves no block behind.
    assert_eq!((old.number(sum), old.number(CACHED_BYTES)), (before, left));
    assert_eq!(client.number(sum), before + 1.0 + changed);
    assert!(client.number(CACHED_BYTES) > left);
    assert_eq!(old.number(sum), before);
}

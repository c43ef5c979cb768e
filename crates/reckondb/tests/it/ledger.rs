//! What the ledger counts, on an index look-up that visits every region for each batch.

use crate::harness::{Client, Server};

const REGIONS: u64 = 10;
const ROWS: u64 = REGIONS * 1000;
const LOOK_UP: &str = "SELECT /*+ USE_INDEX(t, idx) */ COUNT(b), SUM(b) FROM t";

fn figures<const N: usize>(client: &mut Client, keys: [&str; N]) -> [u64; N] {
    let ledger = client.last_query_info();
    keys.map(|key| ledger[key].as_u64().unwrap())
}

/// A figure of the topmost reader in an EXPLAIN ANALYZE.
fn shown(name: &str, explained: &str) -> u64 {
    let rest = explained.split_once(name).unwrap().1.trim_start();
    rest.split([',', '}']).next().unwrap().parse().unwrap()
}

#[test]
fn a_look_up_counts_each_key_task_and_request_once() {
    let server = Server::start();
    let mut client = server.connect();
    client.create_numbers(REGIONS);
    client.run("UPDATE t SET b = id WHERE id % 997 = 0");
    let expected = client.text("SELECT COUNT(b), SUM(b) FROM t IGNORE INDEX (idx)");
    assert_eq!(figures(&mut client, ["processed_keys", "cop_tasks"]), [ROWS, REGIONS]);

    // Each batch of 100 handles has ten in every region. One more task reads the index.
    client.run("SET tidb_index_lookup_size = 100");
    let (batches, tasks) = (ROWS / 100, ROWS / 100 * REGIONS + 1);
    for (batch_size, requests) in [("DEFAULT", batches + 1), ("4", batches * 2 + 1), ("0", tasks)] {
        client.run(&format!("SET tidb_store_batch_size = {batch_size}"));
        let counts = ["processed_keys", "cop_tasks", "cop_requests"];
        assert_eq!(client.text(LOOK_UP), expected);
        assert_eq!(figures(&mut client, counts), [2 * ROWS, tasks, requests], "{batch_size}");

        let explained = client.text(&format!("EXPLAIN ANALYZE {LOOK_UP}"));
        let ledger = client.last_query_info();
        let shown = ["proc_keys:", "{num:", "rpc_num:"].map(|name| shown(name, &explained));
        assert_eq!(shown, [2 * ROWS, tasks, requests], "{explained}");
        assert_eq!(counts.map(|key| ledger[key].as_u64().unwrap()), shown);
        let stats_bytes = ledger["runtime_stats_bytes"].as_u64().unwrap();
        assert!((1..=256 << 10).contains(&stats_bytes), "{ledger}");
    }
}

#[test]
fn a_write_counts_its_rows_and_index_entries() {
    let server = Server::start();
    let mut client = server.connect();
    client.create_numbers(1);
    for (sql, written) in [
        ("INSERT INTO t VALUES (-1, 1, 1), (-2, 2, 2)", 4.0),
        ("UPDATE t SET b = 5 WHERE id = -1", 1.0),
        ("UPDATE t SET b = 5 WHERE id = -1", 0.0),
        ("UPDATE t SET a = 5 WHERE id = -1", 3.0),
        ("DELETE FROM t WHERE id < 0", 4.0),
    ] {
        assert_eq!(client.figure(sql, "written_keys"), written, "{sql}");
    }
}

//! Scans and ANALYZE whose tasks run on both nodes.

use std::thread;

use super::{Mongo, Pair, fill};
use crate::harness::{Client, eventually, signal};

/// The CPU time that Top SQL has for the statements that begin with `text`, on one node.
fn booked_ns(client: &mut Client, instance: &str, text: &str) -> f64 {
    client.number(&format!(
        "SELECT IFNULL(SUM(cpu_ns), 0) FROM information_schema.cluster_top_sql
         WHERE instance = '{instance}' AND digest_text LIKE '{text}%'"
    ))
}

/// Of the last statement.
fn figure(client: &mut Client, name: &str) -> u64 {
    client.last_query_info()[name].as_u64().unwrap()
}

/// A peer declines a table that it has not heard of yet.
fn wait_until_peer_serves(client: &mut Client) {
    eventually("a peer serves tasks", || {
        client.run("SELECT COUNT(s) FROM t");
        figure(client, "peer_cpu_ns") > 0
    });
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn peers_give_the_answers_that_the_root_does() {
    let pair = Pair::start();
    let [mut client, mut other] = pair.clients();
    fill(&mut client, 4);
    wait_until_peer_serves(&mut client);
    client.run("SET time_zone = '+05:30'");
    let queries = [
        "SELECT a, COUNT(*), SUM(d), AVG(d), MIN(s), MAX(w), BIT_XOR(id) FROM t GROUP BY a ORDER BY a",
        "SELECT id, s, d, w FROM t WHERE s LIKE 'row 1_' AND d > 10.5 OR HOUR(w) = 3 AND a IN (1, 2, 96)",
        "SELECT id FROM t WHERE s REGEXP '7$' AND w < NOW() ORDER BY d * -1, id LIMIT 5, 20",
        "SELECT SUM(CASE WHEN a BETWEEN 5 AND 9 THEN LENGTH(MD5(s)) END) FROM t IGNORE INDEX (a)",
        "SELECT id, d FROM t FORCE INDEX (a) WHERE a < 60 ORDER BY a, id",
        "SELECT id, s FROM t ORDER BY id DESC",
        "SELECT COUNT(*) FROM t WHERE s = 0; SELECT @@warning_count",
    ];
    for change in ["DO 0", "UPDATE t SET d = d + 1, s = 'Row 17' WHERE id % 501 = 0"] {
        other.run(change);
        for sql in queries {
            let pushed = client.rows(sql);
            assert!(sql.contains(';') || figure(&mut client, "peer_cpu_ns") > 0, "{sql}");
            client.run("SET reckon_enable_push_down = OFF, reckon_enable_column_cache = OFF");
            assert!(client.rows(sql) == pushed, "{sql}");
            client.run("SET reckon_enable_push_down = ON, reckon_enable_column_cache = ON");
        }
    }
    // No peer can see these writes.
    client.run("BEGIN; DELETE FROM t WHERE id > 10000");
    assert_eq!(client.number("SELECT COUNT(s) FROM t"), 10_000.0);
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn a_peers_cpu_is_in_the_ledger_and_once_in_top_sql() {
    let pair = Pair::start();
    let [mut client, _] = pair.clients();
    let rows = fill(&mut client, 4);
    wait_until_peer_serves(&mut client);
    client.run("SELECT MAX(MD5(s)) FROM t");
    let ledger = client.last_query_info();
    let [all, peers] = ["cpu_ns", "peer_cpu_ns"].map(|name| ledger[name].as_f64().unwrap());
    assert!(0.0 < peers && peers < all && ledger["processed_keys"] == rows);
    eventually("each node books its own part", || {
        [0, 1].map(|node| booked_ns(&mut client, &pair.instance(node), "select max"))
            == [all - peers, peers]
    });
    let stores = client.rows("SHOW TABLE t REGIONS").into_iter().map(|row| row[4].clone());
    assert_eq!(std::collections::BTreeSet::from_iter(stores), ["1", "2"].map(String::from).into());
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn analyze_keeps_its_budget_and_counts_each_row_once() {
    let mut pair = Pair::on(Mongo::shared(), &[("RECKONDB_MERGE_ANALYZE", "false")]);
    let [mut client, mut other] = pair.clients();
    let rows = fill(&mut client, 5);
    let analyze = move |client: &mut Client| {
        client.run(
            "SET tidb_analyze_distsql_scan_concurrency = 6, tidb_analyze_store_batch_size = 2",
        );
        client.run("ANALYZE TABLE t");
        let ledger = client.last_query_info();
        assert!(ledger["peak_scans"].as_u64().unwrap() <= 6, "{ledger}");
        assert!(ledger["peak_collectors"].as_u64().unwrap() <= 13, "{ledger}");
        assert_eq!(ledger["processed_keys"], rows);
        assert_eq!(client.rows("SHOW STATS_META")[0][5], rows.to_string());
        let histograms = client.rows("SHOW STATS_BUCKETS");
        (
            ledger["merged_tasks"].as_u64().unwrap(),
            ledger["peer_cpu_ns"].as_u64().unwrap(),
            histograms,
        )
    };
    wait_until_peer_serves(&mut client);
    wait_until_peer_serves(&mut other);
    let (beside_one_that_does_not, with_one_that_merges) =
        (analyze(&mut client), analyze(&mut other));
    assert!(beside_one_that_does_not.0 > 0 && beside_one_that_does_not.0 < with_one_that_merges.0);
    assert!(beside_one_that_does_not.1 > 0 && with_one_that_merges.1 > 0);
    assert!(beside_one_that_does_not.2 == with_one_that_merges.2);

    // The peer is stopped as soon as the run has rows, so it dies with requests unanswered.
    let mut watcher = pair.nodes[0].connect();
    let run = thread::spawn(move || analyze(&mut client));
    let is_running = |client: &mut Client| client.text("SHOW ANALYZE STATUS").contains("running");
    while !is_running(&mut watcher) {
        assert!(!run.is_finished(), "the run was too short to interrupt");
    }
    signal(pair.nodes[1].pid(), "STOP");
    thread::sleep(std::time::Duration::from_millis(500));
    assert!(is_running(&mut watcher));
    pair.nodes[1].crash();
    assert!(run.join().unwrap().2 == with_one_that_merges.2);
}

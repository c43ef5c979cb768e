//! Transactions that are staged in parts.

use std::thread;

use mongodb::bson::doc;

use super::{Mongo, Pair, run_at};
use crate::harness::eventually;
use crate::large_writes::{limit, load};

const STATE: &str = "SELECT COUNT(*), MIN(k + 0), MAX(k + 0) FROM t";

/// A staged commit changes its record when it begins, when it is published, and when it is done.
fn record_changes(mongo: &Mongo) -> i64 {
    let reply = run_at(&mongo.url(), &mongo.database, doc! { "find": "heads" }).unwrap();
    let heads = reply.get_document("cursor").unwrap().get_array("firstBatch").unwrap();
    heads.iter().filter_map(|head| head.as_document()?.get_i64("record_changes").ok()).sum()
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn another_node_sees_a_large_commit_whole() {
    let pair = Pair::start();
    let [mut reader, mut writer] = pair.clients();
    load(&mut writer);
    assert_eq!(reader.text(STATE), "8192 0 0");
    let update = thread::spawn(move || writer.run("UPDATE t SET k = 1"));
    while !update.is_finished() {
        let seen = reader.text(STATE);
        assert!(seen == "8192 0 0" || seen == "8192 1 1", "{seen}");
        reader.run("INSERT INTO n VALUES (-1)");
    }
    update.join().unwrap();
    assert_eq!(reader.text(STATE), "8192 1 1");
    assert!(reader.text("CHECK TABLE t").ends_with("OK"));
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn what_a_failed_node_leaves_is_discarded_or_finished() {
    let mut pair = Pair::start();
    let mut survivor = pair.nodes[0].connect();
    load(&mut survivor);
    for (changes, expected) in [(1, "8192 0 0"), (2, "8192 1 1")] {
        let before = record_changes(&pair.mongo);
        let mut writer = pair.nodes[1].connect();
        limit(&mut writer);
        let update = thread::spawn(move || writer.try_rows("UPDATE t SET k = k + 1").is_ok());
        while record_changes(&pair.mongo) < before + changes {
            assert!(!update.is_finished());
        }
        pair.nodes[1].crash();
        assert!(!update.join().unwrap());
        assert_eq!(survivor.text(STATE), expected);
        // It waits for the failed node's locks, and then writes into the last part.
        survivor.run(&format!("UPDATE t SET pad = '{changes}' WHERE id = 8191"));
        eventually("the commit is done with", || record_changes(&pair.mongo) >= before + 3);
        assert_eq!(survivor.text(STATE), expected);
        assert_eq!(survivor.text("SELECT pad FROM t WHERE id = 8191"), changes.to_string());
        assert!(survivor.text("CHECK TABLE t").ends_with("OK"));
        pair.nodes[1].restart();
    }
}

//! DDL on one node, under writers on the other.

use tempfile::TempDir;

use super::{Mongo, Pair};
use crate::changing_table::{CHANGES, alter_under_load, assert_nothing_is_left};
use crate::online_ddl::Stalled;

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn every_kind_of_change_keeps_what_both_nodes_write_meanwhile() {
    alter_under_load(&Pair::start().nodes, 4500, &CHANGES);
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn a_duplicate_on_the_other_node_fails_the_build_and_a_crash_leaves_nothing() {
    let backups = TempDir::new().unwrap();
    let variables = [("RECKONDB_BACKUP_DIR", backups.path().to_str().unwrap())];
    let mut pair = Pair::on(Mongo::shared(), &variables);
    let [mut writer, _] = pair.clients();
    writer.create_numbers(1);
    writer.run("UPDATE t SET b = id");
    let before = writer.text("SHOW CREATE TABLE t");

    let stalled = Stalled::at(&pair.nodes[1], "ADD UNIQUE (b)");
    writer.run("INSERT INTO t VALUES (-1, 0, 5)");
    assert_eq!(stalled.end(), "error 1062");

    let _stalled = Stalled::at(&pair.nodes[1], "MODIFY b BIGINT UNSIGNED");
    writer.run("UPDATE t SET b = b + 1");
    pair.nodes[1].crash_and_restart();
    assert_eq!(writer.text("SHOW CREATE TABLE t"), before);
    assert_eq!(
        writer.text("SELECT SUM(b) FROM t; CHECK TABLE t"),
        "500506; test.t check status OK"
    );
    assert_nothing_is_left(&mut pair.nodes[1].connect());
}

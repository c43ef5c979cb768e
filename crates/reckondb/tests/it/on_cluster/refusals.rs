//! Clear errors, and no password in any of them.

use std::net::TcpListener;

use mongodb::bson::{Document, doc};
use tempfile::TempDir;

use super::{Mongo, Pair, at_member};
use crate::fixtures::outcome;
use crate::harness::{eventually, reckondb, serve_command};

/// What a node says as it refuses to start.
pub(super) fn refusal(url: &str) -> String {
    let folder = TempDir::new().unwrap();
    let mut command = serve_command(folder.path());
    let output =
        command.env("RECKONDB_LOG_LEVEL", "trace").args(["--peer-port=0", "--store", url]).output();
    let output = output.unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(!output.status.success() && !said.contains("s3cret"), "{said}");
    said
}

#[test]
fn a_store_that_cannot_be_used_is_named_without_its_password() {
    // It accepts connections, and says nothing.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let place = silent.local_addr().unwrap();
    for (url, reason) in [
        (
            format!("mongodb://me:s3cret@{place}/db?serverSelectionTimeoutMS=200"),
            format!("Cannot reach the store at mongodb://{place}/db"),
        ),
        (format!("mongodb://me:s3cret@{place}/db?tls=maybe"), "Cannot use the store".into()),
        (format!("mongodb://me:s3cret@{place}"), "must name a database".into()),
        (format!("postgres://me:s3cret@{place}/db"), "must begin with mongodb://".into()),
    ] {
        let said = refusal(&url);
        assert!(said.contains(&reason), "{said}");
    }
    let (folder, url) = (TempDir::new().unwrap(), format!("mongodb://me:s3cret@{place}/db"));
    let file = folder.path().join("settings.toml");
    for line in [format!("store = {url}"), format!("port = '{url}'"), format!("stroe = '{url}'")] {
        std::fs::write(&file, format!("\n{line}")).unwrap();
        let said = String::from_utf8(
            serve_command(folder.path()).arg("--config").arg(&file).output().unwrap().stderr,
        );
        assert!(
            said.as_ref().is_ok_and(|it| it.contains("line 2") && !it.contains("s3cret")),
            "{said:?}"
        );
    }
    let help = reckondb().args(["serve", "--help"]).env("RECKONDB_STORE", url).output().unwrap();
    assert!(!String::from_utf8(help.stdout).unwrap().contains("s3cret"));
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn a_password_is_in_no_log() {
    let mongo = Mongo::shared();
    let as_user = |password| mongo.url().replace("//", &format!("//me:{password}@"));
    let user = doc! { "createUser": "me", "pwd": "s3cret", "roles": ["dbOwner"] };
    super::run_at(&mongo.url(), &mongo.database, user).unwrap();
    assert!(refusal(&as_user("s3cret2")).contains("Authentication failed"));
    // It joins, and then fails for another reason.
    let (folder, taken) = (TempDir::new().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let mut command = serve_command(folder.path());
    command.env("RECKONDB_STORE", as_user("s3cret")).args([
        "--peer-port=0",
        "--log-level=trace",
        "--port",
    ]);
    let said = command.arg(taken.local_addr().unwrap().port().to_string()).output().unwrap().stderr;
    let said = String::from_utf8(said).unwrap();
    assert!(said.contains("serves the cluster's locks") && !said.contains("s3cret"), "{said}");
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn a_row_that_is_too_large_changes_nothing() {
    let pair = Pair::start();
    let [mut a, mut b] = pair.clients();
    a.run("CREATE TABLE big (v LONGBLOB, w LONGBLOB); BEGIN");
    a.run("INSERT INTO big VALUES (REPEAT('x', 55000000), REPEAT('x', 55000000))");
    assert_eq!(a.error("COMMIT"), 8004);
    a.run("INSERT INTO big VALUES (REPEAT('x', 5000000), '')");
    assert_eq!(b.text("SELECT LENGTH(v) FROM big"), "5000000");
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn a_snapshot_that_is_too_old_gives_9006() {
    let pair = Pair::on(Mongo::alone(), &[]);
    let (mongo, members) = (&pair.mongo, pair.mongo.members());
    let [mut writer, mut reader] = pair.clients();
    let keep = |seconds: i32| {
        let command = doc! { "setParameter": 1, "minSnapshotHistoryWindowInSeconds": seconds };
        members.iter().for_each(|member| drop(at_member(member, command.clone()).unwrap()));
    };
    writer.run("SET GLOBAL tidb_enable_auto_analyze = OFF");
    writer.run("CREATE TABLE o (id INT PRIMARY KEY, v TEXT); SET cte_max_recursion_depth = 2000");
    writer.run("INSERT INTO o WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000) SELECT i, REPEAT('x', 9000) FROM n");
    reader.run("START TRANSACTION WITH CONSISTENT SNAPSHOT");
    let find = |level: Document| {
        let command = doc! { "find": "blocks", "limit": 1, "readConcern": level };
        super::run_at(&mongo.url(), &mongo.database, command)
    };
    let later = find(doc! { "level": "local" }).unwrap().get_timestamp("operationTime").unwrap();
    keep(3);
    // Asking the node would fill its caches, which can answer for a snapshot of any age.
    eventually("the snapshot is dropped", || {
        let found = find(doc! { "level": "snapshot", "atClusterTime": later });
        found.is_err_and(|error| error.to_string().contains("SnapshotTooOld"))
    });
    let answer = outcome(&mut reader, "SELECT SUM(LENGTH(v)) FROM o");
    keep(300);
    assert_eq!(answer, "error 9006");
    assert_eq!(reader.text("ROLLBACK; SELECT COUNT(*) FROM o"), "2000");
}

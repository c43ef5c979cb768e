//! What a node says of a MongoDB that is not set up as the manual has it.

use std::net::TcpListener;

use mongodb::bson::{Bson, Document, doc};
use tempfile::TempDir;

use super::refusals::refusal;
use super::{Mongo, Pair, admin_url, at_member, mongos, run_at};
use crate::fixtures::outcome;
use crate::harness::{Client, eventually, serve_command};

const WINDOW: &str = "minSnapshotHistoryWindowInSeconds";

/// The log of a node that joins, and then fails because its port is taken.
fn start_up_log(url: &str) -> String {
    let (folder, taken) = (TempDir::new().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let mut command = serve_command(folder.path());
    command.env("RECKONDB_STORE", url).args(["--peer-port=0", "--log-level=trace", "--port"]);
    let said = command.arg(taken.local_addr().unwrap().port().to_string()).output().unwrap().stderr;
    let said = String::from_utf8(said).unwrap();
    assert!(said.contains("serves the cluster's locks") && !said.contains("s3cret"), "{said}");
    said
}

#[track_caller]
fn assert_says(said: &str, words: &[&str]) {
    assert!(words.iter().all(|it| said.contains(it)), "{said}");
}

fn message(client: &mut Client, sql: &str) -> String {
    client.try_rows(sql).unwrap_err().to_string()
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn a_login_is_told_what_it_lacks_and_its_password_is_in_no_log() {
    let mongo = Mongo::shared();
    let name = &mongo.database;
    let url = |login: &str, options: &str| format!("mongodb://{login}{}/{name}{options}", mongos());
    let (me, role) = (format!("{name}:s3cret@"), |role| doc! { "role": role, "db": name });
    let in_admin = url(&me, "?authSource=admin");
    mongo.admin(doc! { "createUser": name, "pwd": "s3cret", "roles": [] });

    assert_says(&refusal(&url("", "")), &["the URL must name a user"]);
    assert_says(
        &refusal(&url(&me, "")),
        &[&format!("`{name}` has no such user"), "authSource=admin"],
    );
    assert_says(&refusal(&in_admin.replace("s3cret", "s3cret2")), &["the password is wrong"]);
    assert_says(&refusal(&in_admin), &[&format!("needs the role readWrite on `{name}`")]);
    mongo.admin(doc! { "updateUser": name, "roles": [role("dbOwner")] });
    assert_says(&refusal(&in_admin), &["needs the role enableSharding"]);
    mongo.admin(doc! { "updateUser": name, "roles": [role("readWrite"), role("enableSharding")] });
    assert_says(&start_up_log(&in_admin), &["cannot read", WINDOW, "clusterMonitor"]);
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn a_snapshot_lasts_as_long_as_the_window_and_a_short_one_is_named() {
    let pair = Pair::on(Mongo::alone(), &[]);
    let (mongo, members) = (&pair.mongo, pair.mongo.members());
    let [mut writer, mut reader] = pair.clients();
    let keep = |seconds: i32| {
        let command = doc! { "setParameter": 1, WINDOW: seconds };
        members.iter().for_each(|member| drop(at_member(member, command.clone()).unwrap()));
    };
    let find = |level: Document| {
        let command = doc! { "find": "blocks", "limit": 1, "readConcern": level };
        run_at(&admin_url(), &mongo.database, command)
    };
    let now = || find(doc! { "level": "local" }).unwrap().get_timestamp("operationTime").unwrap();
    writer.run("SET GLOBAL tidb_enable_auto_analyze = OFF");
    writer.run("CREATE TABLE o (id INT PRIMARY KEY, v TEXT); SET cte_max_recursion_depth = 2000");
    writer.run("INSERT INTO o WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000) SELECT i, REPEAT('x', 9000) FROM n");
    reader.run("START TRANSACTION WITH CONSISTENT SNAPSHOT");
    let later = now();
    writer.run("DELETE FROM o WHERE id IN (1, 2000)");

    // The manual's window keeps it for longer than the tiny one below does.
    let said = start_up_log(&Mongo::new(Box::new(())).url());
    assert!(!said.contains(WINDOW), "{said}");
    eventually("the snapshot is older", || now().time > later.time + 5);
    assert_eq!(reader.text("SELECT SUM(LENGTH(v)) FROM o WHERE id <= 100"), "900000");

    keep(3);
    // Asking the node would fill its caches, which can answer for a snapshot of any age.
    eventually("the snapshot is dropped", || {
        let found = find(doc! { "level": "snapshot", "atClusterTime": later });
        found.is_err_and(|error| error.to_string().contains("SnapshotTooOld"))
    });
    let answer = reader.try_rows("SELECT SUM(LENGTH(v)) FROM o");
    let said = start_up_log(&Mongo::new(Box::new(())).url());
    keep(3600);
    assert_says(&answer.unwrap_err().to_string(), &["9006", WINDOW]);
    assert_says(&said, &[&format!("{WINDOW} is 3 on 127.0.0.1:")]);
    assert_eq!(reader.text("ROLLBACK; SELECT COUNT(*) FROM o"), "1998");
}

/// A member of the shard `two`, until it is dropped.
struct Arbiter {
    primary: String,
}

impl Arbiter {
    fn add(mongo: &Mongo) -> Self {
        // MongoDB wants to be told this before it takes an arbiter.
        mongo.admin(doc! { "setDefaultRWConcern": 1, "defaultWriteConcern": { "w": "majority" } });
        let is_of_two = |member: &String| {
            at_member(member, doc! { "hello": 1 }).unwrap().get_str("setName").unwrap() == "two"
        };
        let arbiter = Self { primary: mongo.members().into_iter().find(is_of_two).unwrap() };
        let host = std::env::var("RECKON_MONGODB_SPARE").unwrap();
        arbiter.set_others(&[doc! { "_id": 1, "host": host, "arbiterOnly": true }.into()]);
        arbiter
    }

    fn set_others(&self, others: &[Bson]) {
        let reply = at_member(&self.primary, doc! { "replSetGetConfig": 1 }).unwrap();
        let mut config = reply.get_document("config").unwrap().clone();
        config.insert("version", config.get_i32("version").unwrap() + 1);
        config.get_array_mut("members").unwrap().splice(1.., others.iter().cloned());
        let command = doc! { "replSetReconfig": config };
        eventually("the shard changes", || at_member(&self.primary, command.clone()).is_ok());
    }
}

impl Drop for Arbiter {
    fn drop(&mut self) {
        self.set_others(&[]);
    }
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn an_arbiter_is_named_at_start_up_and_by_the_first_commit_that_meets_it() {
    let mongo = Mongo::alone();
    let node = mongo.node(&[]);
    let mut client = node.connect();
    client.run("CREATE TABLE n (id INT PRIMARY KEY, pad TEXT)");
    client.run("INSERT INTO n VALUES (-1, REPEAT('x', 20000)), (-2, REPEAT('x', 20000))");
    mongo.move_blocks("74", "two");

    let arbiter = Arbiter::add(&mongo);
    assert_says(&refusal(&mongo.url()), &["the shard `two` has the arbiter 127.0.0.1:"]);
    let said = message(&mut client, "INSERT INTO n VALUES (1, '')");
    assert_says(&said, &["1105", "has an arbiter: replace it"]);
    drop(arbiter);
    assert_eq!(outcome(&mut client, "INSERT INTO n VALUES (1, ''); SELECT COUNT(*) FROM n"), "3");
}

//! Two nodes on the MongoDB that `cargo xtask cluster up` starts. Each test has its own database.

mod answers;
mod coprocessor;
mod deployment;
mod failures;
mod large_writes;
mod migrate;
mod online_ddl;
mod refusals;
mod releases;
mod round_trips;
mod sharing;

use std::any::Any;
use std::path::Path;
use std::sync::RwLock;

use mongodb::bson::{Document, doc};

use crate::harness::{Client, Server, eventually, signal};

/// A test that disturbs MongoDB has it to itself.
static MONGODB: RwLock<()> = RwLock::new(());

struct Mongo {
    database: String,
    _turn: Box<dyn Any>,
}

struct Pair {
    /// The first one leads.
    nodes: [Server; 2],
    mongo: Mongo,
}

/// It names no database.
fn admin_url() -> String {
    std::env::var("RECKON_MONGODB").unwrap()
}

/// Its host and port.
fn mongos() -> String {
    admin_url().rsplit('@').next().unwrap().trim_end_matches('/').into()
}

fn run_at(url: &str, database: &str, command: Document) -> mongodb::error::Result<Document> {
    mongodb::sync::Client::with_uri_str(url)?.database(database).run_command(command).run()
}

impl Mongo {
    fn shared() -> Self {
        Self::new(Box::new(MONGODB.read().unwrap_or_else(|it| it.into_inner())))
    }

    fn alone() -> Self {
        Self::new(Box::new(MONGODB.write().unwrap_or_else(|it| it.into_inner())))
    }

    /// Its heads are on the shard of three members.
    fn new(turn: Box<dyn Any>) -> Self {
        let mongo = Self { database: format!("sql{}", fastrand::u32(..)), _turn: turn };
        mongo.admin(doc! { "enableSharding": &mongo.database, "primaryShard": "one" });
        let role = |role: &str| doc! { "role": role, "db": &mongo.database };
        let roles = vec![role("readWrite"), role("enableSharding")];
        mongo.admin(doc! { "grantRolesToUser": "reckon", "roles": roles });
        mongo
    }

    /// As the nodes' user, who has just the roles that the manual lists.
    fn url(&self) -> String {
        admin_url().replace("//admin:", "//reckon:") + &self.database + "?authSource=admin"
    }

    fn admin(&self, command: Document) -> Document {
        run_at(&admin_url(), "admin", command).unwrap()
    }

    fn node(&self, variables: &[(&str, &str)]) -> Server {
        let url = self.url();
        Server::start_with(
            &[&[("RECKONDB_STORE", &*url), ("RECKONDB_PEER_PORT", "0")], variables].concat(),
        )
    }

    /// Moves the blocks from the one that holds `hex_key` on.
    fn move_blocks(&self, hex_key: &str, shard: &str) {
        let blocks = format!("{}.blocks", self.database);
        let command = doc! { "moveRange": blocks, "toShard": shard, "min": { "_id": hex_key } };
        // The balancer may be moving another range.
        eventually("the range moves", || run_at(&admin_url(), "admin", command.clone()).is_ok());
    }

    /// The addresses of all shards' members.
    fn members(&self) -> Vec<String> {
        let shards = self.admin(doc! { "listShards": 1 });
        let hosts = shards.get_array("shards").unwrap().iter();
        let hosts = hosts.map(|it| it.as_document().unwrap().get_str("host").unwrap());
        hosts.flat_map(|it| it.split_once('/').unwrap().1.split(',')).map(String::from).collect()
    }

    /// `kill -9`. It is started again within a second.
    fn crash(&self, address: &str) {
        let folder = std::env::var("RECKON_MONGODB_FOLDER").unwrap();
        let port = address.trim_end_matches('/').rsplit(':').next().unwrap();
        let pid = std::fs::read_to_string(Path::new(&folder).join(format!("{port}.pid"))).unwrap();
        signal(pid.parse().unwrap(), "KILL");
    }
}

fn at_member(address: &str, command: Document) -> mongodb::error::Result<Document> {
    run_at(&(admin_url().replace(&mongos(), address) + "?directConnection=true"), "admin", command)
}

impl Pair {
    fn start() -> Self {
        Self::on(Mongo::shared(), &[])
    }

    /// `variables` are the second node's.
    fn on(mongo: Mongo, variables: &[(&str, &str)]) -> Self {
        let pair = Self { nodes: [mongo.node(&[]), mongo.node(variables)], mongo };
        pair.wait_for_both();
        pair
    }

    fn clients(&self) -> [Client; 2] {
        self.nodes.each_ref().map(Server::connect)
    }

    fn instance(&self, node: usize) -> String {
        format!("127.0.0.1:{}", self.nodes[node].port)
    }

    fn wait_for_both(&self) {
        let mut clients = self.clients();
        let sql = "SELECT COUNT(DISTINCT instance) FROM information_schema.cluster_processlist";
        let sees_both =
            |client: &mut Client| client.try_rows(sql).is_ok_and(|rows| rows == [["2"]]);
        eventually("the nodes see each other", || clients.iter_mut().all(sees_both));
    }
}

/// `t (id, a, s, d, w)` with `1024 << doublings` rows, in 40 regions, with an index on `a`.
fn fill(client: &mut Client, doublings: u32) -> u64 {
    let rows = 1024 << doublings;
    client.run(&format!(
        "SET GLOBAL tidb_enable_auto_analyze = OFF; SET cte_max_recursion_depth = {rows};
         CREATE TABLE t (id INT PRIMARY KEY, a INT, s VARCHAR(20), d DECIMAL(10, 2), w TIMESTAMP NULL, KEY (a));
         INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})
         SELECT i, i % 97, CONCAT('Row ', i % 1000), i / 7, FROM_UNIXTIME(1e9 + i * 600) FROM n"
    ));
    let points: Vec<_> = (1..40).map(|part| format!("({})", rows * part / 40)).collect();
    client.run(&format!("SPLIT TABLE t BY {}", points.join(", ")));
    rows
}

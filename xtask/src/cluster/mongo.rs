//! A sharded MongoDB cluster on loopback: a config server, a shard of three members, a shard of
//! one, and mongos. Access control is on, and it is set up as `docs/cluster.md` says.

use std::fs::Permissions;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use mongodb::bson::{Document, doc};
use mongodb::sync::Client;
use tempfile::TempDir;

use super::DATABASE;
use crate::programs::output_of;
use crate::server::target_dir;

/// Names a folder that holds MongoDB 8, in place of the one that is installed under `target`.
const MONGODB_HOME: &str = "RECKON_MONGODB_HOME";
const STARTUP: Duration = Duration::from_secs(90);
/// Small, so that the balancer spreads even a little data.
const CHUNK_MB: i32 = 16;
/// Each with its role and its number of members.
const REPLICA_SETS: [(&str, &str, usize); 3] =
    [("config", "--configsvr", 1), ("one", "--shardsvr", 3), ("two", "--shardsvr", 1)];
/// MongoDB's least. The default costs a debug build a moment for each login.
const SCRAM_ITERATIONS: u32 = 5000;

/// Its processes are killed when it is dropped.
pub(crate) struct Mongo {
    processes: Vec<Process>,
    /// Of mongos.
    pub(crate) port: u16,
    /// Of the users `admin` and `reckon`.
    password: String,
    /// Has a file `PORT.pid` for each process, and `PORT.log`.
    pub(crate) folder: TempDir,
}

struct Process {
    command: Command,
    port: u16,
    child: Child,
}

impl Mongo {
    pub(crate) fn start() -> Result<Self> {
        let mut ports = free_ports();
        let mut port = || ports.next().context("no port is free");
        let folder = TempDir::with_prefix_in("cluster-", target_dir())?;
        let key_file = folder.path().join("key");
        std::fs::write(&key_file, secret())?;
        std::fs::set_permissions(&key_file, Permissions::from_mode(0o600))?;
        let mut mongo = Self { processes: Vec::new(), port: port()?, password: secret(), folder };
        let mut sets = Vec::new();
        for (name, role, members) in REPLICA_SETS {
            let ports = (0..members).map(|_| port()).collect::<Result<Vec<_>>>()?;
            for port in &ports {
                mongo.spawn_mongod(name, role, *port)?;
            }
            sets.push((name, ports));
        }
        let addresses = sets.iter().map(|(name, ports)| initiate(name, ports));
        let addresses = addresses.collect::<Result<Vec<_>>>()?;
        let mut mongos = Command::new(programs()?.join("mongos"));
        mongos.args(["--configdb", &addresses[0]]);
        mongo.spawn(mongos, mongo.port)?;
        let both = [
            doc! { "role": "readWrite", "db": DATABASE },
            doc! { "role": "enableSharding", "db": DATABASE },
        ];
        mongo.create_users(&format!("127.0.0.1:{}/", mongo.port), &both)?;
        for ((name, _), address) in sets.iter().zip(&addresses).skip(1) {
            let hosts = address.trim_start_matches(&format!("{name}/"));
            mongo.create_users(&format!("{hosts}/?replicaSet={name}"), &[])?;
            mongo.run("admin", doc! { "addShard": address, "name": name })?;
        }
        let chunk_size =
            doc! { "q": { "_id": "chunksize" }, "u": { "value": CHUNK_MB }, "upsert": true };
        mongo.run("config", doc! { "update": "settings", "updates": [chunk_size] })?;
        Ok(mongo)
    }

    /// For the nodes, whose user has just the roles that the manual lists.
    pub(crate) fn node_url(&self) -> String {
        let Self { password, port, .. } = self;
        format!("mongodb://reckon:{password}@127.0.0.1:{port}/{DATABASE}?authSource=admin")
    }

    /// It names no database. Each shard knows this user too.
    pub(crate) fn admin_url(&self) -> String {
        format!("mongodb://admin:{}@127.0.0.1:{}/", self.password, self.port)
    }

    /// Starts a mongod that a test can add to the shard `two`, and returns its address.
    pub(crate) fn start_spare(&mut self) -> Result<String> {
        let port = free_ports().next().context("no port is free")?;
        self.spawn_mongod("two", "--shardsvr", port)?;
        Ok(format!("127.0.0.1:{port}"))
    }

    /// Starts again whatever has died, as a service manager would.
    pub(crate) fn restart_dead(&mut self) -> Result<()> {
        for process in &mut self.processes {
            if process.child.try_wait()?.is_some() {
                process.child = spawn(&mut process.command, process.port, self.folder.path())?;
            }
        }
        Ok(())
    }

    /// The bytes of a database's blocks on each shard.
    pub(crate) fn spread(&self, database: &str) -> Result<Vec<(String, i64)>> {
        let stats = self.run(database, doc! { "collStats": "blocks" })?;
        let size = |shard: &mongodb::bson::Bson| {
            let size = shard.as_document()?.get("size")?;
            size.as_i64().or(size.as_i32().map(i64::from))
        };
        let shards = stats.get_document("shards")?.iter();
        Ok(shards.map(|(name, shard)| (name.clone(), size(shard).unwrap_or(0))).collect())
    }

    pub(crate) fn is_balanced(&self, database: &str) -> Result<bool> {
        let command = doc! { "balancerCollectionStatus": format!("{database}.blocks") };
        Ok(self.run("admin", command)?.get_bool("balancerCompliant")?)
    }

    fn run(&self, database: &str, command: Document) -> Result<Document> {
        until_done(&self.admin_url(), database, command)
    }

    /// `place` is what follows the login in a URL. MongoDB lets loopback make the first user.
    fn create_users(&self, place: &str, node_roles: &[Document]) -> Result<()> {
        let user = |name: &str, roles: Vec<Document>| {
            let mechanisms = ["SCRAM-SHA-256"].as_slice();
            doc! { "createUser": name, "pwd": &self.password, "roles": roles, "mechanisms": mechanisms }
        };
        let role = |name: &str| vec![doc! { "role": name, "db": "admin" }];
        until_done(&format!("mongodb://{place}"), "admin", user("admin", role("root")))?;
        let node = user("reckon", [node_roles, &role("clusterMonitor")].concat());
        until_done(&format!("mongodb://admin:{}@{place}", self.password), "admin", node).map(drop)
    }

    fn spawn_mongod(&mut self, set: &str, role: &str, port: u16) -> Result<()> {
        let data = self.folder.path().join(port.to_string());
        std::fs::create_dir(&data)?;
        let mut mongod = Command::new(programs()?.join("mongod"));
        mongod.args([role, "--replSet", set, "--wiredTigerCacheSizeGB=1", "--oplogSize=2000"]);
        mongod.arg("--setParameter=minSnapshotHistoryWindowInSeconds=3600");
        // A read of an idle shard waits for its journal, which is otherwise synced every 100 ms.
        mongod.args(["--journalCommitInterval=5", "--dbpath"]).arg(data);
        self.spawn(mongod, port)
    }

    fn spawn(&mut self, mut command: Command, port: u16) -> Result<()> {
        command.args([
            "--bind_ip=127.0.0.1",
            "--nounixsocket",
            "--logappend",
            &format!("--port={port}"),
        ]);
        command.args([
            "--quiet",
            "--slowms=10000",
            "--setParameter=diagnosticDataCollectionEnabled=false",
        ]);
        command.arg(format!("--setParameter=scramSHA256IterationCount={SCRAM_ITERATIONS}"));
        command.arg("--keyFile").arg(self.folder.path().join("key"));
        command.arg("--logpath").arg(self.folder.path().join(format!("{port}.log")));
        let child = spawn(command.stdout(Stdio::null()), port, self.folder.path())?;
        self.processes.push(Process { command, port, child });
        Ok(())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn spawn(command: &mut Command, port: u16, folder: &Path) -> Result<Child> {
    let child = command.spawn()?;
    std::fs::write(folder.join(format!("{port}.pid")), child.id().to_string())?;
    Ok(child)
}

/// Returns the set's name and hosts, as other members of a cluster are given them.
fn initiate(name: &str, ports: &[u16]) -> Result<String> {
    let hosts: Vec<_> = ports.iter().map(|port| format!("127.0.0.1:{port}")).collect();
    let members = hosts.iter().zip(0..).map(|(host, id)| doc! { "_id": id, "host": host });
    let config = doc! {
        "_id": name,
        "configsvr": name == "config",
        "members": Vec::from_iter(members),
        "settings": { "electionTimeoutMillis": 3000, "heartbeatIntervalMillis": 500 },
    };
    let url = format!("mongodb://{}/?directConnection=true", hosts[0]);
    until_done(&url, "admin", doc! { "replSetInitiate": config })?;
    Ok(format!("{name}/{}", hosts.join(",")))
}

/// Repeats a command while its server is starting.
fn until_done(url: &str, database: &str, command: Document) -> Result<Document> {
    let url = format!("{url}{}heartbeatFrequencyMS=500", if url.contains('?') { '&' } else { '?' });
    let database = Client::with_uri_str(url)?.database(database);
    let started = Instant::now();
    loop {
        match database.run_command(command.clone()).run() {
            Ok(reply) => return Ok(reply),
            Err(error) if started.elapsed() > STARTUP => {
                bail!("{}: {}", command.keys().next().map_or("", |it| it), error.kind)
            }
            Err(_) => std::thread::sleep(Duration::from_millis(200)),
        }
    }
}

/// Good enough for a cluster on loopback that lasts one run.
fn secret() -> String {
    std::iter::repeat_with(fastrand::alphanumeric).take(24).collect()
}

/// Below those that the system gives to outgoing connections, which could take one during a restart.
fn free_ports() -> impl Iterator<Item = u16> {
    (fastrand::u16(20_000..30_000)..32_000)
        .filter(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
}

/// The folder of MongoDB's programs. They come from conda-forge on first use.
fn programs() -> Result<PathBuf> {
    let home =
        std::env::var_os(MONGODB_HOME).map_or_else(|| target_dir().join("mongodb"), Into::into);
    if !home.join("bin/mongos").exists() {
        let mut install = Command::new("micromamba");
        install.args(["create", "-qy", "-c", "conda-forge", "mongodb=8.0", "-p"]).arg(&home);
        output_of(&mut install)
            .with_context(|| format!("install micromamba, or set {MONGODB_HOME}"))?;
    }
    Ok(home.join("bin"))
}

//! A sharded MongoDB cluster on loopback: a config server, a shard of three members, a shard of
//! one, and mongos.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use mongodb::bson::{Document, doc};
use mongodb::sync::Client;
use tempfile::TempDir;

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

/// Its processes are killed when it is dropped.
pub(crate) struct Mongo {
    processes: Vec<Process>,
    /// Of mongos.
    pub(crate) port: u16,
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
        let programs = programs()?;
        let mut ports = free_ports();
        let mut port = || ports.next().context("no port is free");
        let folder = TempDir::with_prefix_in("cluster-", target_dir())?;
        let mut mongo = Self { processes: Vec::new(), port: port()?, folder };
        let mut sets = Vec::new();
        for (name, role, members) in REPLICA_SETS {
            let ports = (0..members).map(|_| port()).collect::<Result<Vec<_>>>()?;
            for port in &ports {
                let data = mongo.folder.path().join(port.to_string());
                std::fs::create_dir(&data)?;
                let mut mongod = Command::new(programs.join("mongod"));
                mongod.args([
                    role,
                    "--replSet",
                    name,
                    "--wiredTigerCacheSizeGB=1",
                    "--oplogSize=2000",
                ]);
                // A read of an idle shard waits for its journal, which is otherwise synced every 100 ms.
                mongod.args(["--journalCommitInterval=5", "--dbpath"]).arg(data);
                mongo.spawn(mongod, *port)?;
            }
            sets.push((name, ports));
        }
        let addresses = sets.iter().map(|(name, ports)| initiate(name, ports));
        let addresses = addresses.collect::<Result<Vec<_>>>()?;
        let mut mongos = Command::new(programs.join("mongos"));
        mongos.args(["--configdb", &addresses[0]]);
        mongo.spawn(mongos, mongo.port)?;
        for ((name, _), address) in sets.iter().zip(&addresses).skip(1) {
            until_done(mongo.port, "admin", doc! { "addShard": address, "name": name })?;
        }
        let chunk_size =
            doc! { "q": { "_id": "chunksize" }, "u": { "value": CHUNK_MB }, "upsert": true };
        until_done(mongo.port, "config", doc! { "update": "settings", "updates": [chunk_size] })?;
        Ok(mongo)
    }

    pub(crate) fn url(&self, database: &str) -> String {
        format!("mongodb://127.0.0.1:{}/{database}", self.port)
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
        let stats = until_done(self.port, database, doc! { "collStats": "blocks" })?;
        let size = |shard: &mongodb::bson::Bson| {
            let size = shard.as_document()?.get("size")?;
            size.as_i64().or(size.as_i32().map(i64::from))
        };
        let shards = stats.get_document("shards")?.iter();
        Ok(shards.map(|(name, shard)| (name.clone(), size(shard).unwrap_or(0))).collect())
    }

    pub(crate) fn is_balanced(&self, database: &str) -> Result<bool> {
        let command = doc! { "balancerCollectionStatus": format!("{database}.blocks") };
        Ok(until_done(self.port, "admin", command)?.get_bool("balancerCompliant")?)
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
    until_done(ports[0], "admin", doc! { "replSetInitiate": config })?;
    Ok(format!("{name}/{}", hosts.join(",")))
}

/// Repeats a command while its server is starting.
fn until_done(port: u16, database: &str, command: Document) -> Result<Document> {
    let url = format!("mongodb://127.0.0.1:{port}/?directConnection=true&heartbeatFrequencyMS=500");
    let database = Client::with_uri_str(url)?.database(database);
    let started = Instant::now();
    loop {
        match database.run_command(command.clone()).run() {
            Ok(reply) => return Ok(reply),
            Err(error) if started.elapsed() > STARTUP => {
                bail!("{command} on port {port}: {}", error.kind)
            }
            Err(_) => std::thread::sleep(Duration::from_millis(200)),
        }
    }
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

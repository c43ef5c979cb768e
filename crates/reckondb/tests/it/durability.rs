//! Crashes, and a disk that is slow, full or failing.

use std::path::Path;
use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{env, fs, thread};

use tempfile::TempDir;

use crate::damage::{assert_sound, find_in_files};
use crate::fixtures::outcome;
use crate::harness::{Server, eventually};
use crate::transactions::seed;
use crate::transfers::Bank;

#[test]
fn transfers_survive_kill_9() {
    let rounds = env::var("RECKON_CRASH_ROUNDS").map_or(3, |rounds| rounds.parse().unwrap());
    let (mut server, mut random) = (Server::start(), fastrand::Rng::with_seed(seed()));
    let bank = Bank::open(&mut server.connect());
    for round in 1..=rounds {
        let (transfers, delay) = (random.usize(10..100), random.u64(..200_000));
        bank.under_load(&mut server, &mut random, |server| {
            let chores = bank.chores.load(Relaxed);
            bank.wait_for_transfers(transfers);
            eventually("DDL goes on", || bank.chores.load(Relaxed) > chores + 1);
            thread::sleep(Duration::from_micros(delay));
            server.crash();
        });
        assert_sound(server.data_dir());
        server.restart();
        let found = bank.audit(&mut server.connect(), &bank.acknowledged());
        println!("round {round}: {} transfers, {} chores", found.len(), bank.chores.load(Relaxed));
        bank.settle(found);
    }
}

/// A server whose calls to write and sync go through `disk.c`.
struct FaultyDisk {
    server: Server,
    switches: TempDir,
}

impl FaultyDisk {
    fn start() -> Self {
        let switches = TempDir::new().unwrap();
        let library = switches.path().join("disk.so");
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/disk.c");
        let mut compile = Command::new(env::var("CC").as_deref().unwrap_or("cc"));
        compile.args(["-shared", "-fPIC", "-o"]).args([&library, &source]).arg("-ldl");
        assert!(compile.status().unwrap().success());
        let variables = [("LD_PRELOAD", &*library), ("DISK_SWITCHES", switches.path())];
        let server =
            Server::start_with(&variables.map(|(name, path)| (name, path.to_str().unwrap())));
        server.connect().run("CREATE TABLE t (id INT PRIMARY KEY, v LONGTEXT, KEY (id DESC))");
        Self { server, switches }
    }

    fn turn_on(&self, switch: &str) {
        fs::write(self.switches.path().join(switch), "").unwrap();
    }

    fn turn_off(&self, switch: &str) {
        fs::remove_file(self.switches.path().join(switch)).unwrap();
    }
}

#[test]
fn a_commit_is_written_then_synced_and_only_then_acknowledged_or_seen() {
    let disk = FaultyDisk::start();
    let (writer, mut reader) = (disk.server.connect(), disk.server.connect());
    let insert = "INSERT INTO t VALUES (1, 'a needle')";
    disk.turn_on("hold-sync");
    let running = disk.server.begin(writer, insert);
    eventually("the journal is being synced", || disk.switches.path().join("held").exists());
    find_in_files(disk.server.data_dir(), b"a needle");
    for _ in 0..20 {
        assert_eq!(reader.text("SELECT COUNT(*) FROM t"), "0");
        assert!(!running.is_finished());
    }
    disk.turn_off("hold-sync");
    assert_eq!(running.end().1, "");
    assert_eq!(reader.text("SELECT v FROM t"), "a needle");
}

#[test]
fn after_a_full_disk_or_a_failed_sync_writes_resume_and_nothing_is_lost() {
    let mut disk = FaultyDisk::start();
    let faults =
        [("full", 1114, "No space left on device"), ("fail-sync", 1180, "Input/output error")];
    for (id, (fault, code, cause)) in (0..).step_by(10).zip(faults) {
        let mut client = disk.server.connect();
        client.run(&format!("DELETE FROM t; INSERT INTO t VALUES ({id}, 'acknowledged')"));
        disk.turn_on(fault);
        let failure = client.try_rows("INSERT INTO t VALUES (101, 'a'), (102, 'b')").unwrap_err();
        let failure = failure.to_string();
        assert!(failure.contains(&code.to_string()) && failure.contains(cause), "{failure}");
        assert_eq!(client.text("SELECT * FROM t"), format!("{id} acknowledged"));
        disk.turn_off(fault);
        eventually("writes resume", || {
            outcome(&mut client, "INSERT INTO t VALUES (103, 'c')").is_empty()
        });

        disk.server.crash();
        assert_sound(disk.server.data_dir());
        disk.server.restart();
        assert_eq!(
            disk.server.connect().text("SELECT id FROM t ORDER BY id"),
            format!("{id}; 103")
        );
    }
}

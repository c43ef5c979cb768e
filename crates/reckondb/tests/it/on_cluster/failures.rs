//! Transfers on both nodes, through the failure of each kind of process.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU64};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use mongodb::bson::doc;
use mysql::{Conn, OptsBuilder};

use super::{Mongo, Pair, at_member, fill};
use crate::fixtures::outcome;
use crate::harness::{Client, eventually, signal};
use crate::transactions::seed;
use crate::transfers::Bank;

/// Bounds each client's loop.
const LONGEST_LOAD: Duration = Duration::from_secs(600);

#[derive(Default)]
struct Load {
    ports: [AtomicU16; 2],
    /// Acknowledged, by node.
    transfers: [AtomicU64; 2],
    scans: AtomicU64,
    is_over: AtomicBool,
}

impl Load {
    /// Repeats `step` on a node, and connects again whenever it must.
    fn drive(
        &self,
        node: usize,
        options: &OptsBuilder,
        mut step: impl FnMut(&mut Client) -> String,
    ) {
        let (started, mut client) = (Instant::now(), None);
        while !self.is_over.load(Relaxed) && started.elapsed() < LONGEST_LOAD {
            let options = options.clone().tcp_port(self.ports[node].load(Relaxed));
            let Some(open) = client.take().or_else(|| Conn::new(options).ok().map(Client)) else {
                thread::sleep(Duration::from_millis(50));
                continue;
            };
            // After any other failure, closing the connection is what rolls back.
            match &*step(client.insert(open)) {
                "" | "error 1213" => {}
                "disconnected" | "error 9001" | "error 9002" | "error 1180" => client = None,
                other => panic!("{other}"),
            }
        }
    }

    /// Prints how long the nodes take to acknowledge transfers again.
    fn recover(&self, nodes: &[usize], what: &str) {
        let started = Instant::now();
        // Each teller may have had one under way.
        let goals = self.transfers.each_ref().map(|count| count.load(Relaxed) + 5);
        eventually(what, || {
            nodes.iter().all(|node| self.transfers[*node].load(Relaxed) >= goals[*node])
        });
        println!("{what}: service is back in {:.1} s", started.elapsed().as_secs_f64());
    }
}

fn primary_of_three(mongo: &Mongo) -> String {
    let hello = |member: &String| at_member(member, doc! { "hello": 1 }).unwrap();
    let leads = |member: &String| {
        let hello = hello(member);
        hello.get_bool("isWritablePrimary").unwrap() && hello.get_str("setName").unwrap() == "one"
    };
    mongo.members().into_iter().find(leads).unwrap()
}

fn disturb(pair: &mut Pair, load: &Load) {
    load.recover(&[0, 1], "at first");
    pair.mongo.move_blocks("74", "two");
    load.recover(&[0, 1], "a chunk move");
    pair.mongo.crash(&primary_of_three(&pair.mongo));
    load.recover(&[0, 1], "kill -9 of a shard's primary");
    pair.mongo.crash(&std::env::var("RECKON_MONGODB").unwrap());
    load.recover(&[0, 1], "kill -9 of mongos");

    // Whichever led at first, the second and third of these hit the leader, and so does the last pause.
    for node in [1, 0, 1] {
        let scans = load.scans.load(Relaxed);
        pair.nodes[node].crash();
        load.recover(&[1 - node], &format!("kill -9 of node {node}"));
        pair.nodes[node].restart();
        load.ports[node].store(pair.nodes[node].port, Relaxed);
        load.recover(&[0, 1], "its restart");
        eventually("scans go on", || load.scans.load(Relaxed) > scans);
    }
    for node in [1, 0] {
        pause(pair, node, load);
    }
}

/// The node wakes with a transaction that it believes to hold a row's lock.
fn pause(pair: &Pair, node: usize, load: &Load) {
    let (mut stale, mut holder) = (pair.nodes[node].connect(), pair.nodes[node].connect());
    let mut other = pair.nodes[1 - node].connect();
    other.run("REPLACE INTO contested VALUES (1, 0)");
    stale.run("BEGIN; UPDATE contested SET v = v + 1");
    assert_eq!(holder.text("SELECT GET_LOCK('mine', 5)"), "1");
    signal(pair.nodes[node].pid(), "STOP");
    let (paused, late) = (Instant::now(), thread::spawn(move || outcome(&mut stale, "COMMIT")));
    eventually("the row is free", || {
        outcome(&mut other, "UPDATE contested SET v = v + 10").is_empty()
    });
    println!("a pause of node {node}: its lock is free in {:.1} s", paused.elapsed().as_secs_f64());
    signal(pair.nodes[node].pid(), "CONT");
    assert_eq!(late.join().unwrap(), "error 1213");
    assert_eq!(other.text("SELECT v, IS_FREE_LOCK('mine') FROM contested"), "10 1");
    assert_eq!((holder.error("DO 0"), &*outcome(&mut holder, "DO 0")), (1152, "disconnected"));
    load.recover(&[0, 1], &format!("node {node} waking"));
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn nothing_acknowledged_is_lost_or_applied_twice() {
    let (mut pair, load, mut random) =
        (Pair::on(Mongo::alone(), &[]), &Load::default(), Rng::with_seed(seed()));
    let [mut client, _] = pair.clients();
    let (rows, bank) = (fill(&mut client, 3), &Bank::open(&mut client));
    client.run("CREATE TABLE contested (id INT PRIMARY KEY, v INT)");
    let options = &pair.nodes[0].options();
    thread::scope(|scope| {
        for node in [0, 1] {
            load.ports[node].store(pair.nodes[node].port, Relaxed);
            for mut random in [random.fork(), random.fork()] {
                let transfer = move |client: &mut Client| {
                    let ended = bank.transfer(client, &mut random);
                    load.transfers[node].fetch_add(ended.is_empty().into(), Relaxed);
                    ended
                };
                scope.spawn(move || load.drive(node, options, transfer));
            }
            let mut random = random.fork();
            let read = move |client: &mut Client| match outcome(client, "SELECT COUNT(s) FROM t") {
                count if count == rows.to_string() => {
                    load.scans.fetch_add(1, Relaxed);
                    bank.read_snapshot(client, &mut random)
                }
                failure => failure,
            };
            scope.spawn(move || load.drive(node, options, read));
        }
        let disturbed = catch_unwind(AssertUnwindSafe(|| disturb(&mut pair, load)));
        load.is_over.store(true, Relaxed);
        pair.nodes.iter().for_each(|node| signal(node.pid(), "CONT"));
        disturbed.unwrap_or_else(|panic| resume_unwind(panic));
    });
    for mut client in pair.clients() {
        println!("{} transfers", bank.audit(&mut client, &bank.acknowledged()).len());
        assert!(client.rows("CHECK TABLE account, transfer").iter().all(|row| row[3] == "OK"));
    }
}

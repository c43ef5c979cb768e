use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::Duration;

use mongodb::bson::{Document, doc};
use reckon_cluster::{Cluster, JoinOptions, StoreUrl};
use reckon_error::Result;
use reckon_meter::{Interrupt, Ledger, attach};
use reckon_store::conformance::{Model, everything, seeded_rng};
use reckon_store::{CommitError, Parts, ReadLimit, Snapshot, Store, Term, Version, WriteBatch};

use crate::relay::Relay;

/// Two nodes on a new database. As a store, it takes them in turn.
struct Pair {
    url: String,
    nodes: [Cluster; 2],
    calls: AtomicUsize,
}

fn join(url: &str) -> Result<Cluster> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = StoreUrl::parse(url)?;
    let address = listener.local_addr().unwrap().to_string();
    Cluster::join(JoinOptions { url, listener, address, family: |key| key[0].into() })
}

fn admin() -> mongodb::sync::Database {
    let url = std::env::var("RECKON_MONGODB").unwrap();
    mongodb::sync::Client::with_uri_str(url).unwrap().database("admin")
}

/// Of a new database, for a user who has just the roles that the manual lists.
fn new_url() -> String {
    let name = format!("store{}", fastrand::u32(..));
    let roles = ["readWrite", "enableSharding"].map(|role| doc! { "role": role, "db": &name });
    admin().run_command(doc! { "grantRolesToUser": "reckon", "roles": &roles[..] }).run().unwrap();
    let place = std::env::var("RECKON_MONGODB").unwrap().replace("//admin:", "//reckon:");
    format!("{place}{name}?authSource=admin")
}

fn database(url: &str) -> mongodb::sync::Database {
    mongodb::sync::Client::with_uri_str(url).unwrap().default_database().unwrap()
}

impl Pair {
    fn new() -> Self {
        let url = new_url();
        // Together, so that they race to set the database up.
        let nodes =
            thread::scope(|scope| [(); 2].map(|()| scope.spawn(|| join(&url))).map(|it| it.join()));
        Self { nodes: nodes.map(|node| node.unwrap().unwrap()), url, calls: 0.into() }
    }

    fn next(&self) -> Arc<dyn Store> {
        // Not in strict turns, or one node would make all the commits.
        self.nodes[self.calls.fetch_add(1, Relaxed) % 3 % 2].store()
    }

    fn count(&self, collection: &str) -> u64 {
        database(&self.url)
            .collection::<Document>(collection)
            .count_documents(doc! {})
            .run()
            .unwrap()
    }
}

impl Store for Pair {
    fn snapshot(&self) -> Result<Arc<dyn Snapshot>> {
        self.next().snapshot()
    }

    fn commit_shared(&self, batch: &Arc<WriteBatch>) -> Result<Version, CommitError> {
        self.next().commit_shared(batch)
    }

    fn commit_parts(&self, term: Option<Term>, parts: Parts) -> Result<Version, CommitError> {
        self.next().commit_parts(term, parts)
    }
}

fn with_pair(check: fn(&dyn Store)) {
    check(&Pair::new());
}

reckon_store::conformance_tests!(
    #[ignore = "needs `cargo xtask cluster up`"]
    with_pair
);

fn batch_of(ids: impl Iterator<Item = u32>, value: Option<&[u8]>) -> WriteBatch {
    let keys: Vec<_> = ids.map(|id| [&b"k"[..], &id.to_be_bytes()].concat()).collect();
    keys.iter().map(|key| (&key[..], value)).collect()
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn old_snapshots_are_right_through_splits_merges_and_moves() {
    let pair = Pair::new();
    let mut rng = seeded_rng();
    let mut model = Model::default();
    let blocks = format!("{}.blocks", database(&pair.url).name());
    let mut old = Vec::new();
    for round in 0..30 {
        pair.commit(model.random_batch(&mut rng, 500)).unwrap();
        old.push((pair.snapshot().unwrap(), model.clone()));
        if round == 10 || round == 20 {
            let (shard, min) =
                if round == 10 { ("one", "74") } else { ("two", "0100000000000001") };
            let command = doc! { "moveRange": &blocks, "toShard": shard, "min": { "_id": min } };
            // The balancer may be moving another test's range.
            let moves = |_| {
                let moved = admin().run_command(command.clone()).run();
                moved.inspect_err(|_| std::thread::sleep(Duration::from_millis(500))).is_ok()
            };
            assert!((0..240).any(moves), "the range never moved");
        }
    }
    for (snapshot, model) in old {
        let address = snapshot.address().unwrap();
        for node in &pair.nodes {
            node.store().shrink_caches();
            let snapshot = node.store().coordinator().snapshot_at(address).unwrap();
            model.check_reads(&*snapshot, &mut rng);
        }
    }
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn deleted_keys_give_back_their_documents() {
    let pair = Pair::new();
    pair.commit(batch_of(0..5000, Some(&[7; 100]))).unwrap();
    pair.commit(batch_of(0..2, Some(&vec![8; 17 << 20]))).unwrap();
    assert!((60..80).contains(&pair.count("blocks")) && pair.count("pieces") == 10);
    let value = pair.snapshot().unwrap().get(b"k\0\0\0\x01").unwrap();
    assert!(value == Some(vec![8; 17 << 20]));
    for start in (0..5000).step_by(250).rev() {
        pair.commit(batch_of(start..start + 250, None)).unwrap();
    }
    assert_eq!((pair.count("blocks"), pair.count("pieces")), (1, 0));
    assert!(everything(&*pair.snapshot().unwrap()).is_empty());
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn a_large_commit_gets_past_busy_writers() {
    let pair = Pair::new();
    let is_done = AtomicBool::new(false);
    pair.commit(batch_of(0..50_000, Some(b"first"))).unwrap();
    thread::scope(|scope| {
        for id in [49_998, 49_999] {
            let store = pair.nodes[0].store();
            let is_done = &is_done;
            let rounds = (0..5000).take_while(move |_| !is_done.load(Relaxed));
            let write = move |_| _ = store.commit(batch_of(id..id + 1, Some(b"small"))).unwrap();
            scope.spawn(move || rounds.for_each(write));
        }
        let outcome = pair.nodes[1].store().commit(batch_of(0..49_998, Some(b"large")));
        is_done.store(true, Relaxed);
        outcome.unwrap();
    });
    let all = everything(&*pair.snapshot().unwrap());
    assert_eq!(all.iter().filter(|(_, value)| *value == b"large").count(), 49_998);
}

/// Commits `writes` in small parts, as a statement that is killed after the last of them. That leaves
/// most parts to the recovery. The kill also ends any slow read before the commit is published.
fn publish_and_leave(store: &dyn Store, writes: &WriteBatch) {
    let attempt = || {
        let ledger = Ledger::child_of(Ledger::server());
        let _running = attach(&ledger);
        let kill = std::iter::from_fn(|| {
            store.snapshot().unwrap();
            ledger.cancel(Interrupt::Killed);
            None
        });
        let mut batches = writes.parts(ReadLimit::keys(25)).chain(kill);
        store.commit_parts(None, Parts { batches: &mut batches, most_bytes: 0 })
    };
    while let Err(failure) = attempt() {
        assert_eq!(failure, CommitError::Failed(Interrupt::Killed.into()));
    }
}

/// Keys of the store's own lie in the first blocks.
fn wait_until_nothing_is_staged(pair: &Pair) {
    let blocks = database(&pair.url).collection::<Document>("blocks");
    let has_own_key = |block: Document| {
        // The first entry's three lengths come before its key.
        let mut data = &block.get_binary_generic("data").unwrap()[..];
        (0..3).all(|_| reckon_varint::read(&mut data).is_some()) && data[0] == 0
    };
    for _ in 0..600 {
        pair.snapshot().unwrap();
        if !blocks.find(doc! {}).run().unwrap().map(Result::unwrap).any(has_own_key) {
            return;
        }
        thread::sleep(Duration::from_millis(100));
    }
    panic!("a staged commit stays");
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn published_parts_are_read_and_overwritten_before_they_are_applied() {
    let pair = Pair::new();
    let mut rng = seeded_rng();
    let mut model = Model::default();
    pair.commit(model.random_batch(&mut rng, 500)).unwrap();
    let mut old = Vec::new();
    // Holding this keeps the recovery waiting.
    let recovery = pair.nodes[0].store().coordinator().lock_change(b"staged commits").unwrap();
    for _ in 0..3 {
        publish_and_leave(&*pair.next(), &model.random_batch(&mut rng, 300));
        for _ in 0..2 {
            old.push((pair.snapshot().unwrap(), model.clone()));
            pair.commit(model.random_batch(&mut rng, 2)).unwrap();
        }
    }
    drop(recovery);
    wait_until_nothing_is_staged(&pair);
    old.push((pair.snapshot().unwrap(), model));
    for (snapshot, model) in old {
        let elsewhere = pair.next().coordinator().snapshot_at(snapshot.address().unwrap()).unwrap();
        assert_eq!(everything(&*snapshot), model.entries());
        model.check_reads(&*elsewhere, &mut rng);
    }
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn parts_that_are_never_published_are_discarded() {
    let pair = Pair::new();
    let writes = batch_of(0..6, Some(&[7; 100_000]));
    let failure = Err(reckon_error::internal("a part cannot be read"));
    let mut batches = writes.parts(ReadLimit::keys(2)).chain([failure]);
    pair.commit_parts(None, Parts { batches: &mut batches, most_bytes: 0 }).unwrap_err();
    wait_until_nothing_is_staged(&pair);
    assert_eq!(pair.count("pieces"), 0);
    assert!(everything(&*pair.snapshot().unwrap()).is_empty());
}

/// Each of the few keys makes a block of 60 KB be written again.
#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn a_small_batch_whose_blocks_exceed_a_transaction_commits() {
    let pair = Pair::new();
    for first in (0..4000).step_by(1000) {
        pair.commit(batch_of((first..first + 1000).step_by(2), Some(&[7; 60_000]))).unwrap();
    }
    pair.commit(batch_of((1..4000).step_by(2), Some(b"between"))).unwrap();
    let all = everything(&*pair.snapshot().unwrap());
    assert!(all.iter().map(|(_, value)| value.len()).eq([60_000, 7].repeat(2000)));
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn a_term_that_is_over_commits_nothing() {
    let Pair { url, nodes: [node, _other], .. } = Pair::new();
    let store = node.store();
    let term = node.locks().term(Ledger::server()).unwrap();
    store.commit_in(Some(term), &batch_of(0..1, Some(b"in time")).into()).unwrap();
    // What a new leader does, and this node has not heard of.
    let heads = database(&url).collection::<Document>("heads");
    heads.update_many(doc! {}, doc! { "$inc": { "term": 1000_i64 } }).run().unwrap();
    let late = store.commit_in(Some(term), &batch_of(0..1, Some(b"late")).into());
    assert!(matches!(late, Err(CommitError::Failed(error)) if error.code() == 1213));
    assert_eq!(everything(&*store.snapshot().unwrap()).get(0).1, b"in time");
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn a_database_of_another_program_or_a_newer_format_is_refused() {
    for (collection, reason) in [("orders", "`orders`"), ("settings", "format 99")] {
        let url = new_url();
        let document = doc! { "_id": "settings", "format": 99 };
        database(&url).collection(collection).insert_one(document).run().unwrap();
        let error = join(&url).err().unwrap();
        assert!(error.message().contains(reason), "{error}");
        assert_eq!(database(&url).list_collection_names().run().unwrap(), [collection]);
    }
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn a_node_that_is_cut_off_says_so_until_it_is_back() {
    let url = new_url();
    let (login, rest) = url.split_once('@').unwrap();
    let (mongos, password) = (rest.split('/').next().unwrap(), login.rsplit(':').next().unwrap());
    let relay = Relay::to(mongos.into());
    let node = join(&url.replace(mongos, &relay.address)).unwrap();
    let store = node.store();
    let wait_until = |has_problem: bool| {
        let started = std::time::Instant::now();
        while store.health().problem.is_some() != has_problem {
            assert!(started.elapsed() < Duration::from_secs(60), "{:?}", store.health());
            thread::sleep(Duration::from_millis(20));
        }
        println!("{:?} after {:.1?}", store.health().problem, started.elapsed());
    };
    wait_until(false);

    relay.cut();
    wait_until(true);
    let error = store.snapshot().err().unwrap();
    assert_eq!(error.code(), 9002);
    for said in [&*store.health().problem.unwrap(), error.message()] {
        assert!(
            said.starts_with("Cannot reach the store at") && !said.contains(password),
            "{said}"
        );
    }

    relay.mend();
    wait_until(false);
    store.commit(batch_of(0..1, Some(b"again"))).unwrap();
}

//! Runs random transactions from several clients, and searches what they saw for anomalies.
//!
//! Each key holds a list. A writer appends its own number to two of them, so a list that is read
//! names every write behind it, in order, and the final lists are the order of all commits.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread;

use fastrand::Rng;

use crate::fixtures::outcome;
use crate::harness::Server;
use crate::transactions::seed;

const KEYS: usize = 4;
const CLIENTS: u64 = 4;
const TRANSACTIONS_EACH: usize = 40;

/// Runs a statement, and gives its [`outcome`].
pub(crate) type Connection = Box<dyn FnMut(&str) -> String + Send>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Anomaly {
    /// A committed write is missing or doubled in the end, or a list that was read was overwritten.
    LostUpdate,
    /// A write that was rolled back was seen.
    DirtyRead,
    /// One transaction saw only a part of another, or two states of one key.
    ReadSkew,
    /// A transaction missed a commit that was acknowledged before it began.
    StaleRead,
}

#[derive(Debug, PartialEq)]
enum End {
    /// With the time of the answer.
    Committed(u64),
    RolledBack,
    Unknown,
}

#[derive(Debug)]
struct Transaction {
    /// The time at which it began, on a clock that never gives one twice.
    number: u64,
    written: Vec<usize>,
    read: Vec<(usize, Vec<u64>)>,
    end: End,
}

/// Gives an example of each kind of anomaly that it finds. `connect` is given the client's number.
pub(crate) fn check_history(
    seed: u64,
    connect: &dyn Fn(u64) -> Connection,
) -> BTreeMap<Anomaly, String> {
    let mut owner = connect(0);
    let rows: Vec<_> = (0..KEYS).map(|key| format!("({key}, {key}, '0')")).collect();
    let table = "lists (id INT PRIMARY KEY, twin INT UNIQUE, list TEXT)";
    let rows = rows.join(",");
    assert_eq!(
        owner(&format!(
            "DROP TABLE IF EXISTS lists; CREATE TABLE {table}; INSERT INTO lists VALUES {rows}"
        )),
        ""
    );
    let clock = &AtomicU64::new(1);
    let history: Vec<Transaction> = thread::scope(|scope| {
        let start = |client| {
            let (mut run, mut random) = (connect(client), Rng::with_seed(seed + client));
            let transactions =
                (0..TRANSACTIONS_EACH).map(move |_| transact(&mut run, &mut random, clock));
            scope.spawn(|| transactions.collect::<Vec<_>>())
        };
        let clients: Vec<_> = (0..CLIENTS).map(start).collect();
        clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
    });
    let writes = history.iter().filter(|it| !it.written.is_empty() && it.end != End::RolledBack);
    assert!(writes.count() >= TRANSACTIONS_EACH / 2, "too few commits to show anything");
    let last = owner("SELECT list FROM lists ORDER BY id");
    analyze(&history, &last.split("; ").map(parse).collect::<Vec<_>>())
}

fn parse(list: &str) -> Vec<u64> {
    list.split(' ').skip(1).map(|number| number.parse().unwrap()).collect()
}

fn transact(run: &mut Connection, random: &mut Rng, clock: &AtomicU64) -> Transaction {
    let number = clock.fetch_add(1, SeqCst);
    let mut it =
        Transaction { number, written: Vec::new(), read: Vec::new(), end: End::RolledBack };
    let mut keys: Vec<usize> = (0..KEYS).collect();
    random.shuffle(&mut keys);
    let (writes, commits) = (random.u8(..3) > 0, random.u8(..5) > 0);
    let mut step = |sql: &str| match run(sql) {
        failure if failure.starts_with("error") || failure == "disconnected" => Err(failure),
        rows => Ok(rows),
    };
    let mut body = || {
        step("BEGIN")?;
        let path = ["id", "twin", "id + 0"][random.usize(..3)];
        if !writes {
            for &key in keys.iter().chain(&keys[..1]) {
                it.read.push((
                    key,
                    parse(&step(&format!("SELECT list FROM lists WHERE {path} = {key}"))?),
                ));
            }
            return Ok(());
        }
        for &key in &keys[..2] {
            let row = format!("WHERE {path} = {key}");
            let list = match random.bool() {
                true => "list".into(),
                false => {
                    format!("'{}'", step(&format!("SELECT list FROM lists {row} FOR UPDATE"))?)
                }
            };
            it.written.push(key);
            step(&format!("UPDATE lists SET list = CONCAT({list}, ' {number}') {row}"))?;
            if random.u8(..4) == 0 {
                // No transaction has the number 0, so whoever sees it has read dirty data.
                step(&format!("SAVEPOINT s; UPDATE lists SET list = CONCAT(list, ' 0') {row}"))?;
                step("ROLLBACK TO s")?;
            }
        }
        Ok::<_, String>(())
    };
    if body().is_ok() && commits {
        it.end = match step("COMMIT") {
            Ok(_) => End::Committed(clock.fetch_add(1, SeqCst)),
            Err(failure) if failure == "error 1213" => End::RolledBack,
            Err(_) => End::Unknown,
        };
    } else {
        // If this fails, the connection is gone, and its transaction with it.
        let _ = step("ROLLBACK");
    }
    it
}

fn analyze(history: &[Transaction], last: &[Vec<u64>]) -> BTreeMap<Anomaly, String> {
    let mut found = BTreeMap::new();
    let mut expect = |holds: bool, anomaly, example: &dyn Fn() -> String| {
        if !holds {
            found.entry(anomaly).or_insert_with(example);
        }
    };
    let is_committed = |it: &&Transaction| match it.end {
        End::Unknown => last.iter().any(|list| list.contains(&it.number)),
        ref end => *end != End::RolledBack,
    };
    let committed: Vec<&Transaction> = history.iter().filter(is_committed).collect();
    let numbers: BTreeSet<u64> = committed.iter().map(|it| it.number).collect();
    let is_clean = |list: &[u64]| list.iter().all(|number| numbers.contains(number));
    expect(last.iter().all(|list| is_clean(list)), Anomaly::DirtyRead, &|| format!("{last:?}"));
    for writer in &committed {
        let times =
            |key: usize| last[key].iter().filter(|number| **number == writer.number).count();
        let is_kept = writer.written.iter().all(|key| times(*key) == 1);
        expect(is_kept, Anomaly::LostUpdate, &|| format!("{writer:?} in {last:?}"));
    }
    for reader in history {
        for (key, list) in &reader.read {
            let example = || format!("{reader:?} against {last:?}");
            expect(is_clean(list), Anomaly::DirtyRead, &example);
            expect(!is_clean(list) || last[*key].starts_with(list), Anomaly::LostUpdate, &example);
        }
        for writer in &committed {
            let example = || format!("{reader:?} and {writer:?}");
            let touched = reader.read.iter().filter(|(key, _)| writer.written.contains(key));
            let seen: BTreeSet<bool> =
                touched.map(|(_, list)| list.contains(&writer.number)).collect();
            expect(seen.len() < 2, Anomaly::ReadSkew, &example);
            let came_before = matches!(writer.end, End::Committed(time) if time < reader.number);
            expect(!(came_before && seen.contains(&false)), Anomaly::StaleRead, &example);
        }
    }
    found
}

/// A connection whose statements have `from` replaced with `to`.
fn rewriting(server: &Server, from: &'static str, to: &'static str) -> Connection {
    let mut client = server.connect();
    Box::new(move |sql| outcome(&mut client, &sql.replace(from, to)))
}

#[test]
fn random_histories_show_no_anomaly() {
    let (server, seed) = (Server::start(), seed());
    let rounds = std::env::var("RECKON_HISTORY_ROUNDS").map_or(2, |rounds| rounds.parse().unwrap());
    for round in 0..rounds {
        let connect = |_| -> Connection {
            let mut client = server.connect();
            Box::new(move |sql| outcome(&mut client, sql))
        };
        assert_eq!(check_history(seed + round * CLIENTS, &connect), BTreeMap::new());
    }
}

#[test]
fn the_checker_finds_planted_faults() {
    let (server, seed) = (Server::start(), seed());
    for (anomaly, from, to) in [
        (Anomaly::LostUpdate, " FOR UPDATE", ""),
        (Anomaly::DirtyRead, "ROLLBACK TO s", "DO 0"),
        (Anomaly::ReadSkew, "BEGIN", "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN"),
    ] {
        // Two of them need a race, which is likely in one run and all but certain in ten.
        let is_found = (0..10).any(|round| {
            check_history(seed + round, &|_| rewriting(&server, from, to)).contains_key(&anomaly)
        });
        assert!(is_found, "{anomaly:?}");
    }
    let writer = Transaction { number: 1, written: vec![0], read: vec![], end: End::Committed(2) };
    let reader =
        Transaction { number: 3, written: vec![], read: vec![(0, vec![])], end: End::RolledBack };
    assert!(analyze(&[writer, reader], &[vec![1]]).keys().eq(&[Anomaly::StaleRead]));
}

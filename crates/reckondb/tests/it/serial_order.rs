//! Runs random transactions that read and write by predicates, and searches for an order in which
//! one client could have run them alone, with the same results.
//!
//! The order must also keep a transaction behind those that were committed before it began. With a
//! few clients that leaves few choices at each point, so all of them can be tried.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread;

use fastrand::Rng;

use crate::fixtures::outcome;
use crate::harness::Server;
use crate::history::Connection;
use crate::transactions::seed;

const CLIENTS: usize = 4;
const TRANSACTIONS_EACH: usize = 40;
const VALUES: u32 = 24;
const DEADLOCK: &str = "error 1213";

/// For each id, the row's `k` and the transaction that wrote it.
type Table = BTreeMap<u32, (u32, u64)>;

/// Two values in a row, of the primary key, of an index, or of `k` where no index can serve.
#[derive(Clone, Copy, Debug)]
struct Predicate {
    column: &'static str,
    low: u32,
}

#[derive(Clone, Copy, Debug)]
enum Action {
    Read(Predicate),
    Count(Predicate),
    Insert { id: u32, k: u32 },
    Move { rows: Predicate, k: u32 },
    Delete(Predicate),
}

#[derive(Debug)]
struct Transaction {
    /// These two are on a clock that never gives a time twice.
    began: u64,
    ended: u64,
    outcomes: Vec<(Action, String)>,
}

impl Predicate {
    fn sql(self) -> String {
        format!("WHERE {} BETWEEN {} AND {}", self.column, self.low, self.low + 1)
    }

    fn ids(self, table: &Table) -> Vec<u32> {
        let value = |id: u32| if self.column == "id" { id } else { table[&id].0 };
        table.keys().copied().filter(|id| (self.low..=self.low + 1).contains(&value(*id))).collect()
    }
}

impl Action {
    fn random(random: &mut Rng) -> Self {
        let column = ["id", "id", "k", "k", "k", "k + 0"][random.usize(..6)];
        let rows = Predicate { column, low: random.u32(..VALUES) };
        let k = random.u32(..VALUES);
        match random.u8(..10) {
            0..3 => Self::Read(rows),
            3..5 => Self::Count(rows),
            5..8 => Self::Insert { id: random.u32(..VALUES), k },
            8 => Self::Move { rows, k },
            _ => Self::Delete(rows),
        }
    }

    fn sql(self, writer: u64) -> String {
        let write = match self {
            Self::Read(rows) => return format!("SELECT * FROM items {} ORDER BY id", rows.sql()),
            Self::Count(rows) => return format!("SELECT COUNT(*) FROM items {}", rows.sql()),
            Self::Insert { id, k } => {
                format!("INSERT IGNORE INTO items VALUES ({id}, {k}, {writer})")
            }
            Self::Move { rows, k } => {
                format!("UPDATE items SET k = {k}, writer = {writer} {}", rows.sql())
            }
            Self::Delete(rows) => format!("DELETE FROM items {}", rows.sql()),
        };
        format!("{write}; SELECT ROW_COUNT()")
    }

    /// Gives the outcome that it has on this table.
    fn apply(self, table: &mut Table, writer: u64) -> String {
        let count = match self {
            Self::Read(rows) => return text(table, rows.ids(table)),
            Self::Count(rows) => rows.ids(table).len(),
            Self::Insert { id, .. } if table.contains_key(&id) => 0,
            Self::Insert { id, k } => {
                table.insert(id, (k, writer));
                1
            }
            Self::Move { rows, k } => {
                let ids = rows.ids(table).into_iter();
                ids.filter(|id| table.insert(*id, (k, writer)) != Some((k, writer))).count()
            }
            Self::Delete(rows) => rows.ids(table).iter().filter_map(|id| table.remove(id)).count(),
        };
        count.to_string()
    }
}

fn text(table: &Table, ids: impl IntoIterator<Item = u32>) -> String {
    let row = |id| format!("{id} {} {}", table[&id].0, table[&id].1);
    Vec::from_iter(ids.into_iter().map(row)).join("; ")
}

/// `None` if it was not committed.
fn transact(run: &mut Connection, random: &mut Rng, clock: &AtomicU64) -> Option<Transaction> {
    let began = clock.fetch_add(1, SeqCst);
    let mut outcomes = Vec::new();
    assert_eq!(run("BEGIN"), "");
    for _ in 0..random.u8(2..=4) {
        let action = Action::random(random);
        let outcome = run(&action.sql(began));
        if outcome == DEADLOCK {
            return None;
        }
        assert!(!outcome.starts_with("error"), "{action:?} gave {outcome}");
        outcomes.push((action, outcome));
    }
    let commits = random.u8(..8) > 0;
    assert_eq!(run(if commits { "COMMIT" } else { "ROLLBACK" }), "");
    commits.then(|| Transaction { began, ended: clock.fetch_add(1, SeqCst), outcomes })
}

/// `connect` is given the client's number. The error says where the longest order got stuck.
pub(crate) fn check_serial_order(
    seed: u64,
    level: &str,
    connect: &dyn Fn(u64) -> Connection,
) -> Result<(), String> {
    let mut owner = connect(0);
    let columns = "(id INT PRIMARY KEY, k INT, writer INT, KEY (k))";
    assert_eq!(owner(&format!("DROP TABLE IF EXISTS items; CREATE TABLE items {columns}")), "");
    let clock = &AtomicU64::new(1);
    let history: Vec<Vec<Transaction>> = thread::scope(|scope| {
        let start = |client| {
            let mut run = connect(client);
            let mut random = Rng::with_seed(seed + client);
            assert_eq!(run(&format!("SET SESSION TRANSACTION ISOLATION LEVEL {level}")), "");
            let committed =
                (0..TRANSACTIONS_EACH).filter_map(move |_| transact(&mut run, &mut random, clock));
            scope.spawn(|| committed.collect())
        };
        let clients = Vec::from_iter((0..CLIENTS as u64).map(start));
        clients.into_iter().map(|client| client.join().unwrap()).collect()
    });
    let commits = history.iter().flatten().count();
    assert!(commits >= TRANSACTIONS_EACH, "too few commits to show anything");
    search(&history, &owner("SELECT * FROM items ORDER BY id"))
}

/// `history` has each client's transactions, in order.
fn search(history: &[Vec<Transaction>], final_rows: &str) -> Result<(), String> {
    // How many of each client's transactions have run, and the table after them.
    let mut points = HashSet::from([(vec![0; history.len()], Table::new())]);
    let next_of = |done: &[usize]| {
        let next = history.iter().zip(done).map(|(own, done)| own.get(*done));
        Vec::from_iter(next.enumerate().filter_map(|(client, next)| Some((client, next?))))
    };
    for _ in history.iter().flatten() {
        let mut further = HashSet::new();
        for (done, table) in &points {
            let next = next_of(done);
            for (client, it) in &next {
                let mut table = table.clone();
                let mut outcomes = it.outcomes.iter();
                if next.iter().all(|(_, other)| other.ended > it.began)
                    && outcomes.all(|(action, seen)| action.apply(&mut table, it.began) == *seen)
                {
                    let mut done = done.clone();
                    done[*client] += 1;
                    further.insert((done, table));
                }
            }
        }
        if further.is_empty() {
            let (done, table) = points.iter().next().unwrap();
            return Err(format!("none of {:?} can run on {table:?}", next_of(done)));
        }
        points = further;
    }
    match points.iter().any(|(_, table)| text(table, table.keys().copied()) == final_rows) {
        true => Ok(()),
        false => Err(format!("no order ends with {final_rows}")),
    }
}

fn check_on(server: &Server, seed: u64, level: &str) -> Result<(), String> {
    check_serial_order(seed, level, &|_| {
        let mut client = server.connect();
        Box::new(move |sql| outcome(&mut client, sql))
    })
}

#[test]
fn serializable_histories_have_a_serial_order() {
    let server = Server::start();
    let seed = seed();
    let rounds = std::env::var("RECKON_HISTORY_ROUNDS").map_or(4, |rounds| rounds.parse().unwrap());
    for round in 0..rounds {
        assert_eq!(check_on(&server, seed + round * CLIENTS as u64, "SERIALIZABLE"), Ok(()));
    }
}

#[test]
fn some_histories_at_repeatable_read_have_none() {
    let server = Server::start();
    let seed = seed();
    // It needs a race, which is likely in one run and all but certain in ten.
    assert!((0..10).any(|round| check_on(&server, seed + round, "REPEATABLE READ").is_err()));
}

#[test]
fn the_search_tells_a_phantom_from_a_reordering() {
    let rows = Predicate { column: "k", low: 5 };
    let booking = |began, ended, id, count: &str| {
        let insert = (Action::Insert { id, k: 5 }, "1".into());
        vec![Transaction {
            began,
            ended,
            outcomes: vec![(Action::Count(rows), count.into()), insert],
        }]
    };
    let check = |first, second| search(&[first, second], "1 5 1; 2 5 3").is_ok();
    assert!(check(booking(1, 4, 1, "0"), booking(3, 5, 2, "1")));
    assert!(check(booking(1, 4, 1, "1"), booking(3, 5, 2, "0")));
    assert!(!check(booking(1, 4, 1, "0"), booking(3, 5, 2, "0")), "neither saw the other");
    assert!(!check(booking(1, 2, 1, "1"), booking(3, 5, 2, "0")), "the first saw the future");
}

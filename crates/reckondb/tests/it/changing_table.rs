//! A table that seeded writers change, each keeping a model of its own rows, while DDL alters it.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread;

use fastrand::Rng;
use reckon_catalog::keys::Space;
use reckon_catalog::{Catalog, for_each_page};
use reckon_store::{KeyRange, StoppedStore};

use crate::fixtures::outcome;
use crate::harness::{Client, Server, eventually};
use crate::transactions::seed;

/// Each writer has the ids and the values of `u` from its number times this.
const RANGE: u32 = 1_000_000;
const WRITERS: u32 = 3;
const PARENTS: u32 = 10;
/// Bounds each writer's loop.
const MOST_TRANSACTIONS: u32 = 1_000_000;

/// Every kind of work, in an order in which each finds what it needs.
pub(crate) const CHANGES: [&str; 12] = [
    "ADD KEY by_a (a), ALGORITHM = INPLACE, LOCK = NONE",
    "ADD UNIQUE by_u (u), ADD KEY by_s (s(3), a DESC)",
    "ADD CHECK (a < 100), LOCK = NONE",
    "ADD FOREIGN KEY (p) REFERENCES parent (id), LOCK = NONE",
    "MODIFY a DECIMAL(9, 0), LOCK = NONE",
    "MODIFY s VARCHAR(20) NOT NULL, DROP KEY by_s",
    "MODIFY id BIGINT UNSIGNED",
    "ADD n INT AUTO_INCREMENT, DROP PRIMARY KEY, ADD PRIMARY KEY (n), ADD UNIQUE by_id (id)",
    "DROP n, ORDER BY u",
    "ADD twice INT AS (a * 2), ADD KEY (twice)",
    "ADD PRIMARY KEY (id), DROP KEY by_id",
    "ADD KEY by_s (s), LOCK = SHARED",
];

#[derive(Clone, Copy)]
struct Row {
    a: u32,
    u: u32,
    p: u32,
}

struct Writer {
    client: Client,
    random: Rng,
    rows: BTreeMap<u32, Row>,
    first_id: u32,
    /// Serves as a new id, and as a new value of `u`.
    last_number: u32,
}

impl Row {
    fn values(self, id: u32) -> String {
        let Self { a, u, p } = self;
        format!("({id}, {a}, {u}, 's{u}', {p})")
    }
}

impl Writer {
    fn new(mut client: Client, number: u32, rows: u32, random: Rng) -> Self {
        // Rows of different writers never meet, and with this their locks do not either.
        client.run("SET transaction_isolation = 'READ-COMMITTED'");
        let first_id = number * RANGE + 1;
        let mut writer =
            Self { client, random, rows: BTreeMap::new(), first_id, last_number: first_id };
        let inserts = writer.insert(rows);
        writer.client.run(&inserts);
        writer
    }

    fn insert(&mut self, count: u32) -> String {
        let mut values = Vec::new();
        for _ in 0..count {
            self.last_number += 1;
            let a = self.random.u32(..100);
            let row = Row { a, u: self.last_number, p: self.random.u32(..PARENTS) };
            self.rows.insert(self.last_number, row);
            values.push(row.values(self.last_number));
        }
        format!("INSERT INTO t (id, a, u, s, p) VALUES {}", values.join(", "))
    }

    /// Takes one out of the model.
    fn take_row(&mut self) -> (u32, Row) {
        let from = self.random.u32(self.first_id..self.last_number);
        let id = *self.rows.range(from..).chain(&self.rows).next().unwrap().0;
        (id, self.rows.remove(&id).unwrap())
    }

    /// Makes a change in the model, and returns the statements that make it in the table.
    fn change(&mut self) -> String {
        let (id, mut row) = self.take_row();
        let set = |id: u32, what: &str| format!("UPDATE t SET {what} WHERE id = {id}");
        let set_u = |id: u32, u: u32| set(id, &format!("u = {u}, s = 's{u}'"));
        self.last_number += 1;
        let fresh = self.last_number;
        let sql = match self.random.u32(..8) {
            0 => return format!("DELETE FROM t WHERE id = {id}"),
            1 => self.insert(2),
            2 => {
                self.rows.insert(fresh, row);
                return set(id, &format!("id = {fresh}"));
            }
            3 => {
                let (other_id, mut other) = self.take_row();
                (row.u, other.u) = (other.u, row.u);
                self.rows.insert(other_id, other);
                [set_u(id, fresh), set_u(other_id, other.u), set_u(id, row.u)].join("; ")
            }
            4 => {
                row.p = self.random.u32(..PARENTS);
                format!("REPLACE INTO t (id, a, u, s, p) VALUES {}", row.values(id))
            }
            5 => format!("SAVEPOINT s; DELETE FROM t WHERE id = {id}; ROLLBACK TO s"),
            _ => {
                row.a = self.random.u32(..100);
                set(id, &format!("a = {}", row.a))
            }
        };
        self.rows.insert(id, row);
        sql
    }

    /// Returns whether it has committed.
    fn transact(&mut self) -> bool {
        let commits = self.random.u32(..4) > 0;
        let before = (!commits).then(|| self.rows.clone());
        let changes = Vec::from_iter((0..self.random.u32(1..4)).map(|_| self.change())).join("; ");
        let end = if commits { "COMMIT" } else { "ROLLBACK" };
        self.client.run(&format!("BEGIN; {changes}; {end}"));
        before.map(|before| self.rows = before).is_none()
    }
}

/// Makes each of `changes` on the first server, under writers on all. No statement may fail.
pub(crate) fn alter_under_load(servers: &[Server], rows: u32, changes: &[&str]) {
    let mut random = Rng::with_seed(seed());
    let mut admin = servers[0].connect();
    let parents = Vec::from_iter((0..PARENTS).map(|id| format!("({id})"))).join(", ");
    admin.run(&format!(
        "CREATE TABLE parent (id INT PRIMARY KEY); INSERT INTO parent VALUES {parents};
         CREATE TABLE t (id INT PRIMARY KEY, a INT, u INT, s VARCHAR(20), p INT)"
    ));
    let clients = servers.iter().rev().cycle().map(Server::connect);
    let mut writers = Vec::from_iter(
        (0..WRITERS)
            .zip(clients)
            .map(|(number, client)| Writer::new(client, number, rows / WRITERS, random.fork())),
    );
    for change in changes {
        let is_over = AtomicBool::new(false);
        let commits = AtomicU64::new(0);
        let outcome = thread::scope(|threads| {
            for writer in &mut writers {
                threads.spawn(|| {
                    for _ in (0..MOST_TRANSACTIONS).take_while(|_| !is_over.load(Relaxed)) {
                        commits.fetch_add(writer.transact().into(), Relaxed);
                    }
                });
            }
            let outcome = outcome(&mut admin, &format!("ALTER TABLE t {change}"));
            let during = commits.load(Relaxed);
            println!("{change}: {during} commits meanwhile");
            eventually("the writers go on", || commits.load(Relaxed) > during + 3);
            is_over.store(true, Relaxed);
            outcome
        });
        assert_eq!(outcome, "", "{change}");
        assert_eq!(admin.text("CHECK TABLE t"), "test.t check status OK", "{change}");
        let model = writers.iter().flat_map(|writer| &writer.rows);
        let model = model.map(|(id, Row { a, u, p })| format!("{id} {a} {u} s{u} {p}"));
        let stored = admin.rows("SELECT id, a, u, s, p FROM t ORDER BY id");
        assert!(stored.iter().map(|row| row.join(" ")).eq(model), "{change}");
    }
}

/// Waits until a backup shows no change log, no garbage, and no key beside those of tables and indexes.
#[track_caller]
pub(crate) fn assert_nothing_is_left(client: &mut Client) {
    eventually("nothing is left behind", || {
        let reply = client.rows(&format!("BACKUP DATABASE * TO 'b{}'", fastrand::u64(..)));
        let backup = StoppedStore::open(reply[0][0].as_ref()).unwrap();
        let count = |range: KeyRange| {
            let mut keys = 0;
            let add = |page: &reckon_store::Entries| {
                keys += page.len();
                Ok(())
            };
            for_each_page(backup.snapshot(), &range, add).unwrap();
            keys
        };
        let schema = Catalog::stored_schema(backup.snapshot()).unwrap();
        let ranges = schema.tables().flat_map(|table| table.keys().map(|key| table.range_of(key)));
        schema.tables().all(|table| table.change_log.is_none())
            && count(KeyRange::prefix(&Space::Garbage.key(&[]))) == 0
            && count(KeyRange::prefix(b"t")) == ranges.map(count).sum::<usize>()
    });
}

//! A bank under load, and the audit that it must pass after a crash or in a backup.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread;

use fastrand::Rng;

use crate::fixtures::outcome;
use crate::harness::{Client, Server, eventually};

const ACCOUNTS: usize = 40;
const TELLERS: usize = 3;
const DEADLOCK: &str = "error 1213";
const GONE: &str = "disconnected";

/// What the clients know.
#[derive(Default)]
pub(crate) struct Bank {
    last_id: AtomicU64,
    acknowledged: Mutex<BTreeSet<u64>>,
    /// The server went away between their COMMIT and its answer.
    in_doubt: Mutex<BTreeSet<u64>>,
    /// How many statements the administrator has had acknowledged.
    pub(crate) chores: AtomicU64,
    is_closing: AtomicBool,
}

impl Bank {
    pub(crate) fn open(client: &mut Client) -> Self {
        let accounts: Vec<_> = (0..ACCOUNTS).map(|id| format!("({id}, 'n{id}', 0)")).collect();
        client.run(&format!(
            "CREATE TABLE account (id INT PRIMARY KEY, name VARCHAR(9) UNIQUE, balance INT, KEY (balance));
             CREATE TABLE transfer (id INT PRIMARY KEY, payer INT, payee INT, amount INT, KEY (payer));
             CREATE TABLE bulk (id INT PRIMARY KEY, payload LONGBLOB);
             INSERT INTO account VALUES {}",
            accounts.join(",")
        ));
        Self::default()
    }

    pub(crate) fn acknowledged(&self) -> BTreeSet<u64> {
        self.acknowledged.lock().unwrap().clone()
    }

    /// Keeps tellers, a reader and an administrator busy until `meanwhile` returns.
    pub(crate) fn under_load(
        &self,
        server: &mut Server,
        random: &mut Rng,
        meanwhile: impl FnOnce(&mut Server),
    ) {
        type Step = fn(&Bank, &mut Client, &mut Rng) -> String;
        let others: [Step; 2] = [Self::read_snapshot, Self::administer];
        self.is_closing.store(false, Relaxed);
        thread::scope(|scope| {
            for step in [Self::transfer as Step; TELLERS].into_iter().chain(others) {
                let (mut client, mut random) = (server.connect(), random.fork());
                scope.spawn(move || {
                    while !self.is_closing.load(Relaxed) {
                        match &*step(self, &mut client, &mut random) {
                            "" | DEADLOCK => {}
                            ended => return assert_eq!(ended, GONE),
                        }
                    }
                });
            }
            // A failed assertion must end the load too.
            let outcome =
                std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| meanwhile(server)));
            self.is_closing.store(true, Relaxed);
            outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        });
    }

    pub(crate) fn wait_for_transfers(&self, count: usize) {
        let done = || self.acknowledged.lock().unwrap().len();
        let goal = done() + count;
        eventually("transfers go on", || done() >= goal);
    }

    pub(crate) fn transfer(&self, client: &mut Client, random: &mut Rng) -> String {
        let id = self.last_id.fetch_add(1, Relaxed);
        let (payer, payee, amount) =
            (random.usize(..ACCOUNTS), random.usize(..ACCOUNTS), random.u8(1..));
        let prepared = outcome(
            client,
            &format!(
                "BEGIN; UPDATE account SET balance = balance - {amount} WHERE id = {payer};
                 INSERT INTO transfer (id, payer, payee, amount) VALUES ({id}, {payer}, {payee}, {amount});
                 UPDATE account SET balance = balance + {amount} WHERE name = 'n{payee}'"
            ),
        );
        if !prepared.is_empty() {
            return prepared;
        }
        let ended = outcome(client, "COMMIT");
        let known = if ended.is_empty() { &self.acknowledged } else { &self.in_doubt };
        if ended != DEADLOCK {
            known.lock().unwrap().insert(id);
        }
        ended
    }

    /// The parts of the total come from separate statements, and from the index as well.
    pub(crate) fn read_snapshot(&self, client: &mut Client, random: &mut Rng) -> String {
        let middle = random.usize(1..ACCOUNTS);
        let sums = outcome(
            client,
            &format!(
                "BEGIN; SELECT SUM(balance) FROM account WHERE id < {middle};
                 SELECT SUM(balance) FROM account FORCE INDEX (balance) WHERE id >= {middle}; COMMIT"
            ),
        );
        match sums.split("; ").map(str::parse::<i64>).sum() {
            Ok(0) => String::new(),
            Ok(total) => panic!("a torn snapshot has a total of {total}"),
            // The table was rebuilt after the snapshot was taken.
            Err(_) if sums == "error 1412" => outcome(client, "ROLLBACK"),
            Err(_) => sums,
        }
    }

    fn administer(&self, client: &mut Client, random: &mut Rng) -> String {
        let table = ["account", "transfer"][random.usize(..2)];
        let sql = match random.u8(..12) {
            0 => "CREATE INDEX extra ON transfer (amount, payee)".into(),
            1 => "CREATE UNIQUE INDEX extra ON account (name, balance)".into(),
            2 => format!("DROP INDEX extra ON {table}"),
            3 => format!("ALTER TABLE {table} ADD COLUMN note INT DEFAULT 7"),
            4 => format!("ALTER TABLE {table} DROP COLUMN note"),
            5 => format!("ALTER TABLE transfer MODIFY amount {}", ["INT", "DECIMAL(9)"][random.usize(..2)]),
            6 => format!("SPLIT TABLE {table} BY ({})", random.u64(..=self.last_id.load(Relaxed))),
            7 => format!("SPLIT TABLE account INDEX balance BY ({})", random.i32(-999..999)),
            8 | 9 => format!("ANALYZE TABLE {table}"),
            // From a commit that fills part of the journal to one that bypasses it.
            10 => format!(
                "TRUNCATE bulk; INSERT INTO bulk VALUES (1, REPEAT('x', {}))",
                [100_000, 3_000_000, 17_000_000][random.usize(..3)]
            ),
            _ => "CREATE TABLE copy LIKE bulk; RENAME TABLE bulk TO old, copy TO bulk; DROP TABLE old".into(),
        };
        let mut ended = outcome(client, &sql);
        if ended == "error 1050" {
            // A crash came between those three statements.
            ended = outcome(client, "DROP TABLE IF EXISTS copy, old");
        }
        match &*ended {
            // What was to be added is there already, or what was to be dropped is not.
            "error 1060" | "error 1061" | "error 1091" => String::new(),
            _ if ended == GONE || ended.starts_with("error") => ended,
            _ => {
                self.chores.fetch_add(1, Relaxed);
                String::new()
            }
        }
    }

    /// The server must have every transfer in `required`, none that was never committed, and
    /// balances that match those it has. Returns them.
    pub(crate) fn audit(&self, client: &mut Client, required: &BTreeSet<u64>) -> BTreeSet<u64> {
        let (mut found, mut balances) = (BTreeSet::new(), [0; ACCOUNTS]);
        for row in client.rows("SELECT id, payer, payee, amount FROM transfer") {
            let [id, payer, payee, amount] = [0, 1, 2, 3].map(|at| row[at].parse::<i64>().unwrap());
            found.insert(id as u64);
            balances[payer as usize] -= amount;
            balances[payee as usize] += amount;
        }
        assert_eq!(required.difference(&found).next(), None, "a transfer is lost");
        let possible = &self.acknowledged() | &self.in_doubt.lock().unwrap();
        assert_eq!(found.difference(&possible).next(), None, "a transfer was never committed");
        let expected = balances.map(|balance| balance.to_string()).join("; ");
        assert_eq!(
            client.text("SELECT balance FROM account ORDER BY id"),
            expected,
            "half applied"
        );
        found
    }

    /// After a restart, nothing is in doubt any more.
    pub(crate) fn settle(&self, found: BTreeSet<u64>) {
        *self.acknowledged.lock().unwrap() = found;
        self.in_doubt.lock().unwrap().clear();
    }
}

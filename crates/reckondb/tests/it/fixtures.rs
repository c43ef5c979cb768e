//! Tables and situations that several topics need.

use std::thread::{self, JoinHandle};

use crate::harness::{Client, Server, eventually};

/// Over four regions of [`Client::create_numbers`], it runs for minutes in one pool job. It needs
/// the cheap rows, since a scan's first pages stay on the connection's thread.
pub(crate) const ENDLESS: &str = "SELECT /*+ SET_VAR(tidb_max_chunk_size = 1) */ \
    MAX(IF(id < 3000, NULL, SHA2(REPEAT(b, 4000000), 512))) FROM t";

impl Client {
    pub(crate) fn id(&self) -> u32 {
        self.0.connection_id()
    }

    /// `t (id, a, b)` with an index on `a`, and 1000 rows in each region. Ids count from 0, and
    /// neighbours in the index lie in different regions.
    pub(crate) fn create_numbers(&mut self, regions: u64) {
        self.run("SET GLOBAL tidb_enable_auto_analyze = OFF");
        self.run("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT, KEY idx (a))");
        let rows: Vec<_> = (0..1000).map(|id| format!("({id}, {id}, 0)")).collect();
        self.run(&format!("INSERT INTO t VALUES {}", rows.join(",")));
        for start in (1..regions).map(|region| region * 1000) {
            self.run(&format!("INSERT INTO t SELECT id + {start}, a, b FROM t WHERE id < 1000"));
            self.run(&format!("SPLIT TABLE t BY ({start})"));
        }
    }

    /// One figure from the ledger of a statement.
    #[track_caller]
    pub(crate) fn figure(&mut self, sql: &str, key: &str) -> f64 {
        self.run(sql);
        self.last_query_info()[key].as_f64().unwrap()
    }

    #[track_caller]
    pub(crate) fn digest(&mut self, sql: &str) -> String {
        self.text(&format!("SELECT STATEMENT_DIGEST('{sql}')"))
    }

    /// A column of another connection's row in the process list. Empty if it has none.
    #[track_caller]
    pub(crate) fn process(&mut self, id: u32, column: &str) -> String {
        self.text(&format!("SELECT {column} FROM information_schema.processlist WHERE id = {id}"))
    }
}

/// A statement that runs while the test goes on.
pub(crate) struct Underway {
    pub(crate) id: u32,
    thread: JoinHandle<(Client, String)>,
}

impl Server {
    /// Returns once the statement shows in the process list. It must not end by itself before that.
    #[track_caller]
    pub(crate) fn begin(&self, mut client: Client, sql: &str) -> Underway {
        let (id, text) = (client.id(), sql.to_owned());
        let thread = thread::spawn(move || {
            let outcome = outcome(&mut client, &text);
            (client, outcome)
        });
        let mut watcher = self.connect();
        eventually(sql, || thread.is_finished() || watcher.process(id, "info") == sql);
        assert!(!thread.is_finished(), "{sql} ended at once with {:?}", thread.join().unwrap().1);
        Underway { id, thread }
    }
}

impl Underway {
    pub(crate) fn is_finished(&self) -> bool {
        self.thread.is_finished()
    }

    /// Waits for its [`outcome`].
    #[track_caller]
    pub(crate) fn end(self) -> (Client, String) {
        eventually("the statement ends", || self.thread.is_finished());
        self.thread.join().unwrap()
    }
}

/// The rows as `a b; c d`, or `error 1064`, or `disconnected`.
pub(crate) fn outcome(client: &mut Client, sql: &str) -> String {
    match client.try_rows(sql) {
        Ok(rows) => rows.iter().map(|row| row.join(" ")).collect::<Vec<_>>().join("; "),
        Err(mysql::Error::MySqlError(error)) => format!("error {}", error.code),
        Err(_) => "disconnected".into(),
    }
}

/// Runs `work` on several connections at once, and gives each its number.
pub(crate) fn in_parallel<T: Send>(
    server: &Server,
    connections: u64,
    work: impl Fn(u64, &mut Client) -> T + Sync,
) -> Vec<T> {
    let (clients, work): (Vec<_>, _) =
        ((0..connections).map(|_| server.connect()).collect(), &work);
    thread::scope(|scope| {
        let start = |(number, mut client)| scope.spawn(move || work(number, &mut client));
        let threads: Vec<_> = (0..).zip(clients).map(start).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[track_caller]
pub(crate) fn assert_near(what: &str, found: f64, expected: f64, share: f64) {
    println!("{what}: {found} against {expected}");
    assert!((found - expected).abs() <= expected * share, "{what}: {found}, not {expected}");
}

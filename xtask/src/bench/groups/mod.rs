//! Whether resource groups keep to their limits, and whether that protects the others.

pub(crate) mod limits;
pub(crate) mod neighbour;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use mysql::prelude::Queryable;

use crate::client::{Client, server_error};
use crate::server::Server;

const INTERRUPTED: u16 = 1317;
const ROWS_PER_LOAD: u64 = 1 << 16;

/// Connections that repeat one piece of work in a group.
struct Load<'a> {
    group: &'static str,
    connections: usize,
    work: &'a (dyn Fn(&mut Client) -> Result<()> + Sync),
}

impl Load<'_> {
    /// Runs while `meanwhile` does. Also returns the seconds that each repeat took.
    fn during<T>(
        &self,
        server: &Server,
        meanwhile: impl FnOnce() -> Result<T>,
    ) -> Result<(T, Vec<f64>)> {
        let mut admin = server.connect()?;
        let stop = AtomicBool::new(false);
        let clients: Vec<Client> =
            (0..self.connections).map(|_| join(server, self.group)).collect::<Result<_>>()?;
        thread::scope(|scope| {
            let start = |client: Client| {
                (client.0.connection_id(), scope.spawn(|| self.repeat(client, &stop)))
            };
            let threads: Vec<_> = clients.into_iter().map(start).collect();
            let outcome = meanwhile();
            stop.store(true, Relaxed);
            let mut seconds = Vec::new();
            for (id, thread) in threads {
                while !thread.is_finished() {
                    // It fails if the connection has just ended.
                    let _ = admin.run(&format!("KILL QUERY {id}"));
                    thread::sleep(Duration::from_millis(2));
                }
                seconds.extend(thread.join().map_err(|_| anyhow!("a client panicked"))??);
            }
            Ok((outcome?, seconds))
        })
    }

    fn repeat(&self, mut client: Client, stop: &AtomicBool) -> Result<Vec<f64>> {
        let mut seconds = Vec::new();
        while !stop.load(Relaxed) {
            let started = Instant::now();
            match (self.work)(&mut client).map_err(server_error) {
                Ok(()) => seconds.push(started.elapsed().as_secs_f64()),
                Err(Ok(error)) => ensure!(error.code == INTERRUPTED, error),
                Err(Err(error)) => return Err(error),
            }
        }
        Ok(seconds)
    }
}

fn join(server: &Server, group: &str) -> Result<Client> {
    let mut client = server.connect()?;
    client.run(&format!("SET RESOURCE GROUP `{group}`"))?;
    Ok(client)
}

/// Creates `n`, of 256 numbers, and `t`, of at least `rows` rows.
fn create_tables(client: &mut Client, rows: u64, pad_bytes: u64) -> Result<()> {
    let numbers: Vec<String> = (0..256).map(|n| format!("({n})")).collect();
    client.run(&format!(
        "SET GLOBAL tidb_enable_auto_analyze = OFF;
         CREATE TABLE n (n INT PRIMARY KEY); INSERT INTO n VALUES {};
         CREATE TABLE t (id INT PRIMARY KEY, k INT, pad VARBINARY({pad_bytes}))",
        numbers.join(",")
    ))?;
    (0..rows).step_by(ROWS_PER_LOAD as usize).try_for_each(|first| {
        client.run(&format!(
            "INSERT INTO t SELECT {first} + a.n * 256 + b.n, b.n, REPEAT('x', {pad_bytes}) FROM n a, n b"
        ))
    })
}

fn point_select(client: &mut Client) -> Result<()> {
    let id = fastrand::u64(..ROWS_PER_LOAD);
    let row: Option<Vec<u8>> = client.0.exec_first("SELECT pad FROM t WHERE id = ?", (id,))?;
    ensure!(row.is_some(), "a row is missing");
    Ok(())
}

/// A column of `RESOURCE_GROUP_USAGE`.
fn usage(client: &mut Client, group: &str, column: &str) -> Result<f64> {
    let table = "information_schema.resource_group_usage";
    Ok(client.text(&format!("SELECT {column} FROM {table} WHERE name = '{group}'"))?.parse()?)
}

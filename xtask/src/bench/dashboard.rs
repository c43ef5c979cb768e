//! How fast the dashboard's routes answer with a day of history.
//!
//! The server records one full minute. It is then stopped, and that minute is copied over a day.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::time::{Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use reckon_store::{EmbeddedOptions, EmbeddedStore, KeyRange, Store, WriteBatch, for_each_page};

use super::{print_header, print_row, quantile};
use crate::server::Server;

/// More than a minute keeps.
const DIGESTS: usize = 300;
const DAY_MINUTES: u64 = 24 * 60;
/// The keys of the history's minutes, from `docs/formats.md`.
const MINUTES: &[u8] = b"mhm";
const ROUNDS: usize = 9;

pub(crate) fn run() -> Result<()> {
    let status_port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    let mut server = Server::start_with(&[&format!("--status-port={status_port}")])?;
    let mut client = server.connect()?;
    let query = |n| format!("SELECT 1 AS a_rather_long_name_{n} FROM DUAL WHERE 1 IN (1, 2)");
    (0..DIGESTS).try_for_each(|n| client.run(&query(n)))?;
    drop(client);
    server.restart_after(fill_a_day)?;

    let digest = "SELECT SQL_DIGEST FROM information_schema.TOP_SQL_HISTORY \
                  WHERE KIND = 'statement' LIMIT 1";
    let digest = server.connect()?.text(digest)?;
    print_header(&["A day of", "Answer, median", "Slowest"]);
    for (name, route) in [
        ("statements", "top-sql?by=statement"),
        ("plans", "top-sql?by=plan"),
        ("users", "top-sql?by=user"),
        ("one statement", &format!("statement?sql_digest={digest}")),
    ] {
        let times = (0..ROUNDS).map(|_| milliseconds_of(status_port, route));
        let times = times.collect::<Result<Vec<_>>>()?;
        let [median, slowest] = [0.5, 1.0].map(|at| format!("{:.0} ms", quantile(&times, at)));
        print_row(&[name.into(), median, slowest]);
    }
    Ok(())
}

fn fill_a_day(folder: &Path) -> Result<()> {
    let store = EmbeddedStore::open(folder, EmbeddedOptions::default())?;
    let mut minutes = Vec::new();
    for_each_page(&*store.snapshot()?, &KeyRange::prefix(MINUTES), |page| {
        minutes.extend(page.iter().map(|(_, minute)| minute.to_vec()));
        Ok(())
    })?;
    let fullest = minutes.iter().max_by_key(|it| it.len()).context("no minute was stored")?;
    let now = SystemTime::UNIX_EPOCH.elapsed()?.as_secs() / 60;
    let mut batch = WriteBatch::new();
    for minute in now - DAY_MINUTES..now {
        batch.put(&[MINUTES, &(minute * 60).to_be_bytes()].concat(), fullest);
    }
    store.commit(batch).map_err(|error| anyhow::anyhow!("{error:?}"))?;
    Ok(())
}

fn milliseconds_of(port: u16, route: &str) -> Result<f64> {
    let started = Instant::now();
    let mut answer = String::new();
    let mut stream = TcpStream::connect(("127.0.0.1", port))?;
    write!(stream, "GET /api/{route}&last=86400 HTTP/1.0\r\nHost: 127.0.0.1:{port}\r\n\r\n")?;
    stream.read_to_string(&mut answer)?;
    ensure!(answer.contains(r#""kind":"statement""#), "no statement is in:\n{answer}");
    Ok(started.elapsed().as_secs_f64() * 1e3)
}

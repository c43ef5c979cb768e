//! More hogs than the server has room for, beside a bystander that must not notice.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, ScopedJoinHandle};
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::Bench;
use super::hogs::Hog::{self, *};
use crate::bench::{mib, print_header, print_row};
use crate::client::{Client, server_error};

const MOST_PERCENT_OF_LIMIT: u64 = 105;
const MEMORY_ERRORS: [u16; 3] = [8004, 8175, 8176];
/// It takes a few MiB, so it has to wait for room like any large statement.
const BYSTANDER: &str = "SELECT LENGTH(CONCAT(@mine, @mine)), COUNT(*) FROM n";
const MOST_BYSTANDER_STATEMENTS: usize = 20_000;

struct Crowd {
    name: &'static str,
    limit_mib: u64,
    /// So many of each.
    copies: usize,
    hogs: &'static [Hog],
}

const CROWDS: [Crowd; 6] = [
    Crowd { name: "20 sorts", limit_mib: 512, copies: 20, hogs: &[Sort] },
    Crowd { name: "20 sorts that spill", limit_mib: 512, copies: 20, hogs: &[SpillingSort] },
    Crowd { name: "16 JSON_ARRAYAGG", limit_mib: 1024, copies: 16, hogs: &[Aggregate] },
    Crowd { name: "8 large PREPAREs", limit_mib: 256, copies: 8, hogs: &[LargePrepare] },
    Crowd {
        name: "12 hoarding sessions",
        limit_mib: 256,
        copies: 4,
        hogs: &[Variables, PreparedStatements, Transaction],
    },
    Crowd {
        name: "21 of all kinds",
        limit_mib: 512,
        copies: 3,
        hogs: &[Sort, Aggregate, Window, LargePrepare, Variables, PreparedStatements, Transaction],
    },
];

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Finished,
    Refused,
    Closed,
}

impl Bench {
    pub(super) fn server_limit(&mut self) -> Result<()> {
        let mut admin = self.server.connect()?;
        print_header(&["Hogs", "Limit", "Refused", "Closed", "Peak", "Bystander's statements"]);
        for crowd in CROWDS {
            let limit_bytes = crowd.limit_mib << 20;
            admin.run(&format!("SET GLOBAL tidb_server_memory_limit = {limit_bytes}"))?;
            let (endings, answered) = self.rise(|| self.let_loose(&crowd))?.0?;
            let percent = self.server.peak_resident_bytes()? as f64 * 100.0 / limit_bytes as f64;
            let count = |wanted| endings.iter().filter(|ending| **ending == wanted).count();

            let name = crowd.name;
            self.expect(percent <= MOST_PERCENT_OF_LIMIT as f64, format!("{name}: the limit"));
            let is_pressed =
                crowd.hogs == [SpillingSort] || count(Ending::Finished) < endings.len();
            self.expect(is_pressed, format!("{name}: none reached a limit"));
            self.expect(answered.is_ok(), format!("{name}: the bystander got {answered:?}"));
            print_row(&[
                name.into(),
                mib(limit_bytes),
                count(Ending::Refused).to_string(),
                count(Ending::Closed).to_string(),
                format!("{percent:.1}%"),
                answered.map_or("failed".into(), |count| count.to_string()),
            ]);
        }
        admin.run("SET GLOBAL tidb_server_memory_limit = DEFAULT")
    }

    /// Returns how each hog ended, and how many statements the bystander ran. Hoarders keep their
    /// connections, and so their memory, until all have ended.
    fn let_loose(&self, crowd: &Crowd) -> Result<(Vec<Ending>, Result<usize>)> {
        let hogs = crowd.hogs.repeat(crowd.copies);
        let mut clients = hogs.iter().map(|_| self.server.connect()).collect::<Result<Vec<_>>>()?;
        let mut bystander = self.server.connect()?;
        bystander.run("SET @mine = REPEAT('b', 500000)")?;
        let is_over = AtomicBool::new(false);
        thread::scope(|threads| {
            let watching = threads.spawn(|| stand_by(&mut bystander, &is_over));
            let running: Vec<_> = (hogs.iter().zip(&mut clients))
                .map(|(hog, client)| threads.spawn(move || ending_of(*hog, client)))
                .collect();
            let endings: Vec<_> = running.into_iter().map(join).collect();
            is_over.store(true, Relaxed);
            Ok((endings.into_iter().collect::<Result<_>>()?, join(watching)))
        })
    }
}

fn ending_of(hog: Hog, client: &mut Client) -> Result<Ending> {
    match hog.run(client).map_err(server_error) {
        Ok(()) => Ok(Ending::Finished),
        Err(Ok(error)) if MEMORY_ERRORS.contains(&error.code) => Ok(Ending::Refused),
        Err(Ok(error)) => Err(error.into()),
        Err(Err(_)) if hog.hoards() => Ok(Ending::Closed),
        Err(Err(error)) => Err(error),
    }
}

fn stand_by(client: &mut Client, is_over: &AtomicBool) -> Result<usize> {
    let mut answered = 0;
    while !is_over.load(Relaxed) && answered < MOST_BYSTANDER_STATEMENTS {
        client.run(BYSTANDER)?;
        answered += 1;
        thread::sleep(Duration::from_millis(10));
    }
    Ok(answered)
}

fn join<T>(thread: ScopedJoinHandle<Result<T>>) -> Result<T> {
    thread.join().map_err(|_| anyhow!("a client panicked"))?
}

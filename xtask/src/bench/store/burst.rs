//! Large commits that come faster than they can be merged.

use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::{Bench, show, since};
use crate::bench::mib;
use crate::wide_rows;

const FIRST_MIB: u64 = 1126;
const WRITERS: u64 = 36;
const WRITER_MIB: u64 = 17;
/// Between the first commit's ids there is room for one of each writer.
const ID_STEP: u64 = WRITERS + 1;

impl Bench {
    pub(super) fn burst(&mut self) -> Result<()> {
        let (first_rows, writer_rows) = (self.rows(FIRST_MIB), self.rows(WRITER_MIB));
        let mut client = self.connect()?;
        wide_rows::create(&mut client, "t")?;
        let started = Instant::now();
        wide_rows::insert(&mut client, "t", first_rows, &format!("i * {ID_STEP}"))?;
        let bytes = client.ledger()?.get("written_bytes")?;
        show(&format!("One statement of {}", mib(bytes)), since(started));

        // Each writer's rows lie all over the table, so that no merge can leave any of it out.
        let stride = first_rows / writer_rows * ID_STEP;
        let mut writers = Vec::new();
        for number in 1..=WRITERS {
            let mut writer = self.connect()?;
            writer.run("BEGIN")?;
            wide_rows::insert(&mut writer, "t", writer_rows, &format!("i * {stride} + {number}"))?;
            writers.push(writer);
        }
        let started = Instant::now();
        let commits = thread::scope(|scope| {
            let commits = writers.iter_mut().map(|writer| scope.spawn(|| writer.run("COMMIT")));
            let commits = Vec::from_iter(commits);
            commits.into_iter().try_for_each(|commit| commit.join().expect("a writer panicked"))
        });
        commits.context("the burst did not end")?;
        let took = since(started);
        let bytes = writers[0].ledger()?.get("written_bytes")?;
        show(&format!("{WRITERS} commits of {} at once", mib(bytes)), took);

        let started = Instant::now();
        client.run("INSERT INTO t VALUES (-1, 0, '')")?;
        show("A small write after them", since(started));
        let rows: u64 = client.text("SELECT COUNT(*) FROM t")?.parse()?;
        ensure!(rows == first_rows + WRITERS * writer_rows + 1, "the table has {rows} rows");

        let started = Instant::now();
        self.server.stop()?;
        show("From SIGTERM to the exit", since(started));
        Ok(())
    }
}

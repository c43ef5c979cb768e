//! The many-regions table: its load, and three statements that read all of it.

use std::time::Instant;

use anyhow::{Result, ensure};

use super::{CONTENDERS, CommonOptions, Contender, Results, Unit};
use crate::bench::table::Size;
use crate::client::{Client, Fingerprint};

const LOOK_UP: &str = "SELECT COUNT(b) FROM t FORCE INDEX (idx) WHERE a >= 0";
const GROUP_BY: &str = "SELECT a, COUNT(*) FROM t GROUP BY a ORDER BY a";
/// Updates this far apart touch every block of the column cache.
const SCATTER: usize = 997;

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    common: CommonOptions,
    #[command(flatten)]
    size: Size,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let mut results = Results::default();
    let mut answers = Vec::new();
    for who in (0..options.common.rounds).flat_map(|_| CONTENDERS) {
        answers.push(measure(who, options, &mut results)?);
    }
    results.print();
    ensure!(answers.iter().all(|answer| *answer == answers[0]), "the answers differ");
    Ok(())
}

/// Returns the answers to the queries.
fn measure(who: Contender, options: &Options, results: &mut Results) -> Result<Vec<Fingerprint>> {
    let mut server = who.start(&options.common)?;
    let mut client = server.connect()?;
    let started = Instant::now();
    if who == Contender::ReckonDb {
        client.run("SET GLOBAL tidb_enable_auto_analyze = OFF")?;
        options.size.fill(&mut client)?;
        options.size.split(&mut client)?;
    } else {
        options.size.fill(&mut client)?;
    }
    results.add(who, "Load", Unit::Seconds, started.elapsed().as_secs_f64());
    server.wait_until_idle()?;

    let mut time = |client: &mut Client, name: String, sql: &str| {
        let started = Instant::now();
        let answer = client.fingerprint(sql);
        results.add(who, &name, Unit::Seconds, started.elapsed().as_secs_f64());
        answer
    };
    let work = [("Index look-up", LOOK_UP), ("GROUP BY", GROUP_BY), ("ANALYZE", analyze(who))];
    let mut answers = Vec::new();
    for (name, sql) in work {
        server.restart()?;
        client = server.connect()?;
        for run in ["after a restart", "again"] {
            let answer = time(&mut client, format!("{name}, {run}"), sql)?;
            answers.extend(sql.starts_with("SELECT").then_some(answer));
        }
    }
    // The servers leave different gaps between ids, so from here on their answers differ.
    for (first, (name, sql)) in (1..).zip(work) {
        let ids = (first..options.size.rows()).step_by(SCATTER).map(|id| id.to_string());
        let ids = ids.collect::<Vec<_>>().join(",");
        client.run(&format!("UPDATE t SET b = a, a = a % 1024 + 1 WHERE pk IN ({ids})"))?;
        time(&mut client, format!("{name}, after scattered updates"), sql)?;
    }
    Ok(answers)
}

/// Each makes histograms from a sample.
fn analyze(who: Contender) -> &'static str {
    match who {
        Contender::ReckonDb => "ANALYZE TABLE t",
        Contender::MySql => "ANALYZE TABLE t UPDATE HISTOGRAM ON a, b",
        Contender::MariaDb => {
            "SET analyze_sample_percentage = 0; ANALYZE TABLE t PERSISTENT FOR COLUMNS (a, b) INDEXES ()"
        }
    }
}

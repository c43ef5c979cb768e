//! Runs random schedules of transactions on ReckonDB and on MySQL, and compares who waits for whom.
//!
//! A [`Schedule`] runs a step at a time on each [`Side`]. The [`model`] follows both runs, and knows
//! what each statement has scanned. Where the servers first differ, a rule in [`kinds`] must find
//! the reason.

mod compare;
mod evaluate;
mod footprint;
mod innodb;
mod kinds;
mod model;
mod rows;
mod schedule;
mod side;
mod statement;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use self::compare::{Comparison, Pair, Verdict};
pub(super) use self::kinds::Kind;
pub(super) use self::schedule::Level;
use self::schedule::Schedule;
use self::side::{DEADLOCK, Side, State};
use super::Options;
use crate::peers::start_mysql_with;

/// Each has its own databases. They keep the processors busy while one waits for a sync.
const WORKERS: usize = 4;
const MYSQL_CACHE_MIB: u64 = 128;
const MYSQL_FLAGS: &[&str] = &[
    "--performance-schema=ON",
    "--performance-schema-instrument=%=OFF",
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-stats-persistent=OFF",
];

#[derive(Default)]
struct Tally {
    verdicts: BTreeMap<Verdict, usize>,
    statements: usize,
    compared: usize,
    waits: usize,
    deadlocks: usize,
}

/// The schedules have the seeds from `seed` on, so each can be run alone.
pub(super) fn run(options: &Options, seed: u64, port: u16) -> Result<()> {
    let mysql;
    let mysql_port = match options.mysql_port {
        Some(port) => port,
        None => {
            mysql = start_mysql_with(MYSQL_CACHE_MIB, MYSQL_FLAGS)?;
            mysql.port
        }
    };
    let started = Instant::now();
    let tally = Mutex::new(Tally::default());
    let next = AtomicU64::new(seed);
    let seeds = seed..seed + options.cases as u64;
    let work = || -> Result<()> {
        let mut pair = Pair { ours: Side::connect(port)?, mysql: Side::connect(mysql_port)? };
        while let Some(seed) = Some(next.fetch_add(1, Relaxed)).filter(|it| seeds.contains(it)) {
            judge(&mut pair, seed, options, &tally)
                .inspect_err(|_| next.store(seeds.end, Relaxed))
                .with_context(|| format!("in the schedule of seed {seed}"))?;
        }
        pair.ours.drop_databases()?;
        pair.mysql.drop_databases()
    };
    std::thread::scope(|scope| {
        let workers = Vec::from_iter((0..WORKERS.min(options.cases)).map(|_| scope.spawn(work)));
        workers.into_iter().try_for_each(|worker| worker.join().expect("a worker panicked"))
    })?;
    let tally = tally.into_inner()?;
    tally.print();
    println!("It took {:.0} s.", started.elapsed().as_secs_f64());
    let failures: usize = tally.verdicts.range(Verdict::Wrong..).map(|(_, count)| count).sum();
    ensure!(failures == 0, "{failures} schedules are wrong or unexplained");
    Ok(())
}

fn judge(pair: &mut Pair, seed: u64, options: &Options, tally: &Mutex<Tally>) -> Result<()> {
    let schedule = Schedule::new(seed);
    let has_text = schedule.steps.iter().any(|it| it.statement.to_string().contains(&options.only));
    let keeps_to_levels = schedule.sessions.iter().all(|it| options.levels.contains(&it.level));
    if !has_text || !(keeps_to_levels || options.levels.is_empty()) {
        return Ok(());
    }
    let comparison = pair.compare(&schedule)?;
    let verdict = comparison.verdict;
    let count = tally.lock().expect("a worker panicked").add(&comparison);
    let is_shown = match verdict {
        Verdict::Agrees => false,
        Verdict::Harmless(kind) => options.show.contains(&kind),
        Verdict::Wrong | Verdict::Unexplained => true,
    };
    if is_shown && count <= options.examples {
        let script = pair.shrink(schedule, comparison)?;
        println!("\n== {}: --seed {seed} --cases 1\n{script}", name(verdict));
    } else if verdict >= Verdict::Wrong {
        println!("== {}: --seed {seed} --cases 1", name(verdict));
    }
    Ok(())
}

impl Tally {
    /// Gives the number of schedules with its verdict.
    fn add(&mut self, comparison: &Comparison) -> usize {
        self.statements += comparison.ours.len();
        self.compared += comparison.theirs.len();
        let mut waiting = 0;
        for turn in &comparison.ours {
            let count = |wanted: State| turn.states.iter().filter(|it| **it == wanted).count();
            self.waits += count(State::Waiting).saturating_sub(waiting);
            self.deadlocks += count(State::Ended(DEADLOCK.into()));
            waiting = count(State::Waiting);
        }
        let count = self.verdicts.entry(comparison.verdict).or_default();
        *count += 1;
        *count
    }

    fn print(&self) {
        println!("\n| Schedules | Verdict | |\n|---|---|---|");
        for (verdict, count) in &self.verdicts {
            println!("| {count} | {} | {} |", name(*verdict), meaning(*verdict));
        }
        println!(
            "\nReckonDB ran {} statements, with {} waits and {} deadlocks. MySQL ran {} of them.",
            self.statements, self.waits, self.deadlocks, self.compared
        );
    }
}

fn name(verdict: Verdict) -> String {
    match verdict {
        Verdict::Agrees => "agrees".into(),
        Verdict::Harmless(kind) => {
            kind.to_possible_value().map(|it| it.get_name().into()).unwrap_or_default()
        }
        Verdict::Wrong => "WRONG".into(),
        Verdict::Unexplained => "UNEXPLAINED".into(),
    }
}

fn meaning(verdict: Verdict) -> String {
    match verdict {
        Verdict::Agrees => "Every wait, outcome and final row is the same".into(),
        Verdict::Harmless(kind) => {
            let help = kind.to_possible_value().and_then(|it| Some(it.get_help()?.to_string()));
            help.unwrap_or_default()
        }
        Verdict::Wrong => "We went ahead in a scanned range, or gave a wrong outcome".into(),
        Verdict::Unexplained => "No rule explains the difference".into(),
    }
}

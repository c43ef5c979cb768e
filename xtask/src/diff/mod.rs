//! Sends the same random statements to ReckonDB and to MySQL, and compares the answers.

mod answer;
mod generate;
mod grammar;
mod known;
mod report;

use anyhow::{Result, ensure};

use self::answer::{Answer, Side};
use self::generate::{Case, Generator};
use self::grammar::Grammar;
use self::report::{Disagreement, Report};
use crate::server::Server;

/// The share of cases that must agree, in percent.
const TARGET: f64 = 99.5;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The port of a MySQL 8.4 on 127.0.0.1, where root has no password
    #[arg(long, default_value_t = 3306)]
    mysql_port: u16,
    /// The port of a running ReckonDB. Without it, a release build is started
    #[arg(long)]
    port: Option<u16>,
    /// Decides the rows and the cases. Random by default
    #[arg(long)]
    seed: Option<u64>,
    #[arg(long, default_value_t = 10_000)]
    cases: usize,
    /// Run only the cases that hold this text, such as `WEEK(`
    #[arg(long, default_value = "")]
    only: String,
    /// How many cases to print for each group of disagreements
    #[arg(long, default_value_t = 2)]
    examples: usize,
    /// Also print the cases that differ only in their warnings
    #[arg(long)]
    warnings: bool,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let seed = options.seed.unwrap_or_else(|| fastrand::u64(..1_000_000));
    println!("seed {seed}");
    let server;
    let port = match options.port {
        Some(port) => port,
        None => {
            server = Server::start()?;
            server.port
        }
    };
    let grammar = Grammar::load();
    let mut generator = Generator::new(&grammar, seed);
    let tables = generator.tables();
    let mut sides = [Side::connect(port, &tables)?, Side::connect(options.mysql_port, &tables)?];

    let mut report = Report::default();
    for _ in 0..options.cases {
        let case = generator.case();
        if !case.sql.contains(&options.only) {
            continue;
        }
        let [ours, theirs] = ask(&mut sides, &case)?;
        if ours.difference(&theirs).is_some() {
            if ours.difference(&sides[1].answer(&case.without_indexes())?).is_none() {
                report.differed_knowingly(case.kind, known::INDEX_FAULT);
            } else {
                report.disagreed(case.kind, innermost(&mut sides, case, [ours, theirs])?);
            }
        } else if ours.warnings != theirs.warnings {
            report.warned_otherwise(Disagreement { case, ours, theirs, inner_errors: Vec::new() });
        } else {
            report.agreed(case.kind);
        }
    }
    report.print(options.examples, options.warnings);
    ensure!(report.agreement() >= TARGET, "fewer than {TARGET}% agree");
    Ok(())
}

fn ask([ours, theirs]: &mut [Side; 2], case: &Case) -> Result<[Answer; 2]> {
    Ok([ours.answer(case)?, theirs.answer(case)?])
}

/// Blames the smallest expression in a case that disagrees on its own, or else the whole case.
fn innermost(sides: &mut [Side; 2], case: Case, answers: [Answer; 2]) -> Result<Disagreement> {
    let mut inner_errors = Vec::new();
    for part in case.parts() {
        let [ours, theirs] = ask(sides, &part)?;
        if ours.difference(&theirs).is_some() {
            return Ok(Disagreement { case: part, ours, theirs, inner_errors });
        }
        inner_errors.extend(ours.error.map(|(number, _)| number));
    }
    let [ours, theirs] = answers;
    Ok(Disagreement { case, ours, theirs, inner_errors })
}

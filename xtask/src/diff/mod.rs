//! Sends the same random statements to ReckonDB and to MySQL, and compares the answers.

mod answer;
mod generate;
mod grammar;
mod interleavings;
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
const MYSQL_PORT: u16 = 3306;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run schedules of concurrent transactions, and compare their waits too
    #[arg(long)]
    interleavings: bool,
    /// The port of a MySQL 8.4 on 127.0.0.1, where root has no password. Without it, statements go
    /// to 3306, and interleavings to one that is started for them
    #[arg(long)]
    mysql_port: Option<u16>,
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
    /// Run only the interleavings that keep to these isolation levels
    #[arg(long, value_delimiter = ',', requires = "interleavings")]
    levels: Vec<interleavings::Level>,
    /// Also print interleavings with these harmless kinds of difference
    #[arg(long, value_delimiter = ',', requires = "interleavings")]
    show: Vec<interleavings::Kind>,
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
    if options.interleavings {
        return interleavings::run(options, seed, port);
    }
    let mysql_port = options.mysql_port.unwrap_or(MYSQL_PORT);
    let grammar = Grammar::load();
    let mut generator = Generator::new(&grammar, seed);
    let tables = generator.tables();
    let mut sides = [Side::connect(port, &tables)?, Side::connect(mysql_port, &tables)?];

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

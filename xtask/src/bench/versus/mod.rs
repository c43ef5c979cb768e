//! ReckonDB beside MySQL and MariaDB. They take turns, so that a slow minute hurts all alike.

pub(crate) mod scans;
pub(crate) mod sysbench;

use anyhow::Result;

use super::{print_header, print_row, quantile};
use crate::peers;
use crate::server::Server;

#[derive(clap::Args)]
struct CommonOptions {
    /// How often each server is measured. The medians count
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// Each server's cache
    #[arg(long, default_value_t = 4096)]
    cache_mib: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Contender {
    ReckonDb,
    MySql,
    MariaDb,
}

const CONTENDERS: [Contender; 3] = [Contender::ReckonDb, Contender::MySql, Contender::MariaDb];

impl Contender {
    fn start(self, common: &CommonOptions) -> Result<Server> {
        match self {
            Self::ReckonDb => {
                Server::start_with(&[&format!("--cache-size={}MB", common.cache_mib)])
            }
            Self::MySql => peers::start_mysql(common.cache_mib),
            Self::MariaDb => peers::start_mariadb(common.cache_mib),
        }
    }
}

#[derive(Clone, Copy)]
enum Unit {
    PerSecond,
    Seconds,
    Milliseconds,
    Microseconds,
}

/// Each figure of each contender, over the rounds.
#[derive(Default)]
struct Results(Vec<(String, Unit, [Vec<f64>; 3])>);

impl Results {
    fn add(&mut self, who: Contender, name: &str, unit: Unit, value: f64) {
        let position = self.0.iter().position(|(known, ..)| known == name).unwrap_or_else(|| {
            self.0.push((name.into(), unit, Default::default()));
            self.0.len() - 1
        });
        self.0[position].2[who as usize].push(value);
    }

    fn print(&self) {
        print_header(&["Work", "ReckonDB", "MySQL", "MariaDB", "Against the better peer"]);
        for (name, unit, rounds @ [ours, mysql, mariadb]) in &self.0 {
            let ratios = ours.iter().zip(mysql).zip(mariadb).map(|((ours, a), b)| match unit {
                Unit::PerSecond => ours / a.max(*b),
                _ => a.min(*b) / ours,
            });
            let mut cells = vec![name.clone()];
            cells.extend(rounds.iter().map(|values| unit.show(quantile(values, 0.5))));
            cells.push(format!("{:.2}x", quantile(&ratios.collect::<Vec<_>>(), 0.5)));
            print_row(&cells);
        }
    }
}

impl Unit {
    fn show(self, value: f64) -> String {
        match self {
            Self::PerSecond => format!("{value:.0}/s"),
            Self::Seconds => format!("{value:.2} s"),
            Self::Milliseconds => format!("{value:.2} ms"),
            Self::Microseconds => format!("{value:.1} µs"),
        }
    }
}

//! What all connections have handed over.

use std::collections::BTreeMap;

use reckon_meter::Summary;

use crate::clock::Moment;
use crate::counters::KindTotals;
use crate::pending::Entry;
use crate::summary::{Executions, Summaries};
use crate::top_sql::{CONNECTIONS, Cost, Costs, DEFAULT_TOP_SQL_SERIES, Subject};

/// The kind of a statement that ended before it had one.
const UNKNOWN_KIND: &str = "Unknown";

pub(crate) struct Tally {
    /// The collector's last tick.
    pub(crate) clock: Moment,
    /// What has been spent since then.
    pub(crate) second: Costs,
    pub(crate) summaries: Summaries,
    pub(crate) kinds: BTreeMap<&'static str, KindTotals>,
}

impl Tally {
    pub(crate) fn new(clock: Moment) -> Tally {
        let mut summaries = Summaries::default();
        summaries.advance_to(clock.time);
        let second = Costs::new(DEFAULT_TOP_SQL_SERIES);
        Tally { clock, second, summaries, kinds: BTreeMap::new() }
    }

    pub(crate) fn add(&mut self, entry: &Entry) {
        let example = entry.example.as_ref();
        if let Some(cost) = &entry.cost {
            let series = example.map(|example| example.series.clone());
            self.second.add(series.map_or(Subject::Others, Subject::Statement), cost);
        }
        let Some((first_end, last_end)) = entry.ends else { return };
        let kind = example.map_or(UNKNOWN_KIND, |example| example.kind);
        self.kinds.entry(kind).or_default().add(&entry.sums, &entry.latencies_ns);

        let mut latency_ns = Summary::new();
        entry.latencies_ns.iter().for_each(|&latency| latency_ns.record(latency));
        self.summaries.add(&Executions {
            example: example.cloned(),
            first_latency_ns: entry.latencies_ns[0],
            latency_ns,
            sums: entry.sums,
            first_seen: self.clock.time_of(first_end),
            last_seen: self.clock.time_of(last_end),
        });
    }

    pub(crate) fn add_connection_cpu(&mut self, cpu_ns: u64) {
        if cpu_ns > 0 {
            self.second.add(Subject::Background(CONNECTIONS.into()), &Cost::of_cpu(cpu_ns));
        }
    }
}

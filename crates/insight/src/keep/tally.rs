//! What all connections have flushed.

use std::collections::BTreeMap;
use std::mem;
use std::time::Instant;

use reckon_meter::{ServerArc, Summary};

use super::costs::{CONNECTIONS, Cost, Costs, DEFAULT_TOP_SQL_SERIES, Subject};
use super::counters::KindTotals;
use super::summary::{Executions, Summaries, Sums};
use crate::clock::Moment;
use crate::identity::Example;

/// The kind of a statement that ended before it had one.
const UNKNOWN_KIND: &str = "Unknown";
const MAX_EXECUTIONS: usize = 256;

/// What one series has cost on one connection since it was last flushed.
#[derive(Default)]
pub(crate) struct Entry {
    /// `None` for statements that ended before they had a digest.
    pub(crate) example: Option<ServerArc<Example>>,
    /// Includes statements that are still running.
    cost: Option<Cost>,
    sums: Sums,
    latencies_ns: Vec<u64>,
    /// When the first and the last of those executions ended.
    ends: Option<(Instant, Instant)>,
}

impl Entry {
    pub(crate) fn new(example: Option<ServerArc<Example>>) -> Entry {
        Entry { example, ..Entry::default() }
    }

    pub(crate) fn add_cost(&mut self, cost: &Cost) {
        self.cost.get_or_insert_default().add(cost);
    }

    pub(crate) fn add_execution(&mut self, sums: &Sums, latency_ns: u64, end: Instant) {
        self.sums.add(sums);
        self.latencies_ns.push(latency_ns);
        self.ends.get_or_insert((end, end)).1 = end;
    }

    pub(crate) fn is_full(&self) -> bool {
        self.latencies_ns.len() >= MAX_EXECUTIONS
    }

    /// Keeps its texts and its buffer, so that the next execution allocates nothing.
    pub(crate) fn flush(&mut self, tally: &mut Tally) {
        tally.add(self);
        self.cost = None;
        self.sums = Sums::default();
        self.ends = None;
        self.latencies_ns.clear();
    }
}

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

    fn add(&mut self, entry: &Entry) {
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

    /// Begins a second at `now`. Returns the start and the costs of the one that this ends.
    pub(crate) fn next_second(&mut self, now: Moment) -> (i64, Costs) {
        let began = mem::replace(&mut self.clock, now);
        let next = Costs::new(self.second.top());
        self.summaries.advance_to(now.time);
        (began.time.as_second(), mem::replace(&mut self.second, next))
    }

    pub(crate) fn add_connection_cpu(&mut self, cpu_ns: u64) {
        if cpu_ns > 0 {
            self.second.add(Subject::Background(CONNECTIONS.into()), &Cost::of_cpu(cpu_ns));
        }
    }
}

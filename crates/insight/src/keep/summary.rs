//! Bounded tables of ended executions, behind the statement summaries and the list of plans.

use std::collections::VecDeque;
use std::mem;

use hashbrown::HashMap;
use jiff::Timestamp;
use reckon_meter::{ServerArc, Summary};

use crate::clock::period_start;
use crate::identity::{Client, Digests, Example, PlanInfo, Series};

pub(crate) const WINDOW_SECONDS: i64 = 30 * 60;
pub(crate) const MAX_ENTRIES: usize = 3000;
const MAX_TABLE_BYTES: usize = 16 << 20;
const MAX_PAST_WINDOWS: usize = 48;
const MAX_PAST_BYTES: usize = 32 << 20;

/// The figures of some executions, other than their latencies.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sums {
    pub(crate) errors: u64,
    pub(crate) warnings: u64,
    pub(crate) slow: u64,
    pub(crate) cpu_ns: u64,
    pub(crate) request_units: f64,
    pub(crate) mem_bytes: SumAndMax,
    pub(crate) disk_bytes: SumAndMax,
    pub(crate) processed_keys: SumAndMax,
    pub(crate) skipped_keys: SumAndMax,
    pub(crate) cop_tasks: u64,
    pub(crate) result_rows: u64,
    pub(crate) affected_rows: u64,
    pub(crate) plan_cache_hits: u64,
}

impl Sums {
    pub(crate) fn add(&mut self, other: &Sums) {
        self.errors += other.errors;
        self.warnings += other.warnings;
        self.slow += other.slow;
        self.cpu_ns += other.cpu_ns;
        self.request_units += other.request_units;
        self.mem_bytes.add(other.mem_bytes);
        self.disk_bytes.add(other.disk_bytes);
        self.processed_keys.add(other.processed_keys);
        self.skipped_keys.add(other.skipped_keys);
        self.cop_tasks += other.cop_tasks;
        self.result_rows += other.result_rows;
        self.affected_rows += other.affected_rows;
        self.plan_cache_hits += other.plan_cache_hits;
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct SumAndMax {
    pub(crate) sum: u64,
    pub(crate) max: u64,
}

impl SumAndMax {
    pub(crate) fn of(value: u64) -> SumAndMax {
        SumAndMax { sum: value, max: value }
    }

    fn add(&mut self, other: SumAndMax) {
        self.sum = self.sum.saturating_add(other.sum);
        self.max = self.max.max(other.max);
    }
}

/// Some executions of one statement, or of all those that a table has evicted.
#[derive(Clone)]
pub(crate) struct Executions {
    /// `None` for the evicted, and for statements without a digest.
    pub(crate) example: Option<ServerArc<Example>>,
    pub(crate) first_latency_ns: u64,
    pub(crate) latency_ns: Summary,
    pub(crate) sums: Sums,
    pub(crate) first_seen: Timestamp,
    pub(crate) last_seen: Timestamp,
}

impl Executions {
    pub(crate) fn count(&self) -> u64 {
        self.latency_ns.count()
    }

    pub(crate) fn average(&self, sum: u64) -> u64 {
        sum.checked_div(self.count()).unwrap_or(0)
    }

    pub(crate) fn series(&self) -> Option<&Series> {
        Some(&self.example.as_ref()?.series)
    }

    pub(crate) fn plan(&self) -> Option<&PlanInfo> {
        self.example.as_ref()?.plan.as_ref()
    }

    fn add(&mut self, other: &Executions) {
        self.latency_ns.merge(&other.latency_ns);
        self.sums.add(&other.sums);
        self.first_seen = self.first_seen.min(other.first_seen);
        self.last_seen = self.last_seen.max(other.last_seen);
    }

    fn bytes(&self) -> usize {
        let texts = self.example.as_ref().map_or(0, |example| example.bytes());
        size_of::<(Key, Executions)>() + texts + self.latency_ns.heap_bytes()
    }
}

/// What tells a table's entries apart. Each table blanks the parts that it does not go by.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    digests: Digests,
    schema: Option<String>,
    group: String,
}

/// When it is full, the entries that have not run for longest are summed into one.
#[derive(Default)]
pub(crate) struct SummaryTable {
    entries: HashMap<Key, Executions>,
    evicted: Option<Executions>,
    bytes: usize,
}

impl SummaryTable {
    pub(crate) fn rows(&self) -> impl Iterator<Item = &Executions> {
        self.entries.values().chain(&self.evicted)
    }

    fn add(&mut self, executions: &Executions, key_of: impl Fn(Digests, &Client) -> Key) {
        let Some(example) = &executions.example else { return self.add_to_evicted(executions) };
        let key = key_of(example.series.digests, &example.series.client);
        if let Some(entry) = self.entries.get_mut(&key) {
            self.bytes -= entry.bytes();
            entry.add(executions);
            self.bytes += entry.bytes();
        } else {
            self.bytes += self.entries.entry(key).or_insert(executions.clone()).bytes();
        }
        if self.entries.len() > MAX_ENTRIES || self.bytes > MAX_TABLE_BYTES {
            self.evict();
        }
    }

    /// Evicts a tenth at once, so that a flood of digests does not pay for a search each.
    fn evict(&mut self) {
        let mut times: Vec<_> = self.entries.values().map(|entry| entry.last_seen).collect();
        let (_, &mut newest_to_go, _) = times.select_nth_unstable(self.entries.len() / 10);
        let old = self.entries.extract_if(|_, entry| entry.last_seen <= newest_to_go);
        for entry in old.map(|(_, entry)| entry).collect::<Vec<_>>() {
            self.bytes -= entry.bytes();
            self.add_to_evicted(&entry);
        }
    }

    fn add_to_evicted(&mut self, executions: &Executions) {
        match &mut self.evicted {
            Some(evicted) => evicted.add(executions),
            None => self.evicted = Some(Executions { example: None, ..executions.clone() }),
        }
    }
}

#[derive(Default)]
pub(crate) struct Window {
    pub(crate) start_second: i64,
    pub(crate) table: SummaryTable,
}

#[derive(Default)]
pub(crate) struct Summaries {
    /// By schema, digest, plan and group.
    pub(crate) window: Window,
    pub(crate) past_windows: VecDeque<ServerArc<Window>>,
    /// By schema and digest. It never starts afresh, since monitoring tools take differences.
    pub(crate) by_digest: SummaryTable,
    /// By digest and plan.
    pub(crate) plans: SummaryTable,
}

impl Summaries {
    pub(crate) fn add(&mut self, executions: &Executions) {
        self.advance_to(executions.last_seen);
        self.window.table.add(executions, |digests, client| Key {
            digests,
            schema: client.schema.clone(),
            group: client.group.clone(),
        });
        self.by_digest.add(executions, |digests, client| Key {
            digests: Digests { plan: None, ..digests },
            schema: client.schema.clone(),
            group: String::new(),
        });
        self.add_plan(executions);
    }

    /// Lists the plan of a statement that has yet to end.
    pub(crate) fn note_plan(&mut self, example: &ServerArc<Example>, seen: Timestamp) {
        self.add_plan(&Executions {
            example: Some(example.clone()),
            first_latency_ns: 0,
            latency_ns: Summary::new(),
            sums: Sums::default(),
            first_seen: seen,
            last_seen: seen,
        });
    }

    fn add_plan(&mut self, executions: &Executions) {
        if executions.example.as_ref().is_some_and(|example| example.plan.is_some()) {
            self.plans.add(executions, |digests, _| Key {
                digests,
                schema: None,
                group: String::new(),
            });
        }
    }

    /// Closes the current window if `time` is past it.
    pub(crate) fn advance_to(&mut self, time: Timestamp) {
        let start_second = period_start(time.as_second(), WINDOW_SECONDS);
        if start_second <= self.window.start_second {
            return;
        }
        let closed = mem::replace(&mut self.window, Window { start_second, ..Window::default() });
        let past = &mut self.past_windows;
        if closed.table.rows().next().is_some() {
            past.push_back(ServerArc::share(|| closed));
        }
        while past.len() > MAX_PAST_WINDOWS
            || past.iter().map(|window| window.table.bytes).sum::<usize>() > MAX_PAST_BYTES
        {
            past.pop_front();
        }
    }
}

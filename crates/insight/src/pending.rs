//! A connection's own table of what it has yet to hand to the tally.

use std::mem;
use std::time::Instant;

use crate::identity::{Client, Digests, Example, PlanInfo, SqlInfo};
use crate::insight::Shared;
use crate::kept::Kept;
use crate::labels::Lease;
use crate::summary::Sums;
use crate::tally::Tally;
use crate::top_sql::Cost;

const MAX_ENTRIES: usize = 32;
const MAX_TEXT_BYTES: usize = 64 << 10;
const MAX_EXECUTIONS: usize = 256;

/// What one series has cost since it was last handed over.
#[derive(Default)]
pub(crate) struct Entry {
    /// `None` for statements that ended before they had a digest.
    pub(crate) example: Option<Kept<Example>>,
    /// Includes statements that are still running.
    pub(crate) cost: Option<Cost>,
    pub(crate) sums: Sums,
    pub(crate) latencies_ns: Vec<u64>,
    /// When the first and the last of those executions ended.
    pub(crate) ends: Option<(Instant, Instant)>,
    _label: Option<Lease>,
}

impl Entry {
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
    pub(crate) fn hand_over(&mut self, tally: &mut Tally) {
        tally.add(self);
        (self.cost, self.sums, self.ends) = (None, Sums::default(), None);
        self.latencies_ns.clear();
    }

    fn is_for(&self, digests: Option<&Digests>, client: &Kept<Client>) -> bool {
        let Some(example) = &self.example else { return digests.is_none() };
        Some(&example.series.digests) == digests && example.series.client.is_same(client)
    }
}

/// Its callers hold [`MemoryScope::server`](reckon_meter::MemoryScope::server).
#[derive(Default)]
pub(crate) struct Pending {
    /// The label of each entry. So few integers are searched faster than they are hashed.
    labels: Vec<u64>,
    entries: Vec<Entry>,
    text_bytes: usize,
    /// CPU time outside statements: logins, pings and the like.
    pub(crate) other_cpu_ns: u64,
}

impl Pending {
    pub(crate) fn entry(
        &mut self,
        sql: Option<&SqlInfo>,
        plan: Option<&PlanInfo>,
        client: &Kept<Client>,
        shared: &Shared,
    ) -> &mut Entry {
        let digests = sql.map(|sql| Digests::of(sql, plan));
        let label = digests.as_ref().map_or(0, Digests::label);
        let mut candidates = self.labels.iter().zip(&self.entries);
        match candidates
            .position(|(&l, entry)| l == label && entry.is_for(digests.as_ref(), client))
        {
            Some(at) => &mut self.entries[at],
            None => self.insert(label, sql.map(|sql| Example::new(sql, plan, client)), shared),
        }
    }

    #[cold]
    fn insert(
        &mut self,
        label: u64,
        example: Option<Kept<Example>>,
        shared: &Shared,
    ) -> &mut Entry {
        if self.entries.len() >= MAX_ENTRIES || self.text_bytes >= MAX_TEXT_BYTES {
            self.hand_over(&mut shared.tally.lock());
            *self = Pending::default();
        }
        self.text_bytes += example.as_ref().map_or(0, |example| example.bytes());
        let lease = example.as_ref().map(|it| shared.labels.lock().register(it.series.digests));
        self.labels.push(label);
        self.entries.push_mut(Entry { example, _label: lease, ..Entry::default() })
    }

    pub(crate) fn hand_over(&mut self, tally: &mut Tally) {
        self.entries.iter_mut().for_each(|entry| entry.hand_over(tally));
        tally.add_connection_cpu(mem::take(&mut self.other_cpu_ns));
    }
}

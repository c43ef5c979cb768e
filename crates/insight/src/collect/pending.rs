//! A connection's own table of what it has yet to flush into the tally.

use std::sync::Arc;

use reckon_meter::ServerArc;

use crate::identity::{Client, Digests, Example, PlanInfo, SqlInfo};
use crate::keep::labels::Lease;
use crate::keep::records::Records;
use crate::keep::tally::{Entry, Tally};

const MAX_ENTRIES: usize = 32;
const MAX_TEXT_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(crate) struct Pending {
    /// The label of each entry. So few integers are searched faster than they are hashed.
    labels: Vec<u64>,
    entries: Vec<Entry>,
    /// They keep the entries' labels known to the profiler.
    leases: Vec<Lease>,
    text_bytes: usize,
}

impl Pending {
    pub(crate) fn entry(
        &mut self,
        sql: Option<&SqlInfo>,
        plan: Option<&PlanInfo>,
        client: &ServerArc<Client>,
        records: &Records,
    ) -> &mut Entry {
        let digests = sql.map(|sql| Digests::of(sql, plan));
        let label = digests.as_ref().map_or(0, Digests::label);
        let mut candidates = self.labels.iter().zip(&self.entries);
        let found = candidates
            .position(|(&own, entry)| own == label && is_for(entry, digests.as_ref(), client));
        match found {
            Some(at) => &mut self.entries[at],
            None => self.insert(label, sql.map(|sql| Example::new(sql, plan, client)), records),
        }
    }

    #[cold]
    fn insert(
        &mut self,
        label: u64,
        example: Option<ServerArc<Example>>,
        records: &Records,
    ) -> &mut Entry {
        if self.entries.len() >= MAX_ENTRIES || self.text_bytes >= MAX_TEXT_BYTES {
            records.tally.lock().change(|tally| self.flush(tally));
            *self = Pending::default();
        }
        if let Some(example) = &example {
            let digests = example.series.digests;
            self.leases.push(records.labels.lock().change(|labels| labels.register(digests)));
            self.text_bytes += example.bytes();
        }
        self.labels.push(label);
        self.entries.push_mut(Entry::new(example))
    }

    pub(crate) fn flush(&mut self, tally: &mut Tally) {
        self.entries.iter_mut().for_each(|entry| entry.flush(tally));
    }
}

fn is_for(entry: &Entry, digests: Option<&Digests>, client: &ServerArc<Client>) -> bool {
    let Some(example) = &entry.example else { return digests.is_none() };
    Some(&example.series.digests) == digests && Arc::ptr_eq(&example.series.client, client)
}

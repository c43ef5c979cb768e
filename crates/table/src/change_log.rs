//! A writer's part in online DDL: it records what the keys that it writes held before.
//!
//! The records are writes of its own transaction, so they are committed or undone with the change.

use reckon_catalog::{ChangeLog, LogRound, Table};
use reckon_error::Result;
use reckon_expr::Context;
use reckon_store::{Entries, Key, Snapshot};

use crate::context::WriteContext;

pub(crate) struct LogWriter<'a> {
    log: &'a ChangeLog,
    round: LogRound,
    /// Written, and not yet recorded.
    keys: Vec<Key>,
}

impl<'a> LogWriter<'a> {
    /// `None` unless DDL is following the table.
    pub(crate) fn of(table: &'a Table) -> Option<Self> {
        let log = table.change_log.as_ref()?;
        Some(Self { log, round: log.in_round(log.round?), keys: Vec::new() })
    }

    pub(crate) fn note(&mut self, key: &[u8]) {
        if self.log.follows(key) {
            self.keys.push(key.into());
        }
    }

    /// Records the keys for which no earlier transaction of the round has. They or their rows are
    /// locked, so the latest commit still shows what they held when the round began.
    pub(crate) fn record(&mut self, context: &WriteContext) -> Result<()> {
        let mut keys = std::mem::take(&mut self.keys);
        if keys.is_empty() {
            return Ok(());
        }
        keys.sort_unstable();
        keys.dedup();
        let latest = context.catalog.store().snapshot()?;
        let record_keys = Vec::from_iter(keys.iter().map(|key| self.round.record_key(key)));
        let mut unrecorded = Vec::new();
        for_each_value(&*latest, &record_keys, context.cx, |record_key, record| {
            unrecorded.extend(record.is_none().then(|| LogRound::subject(record_key)));
        })?;
        for_each_value(&*latest, &unrecorded, context.cx, |key, value| {
            context.transaction.lock().put(&self.round.record_key(key), &LogRound::record(value));
        })
    }
}

fn for_each_value(
    snapshot: &dyn Snapshot,
    keys: &[Key],
    cx: &Context,
    mut visit: impl FnMut(&[u8], Option<&[u8]>),
) -> Result<()> {
    let keys = Vec::from_iter(keys.iter().map(|key| &**key));
    let mut rest = &keys[..];
    while !rest.is_empty() {
        cx.check()?;
        let mut found = Entries::new();
        let done = snapshot.get_many(rest, cx.batch_bytes(), &mut found)?;
        let mut found = found.iter().peekable();
        for &key in &rest[..done] {
            visit(key, found.next_if(|entry| entry.0 == key).map(|(_, value)| value));
        }
        rest = &rest[done..];
    }
    Ok(())
}

//! Lets a table's writers go on while DDL reads all of its rows.
//!
//! Writers keep a [`ChangeLog`] for the statement. A round of it begins only while they are locked
//! out, so its start is a state that the table really had. The statement does its work on the table
//! [as of](AsOf) the first round's start. Then it begins the next round, and brings its work up to
//! that one's start, from the records of the round before. Once it gets through a round without
//! having had to let the writers back in, it is up to date and can publish.
//!
//! Because the work only ever moves from one real state to the next, a duplicate or a row that fails a
//! constraint is never an artefact of reading at different times.

mod as_of;
mod sweep;

use std::sync::Arc;
use std::time::{Duration, Instant};

use reckon_catalog::{Builder, ChangeLog, Edit, KeyRef, LogRound, Table, keys};
use reckon_error::{Kind, Result};
use reckon_store::{Direction, Entries, Key, KeyRange, ReadLimit, Scanned};
use reckon_txn::Transaction;

use crate::Ddl;
use crate::index_build::charge_read;
use crate::locks::Use;
pub(crate) use as_of::AsOf;
pub use sweep::sweep_change_logs;

/// After working this long with the writers locked out, it lets them back in.
const LONGEST_HOLD: Duration = Duration::from_millis(200);
/// Each round adds this, or a store too slow for a single page in that time would never let it end.
const HOLD_STEP: Duration = Duration::from_millis(5);
/// A round with more records is not worth trying in that time.
const LAST_ROUND: ReadLimit = ReadLimit { keys: 8192, bytes: 4 << 20 };
/// How many changed keys are dealt with at a time, with the writers locked out and otherwise.
const HELD_PAGE_KEYS: usize = 256;
const PAGE_KEYS: usize = 4096;

/// The tables that a statement follows. Dropping it before they are published abandons their logs.
pub(crate) struct Following<'a> {
    ddl: &'a Ddl<'a>,
    logs: Vec<(Arc<Table>, ChangeLog)>,
    /// The work is on the tables as of this round's start.
    round: u32,
    /// Keeps the writers out. Nothing is logged meanwhile, so a round need begin only when this ends.
    hold: Option<Hold>,
    /// False if the statement has asked to lock writers out throughout, or has to.
    is_online: bool,
}

/// A table that the statement reads.
pub(crate) struct Source {
    pub(crate) table: Arc<Table>,
    pub(crate) keys: Vec<KeyRef>,
    /// What it fills from the table.
    pub(crate) builder: Builder,
}

struct Hold {
    _locks: Transaction,
    until: Instant,
}

/// Some of the keys that were written in a round.
pub(crate) struct Changes {
    pub(crate) keys: Vec<Key>,
    /// The entries of those that existed when it began.
    pub(crate) before: Entries,
}

impl<'a> Following<'a> {
    /// With a lock to hold `throughout`, the writers of all `sources` stay out.
    pub(crate) fn start(
        ddl: &'a Ddl<'a>,
        sources: Vec<Source>,
        throughout: Option<Use>,
    ) -> Result<Self> {
        let mut logs = Vec::new();
        for Source { table, keys, builder } in sources.into_iter().filter(|it| !it.table.temporary)
        {
            let log = ChangeLog::new(ddl.catalog.allocate_ids(1)?.start, &table, &keys, builder);
            logs.push((table, log));
        }
        let is_online = throughout.is_none();
        let mut following = Self { ddl, logs, round: 0, hold: None, is_online };
        following.lock(&Vec::from_iter(throughout))?;
        following.begin_round()?;
        following.hold.take_if(|_| is_online);
        ddl.follower.hurry(false);
        Ok(following)
    }

    /// For a statement that reads no row, and only needs the locks of `last`.
    pub(crate) fn nothing(ddl: &'a Ddl<'a>, last: &[Use]) -> Result<Self> {
        let mut following = Self { ddl, logs: Vec::new(), round: 0, hold: None, is_online: true };
        following.lock(last).map(|()| following)
    }

    pub(crate) fn as_of(&self) -> AsOf {
        let logs = self.logs.iter().map(|(table, log)| (table.storage(), log.in_round(self.round)));
        AsOf::new(self.ddl.transactions.store().clone(), logs.collect())
    }

    /// Has `apply` deal with the changes of round after round. Returns with the locks of `last` held,
    /// and no change left.
    pub(crate) fn catch_up(
        &mut self,
        last: &[Use],
        mut apply: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        loop {
            let is_long = self.is_online && self.has_long_round()?;
            // Readers are left alone until there is hope of finishing.
            self.lock(if is_long { &[] } else { last })?;
            self.round += 1;
            if is_long {
                self.let_writers_in()?;
            }
            apply(self)?;
            if self.hold.is_some() {
                return Ok(());
            }
        }
    }

    /// Within [`Self::catch_up`]: visits the keys of `range` that were written in the round that ended.
    pub(crate) fn for_each_change(
        &mut self,
        range: &KeyRange,
        mut visit: impl FnMut(&mut Self, &Changes) -> Result<()>,
    ) -> Result<()> {
        let storage = keys::storage_of(&range.start);
        let log = self.logs.iter().find(|(table, _)| Some(table.storage()) == storage);
        let Some((_, log)) = log else { return Ok(()) };
        let mut rest = log.in_round(self.round - 1).records_of(range);
        loop {
            let cx = self.ddl.cx;
            cx.check()?;
            let keys = if self.hold.is_some() { HELD_PAGE_KEYS } else { PAGE_KEYS };
            let limit = ReadLimit { keys, bytes: cx.batch_bytes() };
            let mut records = Entries::new();
            let snapshot = self.ddl.store.snapshot()?;
            let scanned = snapshot.scan(&rest, Direction::Forward, limit, &mut records)?;
            charge_read(&records, cx);
            let Some((last, _)) = records.last() else { return Ok(()) };
            rest.resume_after(last, Direction::Forward);
            self.mind_writers()?;
            visit(self, &Changes::of(&records))?;
            if scanned == Scanned::Complete {
                return Ok(());
            }
        }
    }

    /// Within [`Self::catch_up`]: lets the writers back in if they have waited long enough.
    pub(crate) fn mind_writers(&mut self) -> Result<()> {
        let is_due = self.hold.as_ref().is_some_and(|hold| Instant::now() > hold.until);
        if self.is_online && is_due { self.let_writers_in() } else { Ok(()) }
    }

    /// Call first within the change that publishes `altered`. It may have a log that was abandoned.
    pub(crate) fn end(&self, edit: &mut Edit, altered: &Table) {
        let abandoned = altered.change_log.as_ref().map(|_| altered.id);
        for table in self.logs.iter().map(|(table, _)| table.id).chain(abandoned) {
            edit.set_change_log(table, None);
        }
    }

    /// Locks out the writers of every followed table, and takes the locks of `others`.
    fn lock(&mut self, others: &[Use]) -> Result<()> {
        let writers = self.logs.iter().map(|(table, _)| Use::Read(table.clone()));
        let wanted = Vec::from_iter(others.iter().cloned().chain(writers));
        let locks = match self.ddl.lock_uses(&wanted) {
            // It waits for a reader that has since begun to wait for the hold.
            Err(error) if error.is(Kind::Aborted) && self.hold.is_some() => {
                self.hold = None;
                self.ddl.lock_uses(&wanted)
            }
            locks => locks,
        }?;
        let until = Instant::now() + LONGEST_HOLD + HOLD_STEP * self.round;
        self.hold = Some(Hold { _locks: locks, until });
        Ok(())
    }

    fn let_writers_in(&mut self) -> Result<()> {
        self.begin_round()?;
        self.hold = None;
        self.ddl.follower.hurry(false);
        Ok(())
    }

    fn begin_round(&self) -> Result<()> {
        self.ddl.change(|edit| {
            for (table, log) in &self.logs {
                let log = ChangeLog { round: Some(self.round), ..log.clone() };
                edit.set_change_log(table.id, Some(log));
            }
            Ok(())
        })
    }

    fn has_long_round(&self) -> Result<bool> {
        let snapshot = self.ddl.store.snapshot()?;
        for (table, log) in &self.logs {
            let all = log.in_round(self.round).records_of(&keys::storage_range(table.storage()));
            let bytes = LAST_ROUND.bytes.min(self.ddl.cx.ledger.quota_bytes() as usize / 8);
            let limit = ReadLimit { bytes, ..LAST_ROUND };
            let mut records = Entries::new();
            let scanned = snapshot.scan(&all, Direction::Forward, limit, &mut records)?;
            charge_read(&records, self.ddl.cx);
            if scanned == Scanned::Paused {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Drop for Following<'_> {
    fn drop(&mut self) {
        self.hold = None;
        for (table, _) in &self.logs {
            // What fails here is left to the next sweep.
            let _ = sweep::abandon(self.ddl.catalog, self.ddl.transactions, table.id);
        }
    }
}

impl Changes {
    fn of(records: &Entries) -> Self {
        let mut changes = Self { keys: Vec::new(), before: Entries::new() };
        for (record_key, record) in records.iter() {
            let key = LogRound::subject(record_key);
            LogRound::former_value(record).inspect(|value| changes.before.push(&key, value));
            changes.keys.push(key);
        }
        changes
    }
}

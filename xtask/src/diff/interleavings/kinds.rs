//! The harmless kinds of difference, and the rule that tells each.
//!
//! These rules are asked only about a run of ours that the model has accepted. So we did not go
//! ahead within a scanned range, and what is left is to find why MySQL did something else.

use super::footprint::{Footprint, Span, covers};
use super::innodb::Lock;
use super::model::Model;
use super::rows::{Entry, Index};
use super::schedule::{Level, Schedule};
use super::side::{DEADLOCK, REFUSED, State};
use super::statement::{Mode, Patience};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub(crate) enum Kind {
    /// MySQL waits for the part of a gap that lies outside the scanned range
    Gap,
    /// MySQL waits for the record next to a scanned range
    Neighbour,
    /// MySQL waits for what is left of a deleted row
    Deleted,
    /// MySQL waits for a lock that a check for duplicates took beside its key
    DuplicateCheck,
    /// MySQL waits to write a row that turns out to be a duplicate
    Duplicate,
    /// MySQL waits for a row that did not match, under READ COMMITTED
    Unmatched,
    /// MySQL waits for the index entry of a row that SKIP LOCKED did not give
    Skipped,
    /// MySQL waits for a lock that a failed statement took
    Failed,
    /// MySQL waits for a statement that has had to wait itself
    Unfinished,
    /// We wait for a transaction that uses the table, or pass over its row, and MySQL does not
    WeWait,
    /// A deadlock has another victim
    Victim,
    /// Only MySQL finds a deadlock
    TheirDeadlock,
    /// Only we find a deadlock
    OurDeadlock,
    /// Statements that were freed together ran in another order
    Order,
    /// Under READ COMMITTED, only one server met what was written while a statement waited
    Overtaken,
}

/// The first turn in which the servers differ.
pub(super) struct Parting<'a> {
    pub(super) schedule: &'a Schedule,
    pub(super) step: usize,
    pub(super) ours: &'a [State],
    pub(super) theirs: &'a [State],
    pub(super) before: &'a Model<'a>,
    /// After our turn.
    pub(super) after: &'a Model<'a>,
    /// After MySQL's turn.
    pub(super) locks: &'a [Lock],
    /// Whether the model accepts MySQL's turn too.
    pub(super) both_fit: bool,
}

impl Parting<'_> {
    pub(super) fn kind(&self) -> Result<Kind, String> {
        let sessions = 0..self.ours.len();
        let active = self.ours.iter().filter(|state| **state != State::Idle).count();
        let victims = |states: &[State]| {
            Vec::from_iter(
                sessions.clone().filter(|it| states[*it] == State::Ended(DEADLOCK.into())),
            )
        };
        let our_victims = victims(self.ours);
        let their_victims = victims(self.theirs);
        if our_victims != their_victims {
            return match (our_victims.is_empty(), their_victims.is_empty()) {
                _ if active < 2 => Err("a deadlock of one".into()),
                (true, _) => Ok(Kind::TheirDeadlock),
                (_, true) => Ok(Kind::OurDeadlock),
                _ => Ok(Kind::Victim),
            };
        }
        let differing = sessions.filter(|session| self.ours[*session] != self.theirs[*session]);
        let mut kinds = Vec::new();
        for session in differing {
            kinds.push(match (&self.ours[session], &self.theirs[session]) {
                (State::Waiting, _) => self.our_wait(session)?,
                (_, State::Waiting) => self.their_wait(session)?,
                (State::Ended(ours), State::Ended(theirs)) => match self.patience(session) {
                    Patience::Wait if self.after.is_in_doubt => Kind::Overtaken,
                    Patience::Wait if active > 2 && self.both_fit => Kind::Order,
                    Patience::Wait => return Err("the outcomes differ".into()),
                    _ => self.impatience(session, ours, theirs)?,
                },
                _ => return Err("a statement ran on one server only".into()),
            });
        }
        kinds.into_iter().min().ok_or("nothing differs".into())
    }

    fn step_of(&self, session: usize) -> usize {
        match self.before.transactions[session].steps.last() {
            Some(step) if self.schedule.steps[self.step].session != session => *step,
            _ => self.step,
        }
    }

    fn patience(&self, session: usize) -> Patience {
        self.schedule.steps[self.step_of(session)].statement.patience()
    }

    fn our_wait(&self, session: usize) -> Result<Kind, String> {
        let statement = &self.schedule.steps[self.step_of(session)].statement;
        let shares_table = |step: &usize| {
            let other = &self.schedule.steps[*step].statement;
            super::rows::Table::ALL.into_iter().any(|it| statement.names(it) && other.names(it))
        };
        let mut others = self.after.transactions.iter().enumerate().filter(|it| it.0 != session);
        let has_cause = others.any(|(_, other)| other.steps.iter().any(shares_table));
        let may_wait = !self.after.is_plain_read(session)
            && (self.ours[session] != State::Waiting || statement.patience() == Patience::Wait);
        match has_cause && may_wait {
            true => Ok(Kind::WeWait),
            false => Err(format!("{} is held up for no reason", session + 1)),
        }
    }

    /// Every lock in the way must be a harmless one.
    fn their_wait(&self, session: usize) -> Result<Kind, String> {
        let request = self.locks.iter().find(|lock| lock.session == session && !lock.is_granted);
        let request = request.ok_or("MySQL shows no lock that is waited for")?;
        let mut kinds = Vec::new();
        for held in self.locks.iter().filter(|lock| lock.is_in_the_way_of(request)) {
            let kind = match request.is_insert() {
                true => self.insert_wait(session, held),
                false => self.record_wait(session, request.is_exclusive(), held),
            };
            let kind = kind.or_else(|| self.by_holder(held));
            kinds.push(kind.ok_or_else(|| format!("MySQL has {request:?} wait for {held:?}"))?);
        }
        kinds.into_iter().min().ok_or_else(|| format!("nothing is in the way of {request:?}"))
    }

    /// `NOWAIT` and `SKIP LOCKED` leave no request to look at, so the locks in their way are sought.
    fn impatience(&self, session: usize, ours: &str, theirs: &str) -> Result<Kind, String> {
        let ids = |outcome: &str| -> Vec<i32> {
            outcome.split("; ").filter_map(|row| row.split(' ').next()?.parse().ok()).collect()
        };
        let missed = Vec::from_iter(ids(ours).into_iter().filter(|id| !ids(theirs).contains(id)));
        let own = &self.after.latest[session];
        let is_exclusive = own.locks.iter().all(|(_, mode)| *mode == Mode::Exclusive);
        let mut in_the_way = self.locks.iter().filter(|lock| {
            let is_met = match theirs {
                REFUSED => self.is_near(&own.scanned, lock.entry) || own.mode(lock.entry).is_some(),
                _ => missed.contains(&lock.entry.id) && own.mode(lock.entry).is_some(),
            };
            let conflicts = lock.has_record() && (is_exclusive || lock.is_exclusive());
            ours != REFUSED && lock.session != session && is_met && conflicts
        });
        let explain =
            |held| self.record_wait(session, is_exclusive, held).or_else(|| self.by_holder(held));
        match in_the_way.find_map(explain) {
            Some(kind) => Ok(kind),
            None if ours == REFUSED || ids(theirs).iter().any(|id| !ids(ours).contains(id)) => {
                self.our_wait(session)
            }
            None => Err("MySQL found a row locked that we did not".into()),
        }
    }

    fn footprint(&self, held: &Lock) -> &Footprint {
        &self.before.transactions[held.session].footprint
    }

    fn insert_wait(&self, session: usize, held: &Lock) -> Option<Kind> {
        let own = &self.after.latest[session];
        let holder = self.footprint(held);
        let in_gap = |entry: &&Entry| **entry < held.entry && self.is_clear(**entry, held.entry);
        let tried = Vec::from_iter(own.tried.iter().filter(in_gap).copied());
        if !tried.iter().any(|entry| own.added.contains(entry)) {
            // Or the statement fails before it comes to the row that MySQL waits with.
            let fails = matches!(&self.ours[session], State::Ended(it) if it.starts_with("error"));
            return (fails || !tried.is_empty()).then_some(Kind::Duplicate);
        }
        // A scan that runs backwards locks the gap beyond its neighbour too.
        let is_beyond = self.is_neighbour(holder, held.entry);
        if is_beyond || tried.iter().any(|entry| self.is_near(&holder.scanned, *entry)) {
            return Some(Kind::Gap);
        }
        self.is_near_check(holder, held.entry).then_some(Kind::DuplicateCheck)
    }

    fn record_wait(&self, session: usize, is_exclusive: bool, held: &Lock) -> Option<Kind> {
        let entry = held.entry;
        let own = &self.after.latest[session];
        let holder = self.footprint(held);
        if !self.before.exists(entry) && self.theirs[held.session] == State::Idle {
            return Some(Kind::Deleted);
        }
        let mode = if is_exclusive { Mode::Exclusive } else { Mode::Shared };
        // One of the two has locked more than its statements needed.
        let spare = match holder.blocks(entry, mode) {
            true => own,
            false => holder,
        };
        if spare.passed.contains(&entry) {
            return Some(Kind::Unmatched);
        }
        let is_own_neighbour = own.mode(entry).is_none() && self.is_neighbour(own, entry);
        if is_own_neighbour || self.is_neighbour(spare, entry) {
            return Some(Kind::Neighbour);
        }
        let is_late = self.before.latecomers[session].contains(&(entry.table, entry.id));
        let has_waited = self.schedule.steps[self.step].session != session;
        if is_late && has_waited && self.schedule.sessions[session].level == Level::ReadCommitted {
            return Some(Kind::Overtaken);
        }
        let skips =
            |step: &usize| self.schedule.steps[*step].statement.patience() == Patience::SkipLocked;
        let is_passed = covers(&holder.scanned, entry) && holder.mode(entry).is_none();
        let steps = &self.before.transactions[held.session].steps;
        if is_passed && entry.index != Index::Primary && steps.iter().any(skips) {
            return Some(Kind::Skipped);
        }
        if self.is_near_check(spare, entry) {
            return Some(Kind::DuplicateCheck);
        }
        let fails = matches!(&self.ours[session], State::Ended(it) if it.starts_with("error"));
        fails.then_some(Kind::Duplicate)
    }

    /// The model knows what a statement has locked only if it ran to its end.
    fn by_holder(&self, held: &Lock) -> Option<Kind> {
        let names_table =
            |step: &usize| self.schedule.steps[*step].statement.names(held.entry.table);
        if self.theirs[held.session] != State::Idle && names_table(&self.step_of(held.session)) {
            return Some(Kind::Unfinished);
        }
        let is_loose = self.schedule.sessions[held.session].level == Level::ReadCommitted;
        if is_loose && held.has_record() && covers(&self.footprint(held).scanned, held.entry) {
            return Some(Kind::Unmatched);
        }
        self.before.transactions[held.session]
            .failed
            .iter()
            .any(names_table)
            .then_some(Kind::Failed)
    }

    /// Whether the entry, or another of its row, lies just outside a range that was scanned.
    fn is_neighbour(&self, footprint: &Footprint, entry: Entry) -> bool {
        let is_just_outside = |entry: Entry| {
            let is_outside = |span: &Span| !span.contains(&entry) && self.touches(span, entry);
            footprint.scanned.iter().any(is_outside)
        };
        let of_row = self.locks.iter().map(|lock| lock.entry).filter(|other| {
            entry.index == Index::Primary && (other.table, other.id) == (entry.table, entry.id)
        });
        of_row.chain([entry]).any(is_just_outside)
    }

    /// InnoDB's check of a unique index locks the next entry too, and the gaps before both.
    fn is_near_check(&self, footprint: &Footprint, entry: Entry) -> bool {
        let mut checked = footprint.tried.iter().filter(|it| it.index != Index::Plain);
        checked.any(|it| {
            let key = Entry { id: i32::MIN, ..*it }..=Entry { id: i32::MAX, ..*it };
            self.touches(&key, entry)
        })
    }

    fn is_near(&self, spans: &[Span], entry: Entry) -> bool {
        spans.iter().any(|span| self.touches(span, entry))
    }

    fn touches(&self, span: &Span, entry: Entry) -> bool {
        span.contains(&entry)
            || self.is_clear(entry, *span.start())
            || self.is_clear(*span.end(), entry)
    }

    /// Whether both are in one index, in this order, with no lasting entry between them.
    fn is_clear(&self, low: Entry, high: Entry) -> bool {
        (low.table, low.index) == (high.table, high.index)
            && low <= high
            && self.before.lasting.range(low..high).all(|entry| *entry == low)
    }
}

//! Follows a server's run, and objects when a statement ends as it may not.
//!
//! The model never decides who waits. It takes each statement to run whole at the moment when it
//! ends, and then asks for two things: the outcome is that of the rows at that moment, and the
//! footprint conflicts with that of no open transaction. MySQL's runs are held to it as well as
//! ours, which is what checks the model.

use std::collections::{BTreeMap, BTreeSet};

use super::evaluate::{Evaluation, read_mode};
use super::footprint::Footprint;
use super::rows::{Entry, Row, Rows, Table, entries_of, has_entry, rows_of};
use super::schedule::{Level, Schedule, Session};
use super::side::{DEADLOCK, REFUSED, State, Turn};
use super::statement::{Patience, Statement};

/// Each doubles the outcomes that are tried.
const MOST_LATECOMERS: usize = 8;

#[derive(Clone, Default)]
pub(super) struct Transaction {
    /// `None` deletes the row.
    writes: BTreeMap<(Table, i32), Option<Row>>,
    snapshot: Option<Rows>,
    pub(super) footprint: Footprint,
    /// The steps that it has begun.
    pub(super) steps: Vec<usize>,
    /// Those of them that failed.
    pub(super) failed: Vec<usize>,
}

#[derive(Clone)]
pub(super) struct Model<'a> {
    schedule: &'a Schedule,
    pub(super) committed: Rows,
    pub(super) transactions: Vec<Transaction>,
    /// The footprint of each session's latest statement that ended.
    pub(super) latest: Vec<Footprint>,
    /// The entries that have been there from the start, with no write to remove them.
    pub(super) lasting: BTreeSet<Entry>,
    /// The session whose step this turn is. Any other statement that ends has waited.
    stepping: usize,
    /// Which sessions have a statement under way that others have overtaken with a write.
    overtaken: Vec<bool>,
    /// For each session, the rows that came when its statement may have passed their place already.
    pub(super) latecomers: Vec<BTreeSet<(Table, i32)>>,
    /// A statement under READ COMMITTED was overtaken. It has protected nothing behind it, so it may
    /// or may not have seen the write, and the model may be wrong from here on.
    pub(super) is_in_doubt: bool,
}

impl<'a> Model<'a> {
    pub(super) fn new(schedule: &'a Schedule) -> Self {
        let sessions = schedule.sessions.len();
        Self {
            schedule,
            committed: schedule.rows.clone(),
            transactions: vec![Transaction::default(); sessions],
            latest: vec![Footprint::default(); sessions],
            lasting: entries_of(&schedule.rows).collect(),
            stepping: 0,
            overtaken: vec![false; sessions],
            latecomers: vec![BTreeSet::new(); sessions],
            is_in_doubt: false,
        }
    }

    pub(super) fn follow(&mut self, turn: &Turn) -> Result<(), String> {
        let session = self.schedule.steps[turn.step].session;
        self.transactions[session].steps.push(turn.step);
        self.overtaken[session] = false;
        self.latecomers[session].clear();
        self.stepping = session;
        let mut ended = Vec::new();
        for (session, state) in turn.states.iter().enumerate() {
            match state {
                State::Ended(outcome) if outcome == DEADLOCK => self.end(session, false),
                State::Ended(outcome) => ended.push((session, outcome.as_str())),
                State::Idle | State::Waiting => {}
            }
        }
        // The step's own statement most likely let the others go on.
        ended.sort_by_key(|(other, _)| *other != session);
        self.follow_in_some_order(&ended)
    }

    fn follow_in_some_order(&mut self, ended: &[(usize, &str)]) -> Result<(), String> {
        if let [(session, outcome)] = ended {
            return self.finish(*session, outcome);
        }
        let mut objection = None;
        for (position, (session, outcome)) in ended.iter().enumerate() {
            let mut next = self.clone();
            let rest = [&ended[..position], &ended[position + 1..]].concat();
            match next.finish(*session, outcome).and_then(|()| next.follow_in_some_order(&rest)) {
                Ok(()) => {
                    *self = next;
                    return Ok(());
                }
                Err(reason) => objection = objection.or(Some((reason, next.is_in_doubt))),
            }
        }
        let Some((reason, is_in_doubt)) = objection else { return Ok(()) };
        self.is_in_doubt = is_in_doubt;
        Err(reason)
    }

    /// The statement that the session began last.
    pub(super) fn statement(&self, session: usize) -> Option<&'a Statement> {
        let step = self.transactions[session].steps.last()?;
        Some(&self.schedule.steps[*step].statement)
    }

    pub(super) fn is_plain_read(&self, session: usize) -> bool {
        matches!(self.statement(session), Some(Statement::Select { lock: None, .. }))
            && read_mode(self.schedule.sessions[session], None).is_none()
    }

    /// Whether the entry is there for anybody, committed or not.
    pub(super) fn exists(&self, entry: Entry) -> bool {
        has_entry(&self.committed, entry)
            || self.transactions.iter().any(|it| it.footprint.added.contains(&entry))
    }

    fn finish(&mut self, session: usize, outcome: &str) -> Result<(), String> {
        let Session { level, autocommit } = self.schedule.sessions[session];
        let Some(statement) = self.statement(session) else { return Ok(()) };
        self.is_in_doubt |= level == Level::ReadCommitted && self.overtaken[session];
        let is_end = matches!(statement, Statement::Commit | Statement::Rollback);
        if outcome.starts_with("error") {
            let transaction = &mut self.transactions[session];
            transaction.failed.extend(transaction.steps.last());
        }
        let is_refused = statement.patience() == Patience::NoWait && outcome == REFUSED;
        if !is_end && !is_refused {
            self.evaluate(session, statement, outcome)?;
        }
        if is_end || autocommit {
            self.end(session, !matches!(statement, Statement::Rollback));
        }
        Ok(())
    }

    fn evaluate(
        &mut self,
        session: usize,
        statement: &Statement,
        outcome: &str,
    ) -> Result<(), String> {
        let number = session + 1;
        let view = self.view(session);
        let skips = statement.patience() == Patience::SkipLocked;
        let level = self.schedule.sessions[session].level;
        let may_miss = session != self.stepping && level == Level::ReadCommitted;
        // Each choice of the rows that it passed over.
        let mut choices = vec![Vec::new()];
        if let Some(scan) = statement.scan().filter(|_| skips) {
            let is_given = |row: &Row| outcome.split("; ").any(|it| it == row.text(" "));
            let others = rows_of(&view, scan.table).filter(|row| !is_given(row));
            choices[0].extend(others.map(|row| (scan.table, row.id)));
        }
        for key in self.latecomers[session].iter().filter(|_| may_miss).take(MOST_LATECOMERS) {
            choices.extend(choices.clone().into_iter().map(|keys| [keys, vec![*key]].concat()));
        }
        let run = |skipped: &Vec<_>| {
            let mut evaluation =
                Evaluation::new(view.clone(), self.schedule.sessions[session], skipped.clone());
            (evaluation.run(statement), evaluation)
        };
        let fitting = choices.iter().map(run).find(|(expected, _)| expected == outcome);
        let (expected, evaluation) = fitting.unwrap_or_else(|| run(&choices[0]));
        let Evaluation { rows, mut footprint, .. } = evaluation;
        if may_miss {
            // It may have left these behind before it came to wait.
            footprint.met.clear();
            footprint.searched.clear();
        }
        if skips {
            footprint.searched.clear();
            // With a record, InnoDB skips the gap before it. It may do so for another's neighbour.
            let is_alone = self.transactions.iter().filter(|it| !it.steps.is_empty()).count() == 1;
            footprint.protected.retain(|_| is_alone);
        }
        for (other, holder) in self.transactions.iter().enumerate().filter(|it| it.0 != session) {
            if let Some(reason) = footprint.conflict(&holder.footprint) {
                return Err(format!("{number} went ahead, though {} {reason}", other + 1));
            }
        }
        if outcome != expected {
            return Err(format!("{number} gave `{outcome}`, where the rows give `{expected}`"));
        }
        let transaction = &mut self.transactions[session];
        for key in view.keys().chain(rows.keys()).filter(|key| view.get(key) != rows.get(key)) {
            transaction.writes.insert(*key, rows.get(key).copied());
            self.overtaken.fill(true);
            for latecomers in &mut self.latecomers {
                latecomers.insert(*key);
            }
            let entries = view.get(key).into_iter().flat_map(|row| row.entries(key.0));
            for entry in entries.filter(|entry| !has_entry(&rows, *entry)) {
                self.lasting.remove(&entry);
            }
        }
        transaction.footprint.absorb(&footprint);
        self.latest[session] = footprint;
        Ok(())
    }

    fn view(&mut self, session: usize) -> Rows {
        let keeps_snapshot = self.schedule.sessions[session].level != Level::ReadCommitted;
        let reads_snapshot = keeps_snapshot && self.is_plain_read(session);
        let transaction = &mut self.transactions[session];
        let mut rows = match reads_snapshot {
            true => transaction.snapshot.get_or_insert_with(|| self.committed.clone()).clone(),
            false => self.committed.clone(),
        };
        transaction.write_to(&mut rows);
        rows
    }

    fn end(&mut self, session: usize, commits: bool) {
        let transaction = std::mem::take(&mut self.transactions[session]);
        if commits && !transaction.writes.is_empty() {
            // An UPDATE may have passed over these while they were not committed.
            let inserted = transaction.writes.keys().filter(|it| !self.committed.contains_key(it));
            for other in 0..self.transactions.len() {
                if matches!(self.statement(other), Some(Statement::Update { .. })) {
                    self.latecomers[other].extend(inserted.clone());
                }
            }
            transaction.write_to(&mut self.committed);
            self.overtaken.fill(true);
        }
    }
}

impl Transaction {
    fn write_to(&self, rows: &mut Rows) {
        for (key, row) in &self.writes {
            match row {
                Some(row) => rows.insert(*key, *row),
                None => rows.remove(key),
            };
        }
    }
}

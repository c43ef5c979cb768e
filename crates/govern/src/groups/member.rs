//! The steps of a statement, as its session calls them: `begin`, `admit`, `planned`, `judge`, `settle`.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use reckon_error::Result;
use reckon_insight::{ConnectionHandle, DEFAULT_GROUP};
use reckon_meter::{Counts, Ledger, MemoryScope, Totals};

use super::Governor;
use super::rules::Likeness;
use super::seat::{Run, Seat, State};

/// How much of its group's limits a statement is under. Every statement is charged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Oversight {
    /// For what frees locks or lifts limits, and so must get through.
    None,
    /// The rate, the priority and the memory limit.
    Limits,
    /// The same at low priority, for the server's own statements.
    Background,
    /// The limits, the runaway rules and the watches.
    Rules,
}

/// A connection's place in the groups.
pub struct Member(Arc<Seat>);

impl Governor {
    pub fn join(self: &Arc<Self>, connection: ConnectionHandle) -> Member {
        let _server = MemoryScope::server();
        let group = self.group_or_default(DEFAULT_GROUP);
        let state = Mutex::new(State { group, unbooked: Default::default(), run: None });
        let seat = Arc::new(Seat { governor: self.clone(), connection, state });
        self.seats.lock().insert(seat.connection.id(), seat.clone());
        Member(seat)
    }
}

impl Member {
    /// Between statements, or before one is admitted. A group that does not exist means `default`.
    pub fn enter(&self, group: &str) {
        self.follow(&mut self.0.state.lock(), group);
    }

    pub fn begin(&self, ledger: &Arc<Ledger>, group: &str) {
        let mut state = self.0.state.lock();
        self.follow(&mut state, group);
        state.run = Some(Run::new(ledger.clone()));
    }

    /// Call it once the statement has its text. It waits for the group's debt to be paid.
    pub fn admit(&self, ledger: &Ledger, oversight: Oversight) -> Result<()> {
        let (seat, mut state) = (&self.0, self.0.state.lock());
        state.run.iter_mut().for_each(|run| run.oversight = Some(oversight));
        if !seat.oversee(&mut state) {
            return Ok(());
        }
        seat.heed_watch(&mut state, Likeness::Exact);
        seat.heed_watch(&mut state, Likeness::Similar);
        seat.charge(&mut state, &Totals::default());
        drop(state);
        seat.pace(ledger);
        Ok(ledger.check()?)
    }

    /// Call it once the statement has the plan that it will run.
    pub fn planned(&self, ledger: &Ledger) -> Result<()> {
        if ledger.is_supervised() {
            self.0.heed_watch(&mut self.0.state.lock(), Likeness::Plan);
            ledger.check()?;
        }
        Ok(())
    }

    /// Applies the rules for the last time, while the statement can still be undone. `uncommitted`
    /// gives what its writes will cost. Puts the reason into the error of one that was stopped.
    pub fn judge<T>(
        &self,
        ledger: &Ledger,
        outcome: Result<T>,
        uncommitted: impl FnOnce() -> Counts,
    ) -> Result<T> {
        let seat = &self.0;
        if outcome.is_err()
            && seat.state.lock().run.as_ref().is_some_and(|it| it.oversight.is_none())
        {
            // A text that does not parse has to wait its turn too.
            let _ = self.admit(ledger, Oversight::Limits);
        }
        if !ledger.is_supervised() {
            return outcome;
        }
        let mut totals = ledger.totals();
        if outcome.is_ok() {
            let Counts { commits, written_bytes, .. } = uncommitted();
            totals.commits += commits;
            totals.written_bytes += written_bytes;
        }
        let mut state = seat.state.lock();
        seat.apply_rules(&mut state, &totals);
        let Some(run) = &mut state.run else { return outcome };
        run.oversight = Some(Oversight::None);
        let (verdict, has_new_watch) = (run.verdict.take(), run.has_new_watch);
        drop(state);
        if has_new_watch {
            seat.governor.save_or_warn();
        }
        verdict.map_or(outcome, Err)
    }

    /// `totals` are those that every view shows.
    pub fn settle(&self, totals: &Totals, is_execution: bool) {
        let mut state = self.0.state.lock();
        self.0.charge(&mut state, totals);
        let Some(mut run) = state.run.take() else { return };
        state.group.report_memory(&mut run.reported_bytes, 0);
        state.unbooked += run.usage(totals);
        state.unbooked.statements += u64::from(is_execution);
    }

    /// That of the running statement, or of the last. It reuses the memory of `name`.
    pub fn copy_group_name(&self, name: &mut String) {
        name.clone_from(&self.0.state.lock().group.name);
    }

    fn follow(&self, state: &mut State, group: &str) {
        if state.group.name != group || state.group.is_dropped.load(Relaxed) {
            self.0.move_to(state, self.0.governor.group_or_default(group));
        }
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        let _server = MemoryScope::server();
        let unfinished = self.0.state.lock().run.as_ref().map(|run| run.ledger.totals());
        unfinished.inspect(|totals| self.settle(totals, true));
        self.0.state.lock().hand_over();
        self.0.governor.seats.lock().remove(&self.0.connection.id());
    }
}

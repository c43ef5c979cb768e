//! The steps of a statement, as its session calls them: `begin`, `admit`, `planned`, `check_rules`, `settle`.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use reckon_error::Result;
use reckon_insight::{ConnectionHandle, DEFAULT_GROUP};
use reckon_meter::{Counts, Ledger, ServerArc, Totals};

use super::Governor;
use super::rules::Likeness;
use super::supervisor::{ConnectionState, ConnectionSupervisor, GovernedStatement, Oversight};

/// A connection's place in the groups.
pub struct Member(ServerArc<ConnectionSupervisor>);

impl Governor {
    pub fn join(self: &Arc<Self>, connection: ConnectionHandle) -> Member {
        let group = self.group_or_default(DEFAULT_GROUP);
        let state = Mutex::new(ConnectionState { group, unbooked: Default::default(), run: None });
        let supervisor =
            ServerArc::share(|| ConnectionSupervisor { governor: self.clone(), connection, state });
        self.supervisors
            .lock()
            .change(|all| all.insert(supervisor.connection.id(), Arc::clone(&supervisor)));
        Member(supervisor)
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
        state.run = Some(GovernedStatement::new(ledger.clone()));
    }

    /// Call it once the statement has its text. It waits for the group's debt to be paid.
    pub fn admit(&self, ledger: &Ledger, oversight: Oversight) -> Result<()> {
        let supervisor = &self.0;
        let mut state = self.0.state.lock();
        if let Some(run) = &mut state.run {
            run.oversight = Some(oversight);
        }
        if !supervisor.supervise_if_needed(&mut state) {
            return Ok(());
        }
        supervisor.apply_watch(&mut state, Likeness::Exact);
        supervisor.apply_watch(&mut state, Likeness::Similar);
        supervisor.charge(&mut state, &Totals::default());
        drop(state);
        supervisor.pace(ledger);
        Ok(ledger.check()?)
    }

    /// Call it once the statement has the plan that it will run.
    pub fn planned(&self, ledger: &Ledger) -> Result<()> {
        if ledger.is_supervised() {
            self.0.apply_watch(&mut self.0.state.lock(), Likeness::Plan);
            ledger.check()?;
        }
        Ok(())
    }

    /// Applies the rules for the last time, while the statement can still be undone. `uncommitted`
    /// gives what its writes will cost. Puts the reason into the error of one that was stopped.
    pub fn check_rules<T>(
        &self,
        ledger: &Ledger,
        outcome: Result<T>,
        uncommitted: impl FnOnce() -> Counts,
    ) -> Result<T> {
        let supervisor = &self.0;
        if outcome.is_err()
            && supervisor.state.lock().run.as_ref().is_some_and(|it| it.oversight.is_none())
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
        let mut state = supervisor.state.lock();
        supervisor.apply_rules(&mut state, &totals);
        let Some(run) = &mut state.run else { return outcome };
        run.oversight = Some(Oversight::None);
        let stop_reason = run.stop_reason.take();
        let has_new_watch = run.has_new_watch;
        drop(state);
        if has_new_watch {
            supervisor.governor.save_or_warn();
        }
        stop_reason.map_or(outcome, Err)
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
    /// While it holds others up, the running statement does not wait for its units. It pays later.
    pub fn hurry(&self, is_hurried: bool) {
        self.0.state.lock().run.iter_mut().for_each(|run| run.is_hurried = is_hurried);
    }

    pub fn copy_group_name(&self, name: &mut String) {
        name.clone_from(&self.0.state.lock().group.name);
    }

    fn follow(&self, state: &mut ConnectionState, group: &str) {
        if state.group.name != group || state.group.is_dropped.load(Relaxed) {
            self.0.move_to(state, self.0.governor.group_or_default(group));
        }
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        let unfinished = self.0.state.lock().run.as_ref().map(|run| run.ledger.totals());
        if let Some(totals) = unfinished {
            self.settle(&totals, true);
        }
        self.0.state.lock().flush_usage();
        self.0.governor.supervisors.lock().change(|all| all.remove(&self.0.connection.id()));
    }
}

//! Marks a statement that breaks its group's rules or matches a watch, and acts on it.

use reckon_error::Error;
use reckon_meter::Totals;

use super::history::Cause;
use super::rules::{Action, Likeness};
use super::stored::now_ms;
use super::supervisor::{ConnectionState, ConnectionSupervisor, set_priority};
use super::{Oversight, Pattern, errors};

impl ConnectionSupervisor {
    pub(super) fn apply_rules(&self, state: &mut ConnectionState, totals: &Totals) {
        let Some((run, group)) = state.limited() else { return };
        if run.oversight != Some(Oversight::Rules) || run.is_marked {
            return;
        }
        let definition = group.definition.load();
        let Some(limit) = &definition.query_limit else { return };
        let Some(threshold) = limit.passed(totals, run.started.elapsed()) else { return };

        let rule = threshold.to_string();
        run.is_marked = true;
        if let Some(pattern) = limit.watch.and_then(|likeness| self.pattern(likeness)) {
            self.governor.watch_runaway(group, pattern, rule.clone());
            run.has_new_watch = true;
        }
        let reason = errors::runaway(&group.name, &rule);
        self.record(state, &limit.action, Some(&rule), false);
        self.act(state, &limit.action, reason);
    }

    pub(super) fn apply_watch(&self, state: &mut ConnectionState, likeness: Likeness) {
        let Some((run, group)) = state.limited() else { return };
        let is_running = run.ledger.cancelled().is_none();
        if run.oversight != Some(Oversight::Rules) || !is_running || group.watches.is_empty() {
            return;
        }
        let Some(watch) = self.pattern(likeness).and_then(|it| group.watches.find(&it)) else {
            return;
        };
        // A milder watch must not shield a statement from the rules.
        let limit = &group.definition.load().query_limit;
        run.is_marked |= limit.as_ref().is_some_and(|limit| limit.action == watch.action);
        self.record(state, &watch.action, watch.origin.as_ref().map(|(_, rule)| &**rule), true);
        self.act(state, &watch.action, errors::quarantined(watch.id));
    }

    fn pattern(&self, likeness: Likeness) -> Option<Pattern> {
        let (sql, plan) = self.connection.statement();
        Pattern::of(likeness, &*sql?, plan.map(|plan| plan.digest))
    }

    fn record(&self, state: &ConnectionState, action: &Action, rule: Option<&str>, by_watch: bool) {
        let governor = &self.governor;
        let (Some(sql), plan) = self.connection.statement() else { return };
        let cause = || Cause {
            group: state.group.name.clone(),
            by_watch,
            action: action.clone(),
            rule: rule.map(str::to_owned),
            sql_digest: sql.digest.to_string(),
            plan_digest: plan.as_ref().map(|plan| plan.digest.to_string()).unwrap_or_default(),
            server: governor.instance.clone(),
        };
        governor.history.lock().change(|history| {
            history.add_runaway(cause(), &sql.sample, now_ms(), &governor.stored);
        });
    }

    fn act(&self, state: &mut ConnectionState, action: &Action, reason: Error) {
        if let Some(Ok(target)) = action.target().map(|name| self.governor.group(name)) {
            self.move_to(state, target);
        }
        let Some((run, group)) = state.limited() else { return };
        run.is_cooled |= *action == Action::CoolDown;
        set_priority(run, group);
        if *action == Action::Kill {
            run.stop(reason);
        }
    }
}

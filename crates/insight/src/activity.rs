//! What a connection is doing, as other threads see it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use reckon_meter::{Interrupt, Ledger, Totals};
use reckon_sql::Digest;

use crate::clock::Moment;
use crate::identity::{Client, PlanInfo, SqlInfo};
use crate::insight::Shared;
use crate::kept::Kept;
use crate::pending::Pending;
use crate::top_sql::Cost;

/// How long a statement's cost is held back for the plan that it will go to. With a tick each
/// second, a statement that stays without one still shows within two.
const PLANNING_GRACE: Duration = Duration::from_millis(500);

pub(crate) struct Activity {
    pub(crate) client: Kept<Client>,
    pub(crate) statement: Option<Statement>,
    pub(crate) pending: Pending,
    /// When the running statement began, or the last command ended.
    pub(crate) since: Instant,
    /// Whether the registry lists the connection for the collector.
    pub(crate) is_watched: bool,
    pub(crate) is_killed: bool,
    /// Of the last statement that ended.
    pub(crate) last_digest: Option<Digest>,
}

/// The statement that a connection is running, or else the one that it ran last.
pub struct LatestStatement {
    pub user: String,
    pub digest: Option<Digest>,
    /// Normalized. It is known only while the statement runs.
    pub text: Option<String>,
}

pub(crate) struct Statement {
    pub(crate) ledger: Arc<Ledger>,
    pub(crate) sql: Option<Arc<SqlInfo>>,
    pub(crate) plan: Option<Arc<PlanInfo>>,
    /// Whether `plan` is final, even if it is `None`.
    pub(crate) is_planned: bool,
    /// How much of the ledger Top SQL has been given.
    booked: Cost,
}

impl Statement {
    pub(crate) fn new(ledger: Arc<Ledger>) -> Statement {
        Statement { ledger, sql: None, plan: None, is_planned: false, booked: Cost::default() }
    }

    /// The part of `totals` that no earlier call has returned.
    pub(crate) fn take_unbooked(&mut self, totals: &Totals) -> Cost {
        let unbooked = Cost {
            cpu_ns: own_cpu_ns(totals).saturating_sub(self.booked.cpu_ns),
            processed_keys: totals.processed_keys.saturating_sub(self.booked.processed_keys),
            request_units: (totals.request_units() - self.booked.request_units).max(0.0),
            mem_peak_bytes: totals.mem_peak_bytes,
            ..Cost::default()
        };
        self.booked.add(&unbooked);
        unbooked
    }
}

/// Other nodes book the time that they spend on a statement themselves.
fn own_cpu_ns(totals: &Totals) -> u64 {
    totals.cpu_ns.saturating_sub(totals.peer_cpu_ns)
}

impl Activity {
    pub(crate) fn new(client: Kept<Client>) -> Activity {
        Activity {
            client,
            statement: None,
            pending: Pending::default(),
            since: Instant::now(),
            is_watched: false,
            is_killed: false,
            last_digest: None,
        }
    }

    pub(crate) fn latest_statement(&self) -> LatestStatement {
        let running = self.statement.as_ref().and_then(|statement| statement.sql.as_deref());
        LatestStatement {
            user: self.client.user.clone(),
            digest: running.map(|sql| sql.digest).or(self.last_digest),
            text: running.map(|sql| sql.normalized.clone()),
        }
    }

    pub(crate) fn interrupt(&self) {
        if let Some(statement) = &self.statement {
            statement.ledger.cancel(Interrupt::Killed);
        }
    }

    /// Books what the running statement has spent so far. Returns the CPU time that it holds back
    /// instead, while the statement does not know whose it is.
    pub(crate) fn book_running(&mut self, now: Moment, shared: &Shared) -> u64 {
        let Some(statement) = &mut self.statement else { return 0 };
        let totals = statement.ledger.totals_with_running_jobs();
        let awaits_plan = !statement.is_planned && now.instant - self.since < PLANNING_GRACE;
        if statement.sql.is_none() || awaits_plan {
            return own_cpu_ns(&totals).saturating_sub(statement.booked.cpu_ns);
        }
        let cost = statement.take_unbooked(&totals);
        let (sql, plan) = (statement.sql.as_deref(), statement.plan.as_deref());
        let entry = self.pending.entry(sql, plan, &self.client, shared);
        entry.add_cost(&cost);
        if let Some(example) = &entry.example {
            let mut tally = shared.tally.lock();
            let seen = tally.clock.time_of(Instant::now());
            tally.summaries.note_plan(example, seen);
        }
        0
    }
}

//! What a connection is doing, as other threads see it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use reckon_meter::{Interrupt, Ledger, ServerArc, ServerOwned, Totals};
use reckon_sql::Digest;

use crate::clock::Moment;
use crate::collect::pending::Pending;
use crate::collect::progress::Progress;
use crate::identity::{Client, PlanInfo, SqlInfo};
use crate::keep::costs::Cost;
use crate::keep::records::Records;

/// How long a statement's cost is held back for the plan that it will go to. With a tick each
/// second, a statement that stays without one still shows within two.
const PLANNING_GRACE: Duration = Duration::from_millis(500);

pub(crate) struct Activity {
    pub(crate) client: ServerArc<Client>,
    pub(crate) statement: Option<CurrentStatement>,
    pub(crate) pending: ServerOwned<Pending>,
    /// CPU time outside statements that is not flushed yet: logins, pings and the like.
    pub(crate) other_cpu_ns: u64,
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

pub(crate) struct CurrentStatement {
    pub(crate) ledger: Arc<Ledger>,
    pub(crate) sql: Option<Arc<SqlInfo>>,
    pub(crate) plan: Option<Arc<PlanInfo>>,
    /// Whether `plan` is final, even if it is `None`.
    pub(crate) is_planned: bool,
    pub(crate) progress: Option<Progress>,
    /// How much of the ledger Top SQL has been given.
    booked: Cost,
}

impl CurrentStatement {
    pub(crate) fn new(ledger: Arc<Ledger>) -> CurrentStatement {
        CurrentStatement {
            ledger,
            sql: None,
            plan: None,
            is_planned: false,
            progress: None,
            booked: Cost::default(),
        }
    }

    pub(crate) fn sql(&self) -> Option<&SqlInfo> {
        self.sql.as_deref()
    }

    pub(crate) fn plan(&self) -> Option<&PlanInfo> {
        self.plan.as_deref()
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
    pub(crate) fn new(client: ServerArc<Client>) -> Activity {
        Activity {
            client,
            statement: None,
            pending: ServerOwned::default(),
            other_cpu_ns: 0,
            since: Instant::now(),
            is_watched: false,
            is_killed: false,
            last_digest: None,
        }
    }

    pub(crate) fn latest_statement(&self) -> LatestStatement {
        let running = self.statement.as_ref().and_then(CurrentStatement::sql);
        LatestStatement {
            user: self.client.user.clone(),
            digest: running.map(|sql| sql.digest).or(self.last_digest),
            text: running.map(|sql| sql.normalized.clone()),
        }
    }

    /// If the whole `connection` has been cancelled, its statement is given that reason.
    pub(crate) fn interrupt(&self, connection: &Ledger) {
        if let Some(statement) = &self.statement {
            statement.ledger.cancel(connection.cancelled().unwrap_or(Interrupt::Killed));
        }
    }

    /// Books what the running statement has spent so far. Returns the CPU time that it holds back
    /// instead, while the statement does not know whose it is.
    pub(crate) fn book_running(&mut self, now: Moment, records: &Records) -> u64 {
        let Some(statement) = &mut self.statement else { return 0 };
        let totals = statement.ledger.totals_with_running_jobs();
        let awaits_plan = !statement.is_planned && now.instant - self.since < PLANNING_GRACE;
        if statement.sql.is_none() || awaits_plan {
            return own_cpu_ns(&totals).saturating_sub(statement.booked.cpu_ns);
        }
        let cost = statement.take_unbooked(&totals);
        self.pending.change(|pending| {
            let entry = pending.entry(statement.sql(), statement.plan(), &self.client, records);
            entry.add_cost(&cost);
            if let Some(example) = &entry.example {
                records.tally.lock().change(|tally| {
                    let seen = tally.clock.time_of(Instant::now());
                    tally.summaries.note_plan(example, seen);
                });
            }
        });
        0
    }

    /// Moves all that it has booked into the tally.
    pub(crate) fn flush(&mut self, records: &Records) {
        records.tally.lock().change(|tally| {
            self.pending.change(|pending| pending.flush(tally));
            tally.add_connection_cpu(std::mem::take(&mut self.other_cpu_ns));
        });
    }
}

//! A connection and its running statement, as their own thread sees them.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use reckon_meter::{
    Attached, Ledger, MemoryScope, ServerArc, ServerOwned, Totals, attach, current_thread_id,
    take_thread_cpu_ns,
};
use reckon_profiler::{ThreadGuard, defer_label, set_label};

use crate::collect::activity::{Activity, CurrentStatement};
use crate::collect::handle::{ConnectionHandle, DEFAULT_GROUP};
use crate::collect::recorder::Recorder;
use crate::collect::registry::{Close, Process};
use crate::identity::{Client, Digests, PlanInfo, SqlInfo};
use crate::keep::costs::Cost;
use crate::keep::slow_log::SlowQuery;
use crate::keep::summary::{SumAndMax, Sums};
use crate::report::{Outcome, Report};

/// An entry of the process list. It stays on the thread that made it, and runs one statement at a
/// time. The entry goes when this and its statement have both been dropped.
pub struct Connection(Rc<Link>);

/// What a connection shares with its running statement.
struct Link {
    recorder: Arc<Recorder>,
    process: ServerArc<Process>,
    _sampled: Option<ThreadGuard>,
}

impl Connection {
    pub(crate) fn open(
        recorder: &Arc<Recorder>,
        user: &str,
        host: String,
        close: Option<Close>,
    ) -> Self {
        let process = |id| Process {
            id,
            host,
            ledger: Ledger::child_of(Ledger::server()),
            thread_id: current_thread_id(),
            close,
            activity: Mutex::new(Activity::new(Client::new(user, None, DEFAULT_GROUP))),
        };
        let process = recorder.registry.lock().change(|registry| registry.add(process));
        Connection(Rc::new(Link {
            recorder: Arc::clone(recorder),
            process,
            _sampled: recorder.profiler.as_ref().map(|profiler| profiler.register_thread()),
        }))
    }

    pub fn id(&self) -> u32 {
        self.0.process.id
    }

    pub fn handle(&self) -> ConnectionHandle {
        ConnectionHandle(self.0.process.clone())
    }

    /// The session's ledger, which is the parent of each statement's.
    pub fn ledger(&self) -> &Arc<Ledger> {
        &self.0.process.ledger
    }

    /// Whether `KILL CONNECTION` has named it. Its statements then start out cancelled.
    pub fn is_killed(&self) -> bool {
        self.0.process.activity.lock().is_killed
    }

    pub fn set_user(&self, user: &str) {
        let client = &mut self.0.process.activity.lock().client;
        if client.user != user {
            *client = Client::new(user, client.schema.as_deref(), &client.group);
        }
    }

    pub fn set_schema(&self, schema: Option<&str>) {
        let client = &mut self.0.process.activity.lock().client;
        if client.schema.as_deref() != schema {
            *client = Client::new(&client.user, schema, &client.group);
        }
    }

    /// Books the thread's CPU time since the last statement or command as `connections`.
    pub fn command_finished(&self) {
        let cpu_ns = take_thread_cpu_ns();
        let mut activity = self.0.watched_activity();
        activity.other_cpu_ns += cpu_ns;
        if activity.statement.is_none() {
            activity.since = Instant::now();
            set_label(0);
        }
    }

    /// Opens a ledger, and gives it this thread's allocations and CPU time.
    pub fn start_statement(&self) -> Running {
        let ledger = Ledger::child_of(self.ledger());
        let mut activity = self.0.watched_activity();
        debug_assert!(activity.statement.is_none(), "a connection runs one statement at a time");
        activity.since = Instant::now();
        activity.statement = Some(CurrentStatement::new(Arc::clone(&ledger)));
        if activity.is_killed {
            activity.interrupt(self.ledger());
        }
        drop(activity);
        defer_label();
        let attached = Some(attach(&ledger));
        Running { link: Rc::clone(&self.0), ledger, attached, from_cache: false, warnings: 0 }
    }
}

impl Link {
    /// For a change that the collector must come to see.
    fn watched_activity(&self) -> MutexGuard<'_, Activity> {
        let mut activity = self.process.activity.lock();
        if !activity.is_watched {
            let mut registry = self.recorder.registry.lock();
            registry.change(|it| it.watched.insert(self.process.id, self.process.clone()));
            activity.is_watched = true;
        }
        activity
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let mut activity = self.process.activity.lock();
        activity.other_cpu_ns += take_thread_cpu_ns();
        activity.flush(&self.recorder.records);
        activity.pending = ServerOwned::default();
        self.recorder.registry.lock().change(|registry| registry.remove(&self.process));
    }
}

/// A statement under way. Dropping it unfinished books it as failed.
///
/// It keeps no [`SqlInfo`] or [`PlanInfo`] past its end, and lets go of them under its own ledger.
#[must_use = "the statement ends when this is dropped"]
pub struct Running {
    link: Rc<Link>,
    ledger: Arc<Ledger>,
    attached: Option<Attached>,
    from_cache: bool,
    warnings: u64,
}

impl Running {
    pub fn ledger(&self) -> &Arc<Ledger> {
        &self.ledger
    }

    /// Names the statement. A later call replaces the name and forgets the plan, as EXECUTE needs.
    pub fn set_sql(&mut self, sql: Arc<SqlInfo>) {
        if let Some(statement) = &mut self.link.process.activity.lock().statement {
            statement.sql = Some(sql);
            statement.plan = None;
            statement.is_planned = false;
        }
    }

    /// Labels the thread's samples, since the statement's start, and the ledger. A statement that
    /// has no plan but may run long should say so with `None`, or its samples wait for its end.
    pub fn set_plan(&mut self, plan: Option<Arc<PlanInfo>>, from_cache: bool) {
        self.from_cache = from_cache;
        let Activity { statement, pending, client, .. } = &mut *self.link.process.activity.lock();
        let Some(statement) = statement else { return };
        statement.plan = plan;
        statement.is_planned = true;
        let Some(sql) = statement.sql() else { return };
        let plan = statement.plan();
        // Having an entry is what makes the label known to the profiler.
        pending.change(|pending| {
            pending.entry(Some(sql), plan, client, &self.link.recorder.records);
        });
        let label = Digests::of(sql, plan).label();
        self.ledger.set_label(label);
        set_label(label);
    }

    /// How many warnings the statement raised.
    pub fn set_warnings(&mut self, count: u64) {
        self.warnings = count;
    }

    pub fn finish(mut self, outcome: Outcome) -> Report {
        self.end(outcome).unwrap_or_default()
    }

    /// `None` if it has ended already.
    fn end(&mut self, outcome: Outcome) -> Option<Report> {
        let totals = self.attached.take()?.finish();
        let records = &*self.link.recorder.records;
        let ended = Instant::now();
        let mut guard = self.link.process.activity.lock();
        let activity = &mut *guard;
        let mut statement = activity.statement.take()?;
        let wall = ended - std::mem::replace(&mut activity.since, ended);
        let is_slow = outcome.is_execution && wall >= outcome.slow_threshold;

        let mut cost = statement.take_unbooked(&totals);
        let sql = statement.sql();
        let plan = statement.plan();
        activity.pending.change(|pending| {
            let entry = pending.entry(sql, plan, &activity.client, records);
            if outcome.is_execution {
                cost = Cost { executions: 1, duration_ns: wall.as_nanos() as u64, ..cost };
                entry.add_execution(
                    &self.sums(&totals, &outcome, is_slow),
                    cost.duration_ns,
                    ended,
                );
            }
            entry.add_cost(&cost);
            if entry.is_full() {
                records.tally.lock().change(|tally| entry.flush(tally));
            }
        });
        activity.last_digest = sql.map(|sql| sql.digest);
        let slow_client = is_slow.then(|| activity.client.clone());
        drop(guard);

        if !statement.is_planned {
            set_label(sql.map_or(0, |sql| Digests::of(sql, plan).label()));
        }
        // Reading the next request is on the next statement's ledger, so it gets that label too.
        defer_label();
        let sql_digest = sql.map(|sql| sql.digest);
        let plan_digest = plan.map(|plan| plan.digest);
        let report = Report { totals, wall, sql_digest, plan_digest };
        if let Some(client) = slow_client {
            let query = || self.slow_query(&statement, &client, &report, &outcome);
            records.slow_log.with(|log| log.write(&query()));
        }
        release(statement);
        Some(report)
    }

    fn sums(&self, totals: &Totals, outcome: &Outcome, is_slow: bool) -> Sums {
        Sums {
            errors: outcome.failed.into(),
            warnings: self.warnings,
            slow: is_slow.into(),
            cpu_ns: totals.cpu_ns,
            request_units: totals.request_units(),
            mem_bytes: SumAndMax::of(totals.mem_peak_bytes),
            disk_bytes: SumAndMax::of(totals.disk_peak_bytes),
            processed_keys: SumAndMax::of(totals.processed_keys),
            skipped_keys: SumAndMax::of(totals.skipped_keys),
            cop_tasks: totals.cop_tasks,
            result_rows: outcome.result_rows,
            affected_rows: outcome.affected_rows,
            plan_cache_hits: self.from_cache.into(),
        }
    }

    #[cold]
    fn slow_query(
        &self,
        statement: &CurrentStatement,
        client: &Client,
        report: &Report,
        outcome: &Outcome,
    ) -> SlowQuery {
        SlowQuery {
            end: Timestamp::now(),
            connection_id: self.link.process.id,
            host: self.link.process.host.clone(),
            client: client.clone(),
            report: *report,
            outcome: *outcome,
            plan_from_cache: self.from_cache,
            sql: statement.sql.as_ref().map(|sql| sql.sample.clone()).unwrap_or_default(),
        }
    }
}

/// Texts that nothing else shares were made for this statement, so their memory is on its ledger.
fn release(statement: CurrentStatement) {
    let CurrentStatement { ledger, sql, plan, .. } = statement;
    let is_last = sql.as_ref().is_some_and(|sql| Arc::strong_count(sql) == 1)
        || plan.as_ref().is_some_and(|plan| Arc::strong_count(plan) == 1);
    let _scope = is_last.then(|| MemoryScope::enter(&ledger));
    drop((sql, plan));
}

impl Drop for Running {
    fn drop(&mut self) {
        self.end(Outcome { failed: true, ..Outcome::default() });
    }
}

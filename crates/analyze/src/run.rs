//! Analyzes one table.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use reckon_catalog::Table;
use reckon_copr::{AnalyzeScan, BatchShape, Scope};
use reckon_error::Result;
use reckon_meter::Interrupt;
use reckon_stats::{Options, SampleSize, Subject, Survey};

use crate::jobs::AnalyzeJob;
use crate::statistics::{Holder, TableState};
use crate::{Analyze, errors, options};

const CLAIM_RETRY: Duration = Duration::from_millis(2);

/// The sole right to change a table's statistics.
struct Claim(Arc<Mutex<TableState>>);

impl Drop for Claim {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.counter.abandon_analyze();
        state.holder = None;
        state.due_since = None;
    }
}

impl Analyze<'_> {
    /// Replaces the statistics of `subjects`, which `scope` names for the list of jobs.
    pub(crate) fn analyze_table(
        &mut self,
        table: &Arc<Table>,
        subjects: &[Subject],
        scope: &str,
        options: Options,
    ) -> Result<()> {
        let statistics = self.statistics;
        let automatic = self.settings.automatic;
        let job = statistics.jobs.add(&AnalyzeJob {
            database: table.database.clone(),
            table: table.name.clone(),
            info: format!(
                "{}analyze table {scope} {}",
                if automatic { "auto " } else { "" },
                options::describe(&options)
            ),
            connection_id: self.connection_id,
            processed_rows: 0,
            expected_rows: statistics.row_count(table).unwrap_or(0),
            started_at: None,
            ended_at: None,
            failure: None,
        });
        let result = self.claim(table).and_then(|claim| {
            statistics.jobs.update(job, |job| job.started_at = Some(Timestamp::now()));
            let progress = |rows| statistics.jobs.update(job, |job| job.processed_rows = rows);
            let result = self.collect_and_store(table, subjects, options, &claim, &progress);
            claim.0.lock().failed_at = (automatic && result.is_err()).then(Instant::now);
            result
        });
        statistics.jobs.update(job, |job| {
            job.ended_at = Some(Timestamp::now());
            job.failure = result.as_ref().err().map(|error| error.message().to_owned());
        });
        result
    }

    /// Returns whether the subject had statistics.
    pub(crate) fn remove(&self, table: &Table, subject: Subject) -> Result<bool> {
        let _claim = self.claim(table)?;
        let old = self.statistics.of(table).filter(|stats| stats.get(table, subject).is_some());
        let Some(mut stats) = old.as_deref().cloned() else { return Ok(false) };
        stats.remove(subject);
        self.statistics.replace(table.storage(), stats, None).map(|()| true)
    }

    /// Waits for a user's run on the same table to end. A user does not wait for an automatic one.
    fn claim(&self, table: &Table) -> Result<Claim> {
        let state = self.statistics.state(table.storage());
        let automatic = self.settings.automatic;
        loop {
            match &mut state.lock().holder {
                Some(Holder::Automatic(ledger)) if !automatic => ledger.cancel(Interrupt::Killed),
                Some(_) => {}
                free @ None => {
                    *free = Some(if automatic {
                        Holder::Automatic(self.cx.ledger.clone())
                    } else {
                        Holder::User
                    });
                    return Ok(Claim(state.clone()));
                }
            }
            self.cx.ledger.sleep(CLAIM_RETRY)?;
        }
    }

    fn collect_and_store(
        &mut self,
        table: &Arc<Table>,
        subjects: &[Subject],
        options: Options,
        claim: &Claim,
        progress: &dyn Fn(u64),
    ) -> Result<()> {
        let statistics = self.statistics;
        let cx = self.cx;
        let settings = self.settings;
        let shape = BatchShape::new(settings.scans, settings.children);
        let survey =
            Survey::new(table, subjects, options, settings.quota_bytes, shape.width * shape.outer)?;
        let snapshot = {
            // Under the lock, so that no commit newer than the snapshot has reported yet.
            let mut state = claim.0.lock();
            let snapshot = statistics.store.snapshot()?;
            state.counter.begin_analyze(snapshot.version());
            snapshot
        };
        let scope = Arc::new(Scope { storage: table.storage(), snapshot, cx: cx.clone() });
        let scan =
            AnalyzeScan::new(statistics.coprocessor.clone(), scope, table, survey.into(), shape);
        let (collector, figures) = scan.run(progress);
        self.add_figures(figures);

        let collector = collector?;
        let rows = collector.rows();
        let (mut stats, losses) = collector.finish(Timestamp::now().as_second(), &|| cx.check())?;
        if let Some(old) = statistics.of(table) {
            stats.inherit(&old, table);
        }
        cx.check()?;
        statistics.replace(table.storage(), stats, Some(rows))?;

        let name = format!("{}.{}", table.database, table.name);
        losses.iter().for_each(|loss| cx.warn(errors::reduced(&name, loss, settings.quota_bytes)));
        if matches!(options.sample, SampleSize::Rate(rate) if rate * rows as f64 > SampleSize::MAX_ROWS as f64)
        {
            cx.warn(errors::sample_capped(&name, SampleSize::MAX_ROWS));
        }
        Ok(())
    }
}

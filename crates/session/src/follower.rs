//! Keeps regions, statistics, auto-analyze and the process list in step with DDL.

use std::sync::Arc;
use std::time::Duration;

use reckon_catalog::{Table, TableId};
use reckon_ddl::{Follower, Stage, sweep_change_logs};
use reckon_error::{Result, internal};
use reckon_govern::Member;
use reckon_insight::{ConnectionHandle, Progress};
use reckon_meter::NextRound;

use crate::Server;

const NEXT_SWEEP: NextRound = NextRound::After(Duration::from_secs(1));

/// Lives for one statement.
pub(crate) struct Following<'a> {
    pub(crate) server: &'a Server,
    pub(crate) connection: ConnectionHandle,
    pub(crate) member: &'a Member,
}

impl Follower for Following<'_> {
    fn make_way(&self, table: TableId) {
        self.server.ask_leader_to_make_way(table);
        self.server.auto_analyze.keep_off(table, self.connection.id(), &self.server.insight);
    }

    fn hurry(&self, is_hurried: bool) {
        self.member.hurry(is_hurried);
    }

    fn enter(&self, stage: Stage, table: Option<&Table>) {
        let stage = match stage {
            Stage::Working => "executing",
            Stage::Waiting => "Waiting for table metadata lock",
            Stage::Copying => "copying the table",
            Stage::Indexing => "building an index",
            Stage::Storing => "storing an index",
            Stage::Validating => "validating a constraint",
            Stage::CatchingUp => "applying changes",
        };
        let total_rows = table.and_then(|table| self.server.statistics.row_count(table));
        self.connection.change_progress(|it| *it = Some(Progress { stage, rows: 0, total_rows }));
    }

    fn advance(&self, rows: usize) {
        self.connection.change_progress(|it| it.iter_mut().for_each(|it| it.rows += rows as u64));
    }

    fn rebuilding(&self, old: &Table, new: &Table) -> Result<()> {
        self.server.coprocessor.regions.inherit(old.storage(), new.storage())
    }

    fn rebuilt(&self, old: &Table, new: &Table, rows: u64) -> Result<()> {
        self.server.statistics.inherit(old, new, rows)
    }
}

impl Drop for Following<'_> {
    fn drop(&mut self) {
        self.server.auto_analyze.release(self.connection.id());
        self.hurry(false);
        self.enter(Stage::Working, None);
    }
}

impl Server {
    /// Starts the thread that cleans up after online DDL which did not get to do that itself.
    pub(crate) fn start_sweeping(self: &Arc<Self>) -> Result<()> {
        let round = |server: &Arc<Self>| {
            if server.leads()
                && let Err(error) = sweep_change_logs(&server.catalog, &server.transactions)
            {
                tracing::warn!("cannot end a change log: {}", error.message());
            }
            NEXT_SWEEP
        };
        self.sweeper.start_on(self, NextRound::Now, round).map_err(internal)
    }

    pub(crate) fn follow_dropped_tables(&self) {
        let regions = Arc::downgrade(&self.coprocessor.regions);
        let statistics = Arc::downgrade(&self.statistics);
        self.catalog.on_dropped_table(move |storage| {
            regions.upgrade().inspect(|regions| regions.forget(storage));
            statistics.upgrade().inspect(|statistics| statistics.forget(storage));
        });
    }
}

//! Keeps regions, statistics and auto-analyze in step with DDL.

use std::sync::Arc;

use reckon_catalog::{Table, TableId};
use reckon_ddl::Follower;
use reckon_error::Result;

use crate::Server;

/// Lives for one statement.
pub(crate) struct Following<'a> {
    pub(crate) server: &'a Server,
    pub(crate) connection: u32,
}

impl Follower for Following<'_> {
    fn make_way(&self, table: TableId) {
        self.server.ask_leader_to_make_way(table);
        self.server.auto_analyze.keep_off(table, self.connection, &self.server.insight);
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
        self.server.auto_analyze.release(self.connection);
    }
}

impl Server {
    pub(crate) fn follow_dropped_tables(&self) {
        let regions = Arc::downgrade(&self.coprocessor.regions);
        let statistics = Arc::downgrade(&self.statistics);
        self.catalog.on_dropped_table(move |storage| {
            regions.upgrade().inspect(|regions| regions.forget(storage));
            statistics.upgrade().inspect(|statistics| statistics.forget(storage));
        });
    }
}

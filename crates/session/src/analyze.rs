//! ANALYZE TABLE, and the row changes that commits report to the statistics.

use std::sync::Arc;

use reckon_analyze::{Analyze, RowChanges, Settings};
use reckon_catalog::{Table, TableId};
use reckon_error::Result;
use reckon_meter::Ledger;
use reckon_sql::ast;

use crate::Session;
use crate::memory::Phase;
use crate::prepared::Bound;
use crate::statement::Statement;

/// What ANALYZE plans with when it has no quota.
const LARGEST_BUDGET_BYTES: u64 = 1 << 40;

impl Session {
    /// As in MySQL, it commits the open transaction first.
    pub(crate) fn analyze(
        &mut self,
        statement: &mut Statement,
        analyze: &ast::AnalyzeTable,
        bound: Option<&Bound>,
    ) -> Result<()> {
        let (server, cx) = (self.server.clone(), statement.cx.clone());
        self.commit(&cx.ledger)?;
        let database = bound.map_or(&self.database, |bound| &bound.template.database).clone();
        statement.phase = Phase::Analyzing;
        server.gather_row_counts()?;
        self.analyze_quota().inspect(|bytes| self.set_quota(statement, *bytes));
        let mut run = Analyze {
            statistics: &server.statistics,
            cx: &cx,
            settings: Settings {
                scans: self.variables.tidb_analyze_distsql_scan_concurrency.count(),
                children: self.variables.tidb_analyze_store_batch_size.count(),
                quota_bytes: cx.ledger.quota_bytes().min(LARGEST_BUDGET_BYTES),
                automatic: self.is_internal,
            },
            database: database.as_deref(),
            connection_id: self.id(),
            figures: Default::default(),
        };
        let next_transaction = self.next_transaction;
        let reply =
            run.run(analyze, &mut |database, name| self.lock_alone(database, name, &cx.ledger));
        (self.transaction, self.next_transaction) = (None, next_transaction);
        statement.analyze_figures = Some(run.figures);
        self.send_table(statement, reply?, None, bound)
    }

    /// Keeps DDL off a table, and lets go of the one before, so that no deadlock can involve it.
    pub(crate) fn lock_alone(
        &mut self,
        database: &str,
        name: &str,
        ledger: &Ledger,
    ) -> Result<Option<Arc<Table>>> {
        let find = |session: &Self| session.schema().table(database, name).cloned();
        loop {
            self.transaction = None;
            let Some(table) = find(self) else { return Ok(None) };
            self.lock_to_inspect(&table, ledger)?;
            if find(self).is_some_and(|current| Arc::ptr_eq(&current, &table)) {
                return Ok(Some(table));
            }
        }
    }
}

/// What a transaction has done to each table. Statements that fail count for nothing.
#[derive(Clone, Default)]
pub(crate) struct PendingChanges {
    pub(crate) statement: Vec<(TableId, RowChanges)>,
    earlier: Vec<(TableId, RowChanges)>,
}

impl PendingChanges {
    /// Adds the statement's changes to the transaction's, and returns those.
    pub(crate) fn keep_statement(&mut self) -> &[(TableId, RowChanges)] {
        for (table, changes) in self.statement.drain(..) {
            match self.earlier.iter_mut().find(|(known, _)| *known == table) {
                Some((_, sum)) => *sum += changes,
                None => self.earlier.push((table, changes)),
            }
        }
        &self.earlier
    }
}

use reckon_ddl::Ddl;
use reckon_error::Result;
use reckon_sql::ast;
use reckon_types::Completion;

use crate::Session;
use crate::statement::Statement;

impl Session {
    /// DDL commits the open transaction first, and is atomic by itself.
    pub(crate) fn run_ddl(&mut self, statement: &Statement, ddl: &ast::Ddl) -> Result<Completion> {
        let cx = &statement.cx;
        let _schema_lock = self.begin_ddl(ddl, &cx.ledger)?;
        let (server, regions) = (&self.server, &self.server.coprocessor.regions);
        let runner = Ddl {
            catalog: &server.catalog,
            store: &*server.store,
            transactions: &self.transactions,
            observer: &**regions,
            cx,
            database: self.database.as_deref(),
            server_collation: self.variables.collation_server,
            lock_timeout: self.variables.lock_wait_timeout.seconds(),
            evaluate: &|expr| self.evaluate(cx, expr, None),
            bind_stored: &|table, text| {
                self.planning(None).binder(cx).stored_expr(&table.clone().into(), text)
            },
            foreign_key_checks: self.variables.foreign_key_checks,
        };
        let done = runner.run(ddl)?;
        for table in done.dropped {
            regions.forget(table);
            server.statistics.forget(table);
        }
        if let ast::Ddl::DropDatabase { name, .. } = ddl {
            self.database.take_if(|current| current == name);
        }
        self.follow_database();
        self.follow_locked_tables(&cx.ledger)?;
        Ok(Completion {
            affected_rows: done.affected_rows,
            info: done.info,
            ..Completion::default()
        })
    }
}

//! LOAD DATA LOCAL INFILE. It is an INSERT whose rows come from the client while it runs.

use reckon_error::{Kind, Result, sql_errors};
use reckon_exec::{Execution, Stage, WriteOptions, Written};
use reckon_plan::{FileRows, Write};
use reckon_sql::ast::{self, LoadMode};
use reckon_types::{Completion, local_files_disabled};

use crate::Session;
use crate::prepared::Bound;
use crate::statement::Statement;

sql_errors! {
    cannot_run_again() as Aborted = 1213, "40001",
        "A row that the statement read has changed, and the file cannot be read twice; try restarting transaction";
}

impl Session {
    /// For LOAD DATA ... STAGED, which commits the open transaction first, as DDL does.
    pub(crate) fn load_staged(
        &mut self,
        statement: &mut Statement,
        (tree, name): (&ast::Statement, &ast::TableName),
        bound: Option<&Bound>,
    ) -> Result<Completion> {
        // Whatever can be refused at once is, before the table is locked and copied.
        self.check_local_files()?;
        self.planning(bound).binder(&statement.cx).plan(tree)?;
        statement.cx.warnings.take();
        let rebuild = ast::Ddl::AlterTable { name: name.clone(), actions: Vec::new() };
        let _schema_lock = self.begin_ddl(&rebuild, &statement.cx.ledger)?;
        let staging = self.with_ddl(&statement.cx, bound, |ddl| ddl.start_staging(name))?;
        statement.stage = Some(staging.copy());
        let loaded = self.run_planned(statement, tree, bound);
        self.transaction = None;
        let loaded = loaded?;
        let done = self.with_ddl(&statement.cx, bound, |ddl| {
            ddl.finish_staging(staging, loaded.affected_rows)
        })?;
        self.follow_locked_tables(&statement.cx.ledger)?;
        self.follow_tables(done).map(|_| loaded)
    }

    pub(crate) fn load(
        &self,
        statement: &mut Statement,
        run: &Execution,
        (plan, file): (&Write, &FileRows),
        options: WriteOptions,
    ) -> Result<Written> {
        self.check_local_files()?;
        let stage = statement.stage.take();
        let stage = stage.as_ref().map(|copy| Stage { copy, transactions: &self.transactions });
        let charset = file.charset.unwrap_or(self.variables.character_set_database);
        let patience = self.variables.net_read_timeout.seconds();
        let input = statement.sink.local_file(&file.name, patience)?;
        run.load(plan, options, (input, charset), stage)
            .map_err(|error| if error.is(Kind::StaleRead) { cannot_run_again() } else { error })
    }

    fn check_local_files(&self) -> Result<()> {
        self.server.globals.get().local_infile.then_some(()).ok_or_else(local_files_disabled)
    }
}

/// `None` unless the statement is a LOAD DATA.
pub(crate) fn mode_of(tree: &ast::Statement) -> Option<LoadMode> {
    match tree {
        ast::Statement::Insert(insert) if let ast::InsertSource::File(file) = &insert.source => {
            Some(file.mode)
        }
        _ => None,
    }
}

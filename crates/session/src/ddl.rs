//! DDL. It is atomic by itself, so it commits the open transaction first, unless it only creates or
//! drops temporary tables.

use reckon_catalog::SystemTable;
use reckon_ddl::{Ddl, Done};
use reckon_error::Result;
use reckon_expr::Context;
use reckon_plan::Environment;
use reckon_sql::ast::{self, CreateTable, OnDuplicate, Query};
use reckon_types::Completion;

use crate::Session;
use crate::follower::Following;
use crate::prepared::Bound;
use crate::statement::Statement;

impl Session {
    pub(crate) fn run_ddl(
        &mut self,
        statement: &mut Statement,
        ddl: &ast::Ddl,
        bound: Option<&Bound>,
    ) -> Result<Completion> {
        let _schema_lock = match ddl.is_temporary() {
            true => self.check_writable().map(|()| None)?,
            false => Some(self.begin_ddl(ddl, &statement.cx.ledger)?),
        };
        if let ast::Ddl::CreateTable(definition) = ddl
            && let Some(query) = &definition.query
        {
            return self.create_and_fill(statement, definition, query, bound);
        }
        let done = self.with_ddl(&statement.cx, bound, |runner| runner.run(ddl))?;
        if let ast::Ddl::DropDatabase { name, .. } = ddl {
            self.database.take_if(|current| current == name);
        }
        self.follow_database();
        self.follow_locked_tables(&statement.cx.ledger)?;
        self.follow_tables(done)
    }

    /// As in InnoDB, each table is rebuilt, and a failure is a row of the answer.
    pub(crate) fn optimize_tables(
        &mut self,
        statement: &mut Statement,
        names: &[ast::TableName],
        bound: Option<&Bound>,
    ) -> Result<()> {
        self.commit(&statement.cx.ledger)?;
        self.check_writable()?;
        let mut rows = Vec::new();
        for name in names {
            let database = self.planning(bound).binder(&statement.cx).database_of(name)?.to_owned();
            let force = vec![ast::AlterAction::Force];
            let rebuild = ast::Ddl::AlterTable { name: name.clone(), actions: force };
            let (remark, status) = match self.run_ddl(statement, &rebuild, bound) {
                Ok(_) => (("note", RECREATED.into()), "OK"),
                Err(error) => (("Error", error.message().to_owned()), "Operation failed"),
            };
            statement.cx.check()?;
            let table = format!("{database}.{}", name.name);
            rows.extend([(table.clone(), remark), (table, ("status", status.into()))]);
        }
        let answer = SystemTable::of(rows)
            .column("Table", |(table, _)| table.clone())
            .column("Op", |_| "optimize")
            .column("Msg_type", |(_, (kind, _))| *kind)
            .column("Msg_text", |(_, (_, text))| text.clone());
        self.send_table(statement, answer.finish(), None, bound)
    }

    fn create_and_fill(
        &mut self,
        statement: &mut Statement,
        definition: &CreateTable,
        query: &(OnDuplicate, Box<Query>),
        bound: Option<&Bound>,
    ) -> Result<Completion> {
        let start = |runner: &Ddl| runner.start_filling(definition, query);
        let Some(filling) = self.with_ddl(&statement.cx, bound, start)? else {
            return Ok(Completion::default());
        };
        let inserted = self.run_planned(statement, &filling.insert, bound);
        let inserted = self.judge(statement, inserted);
        if !definition.temporary {
            self.transaction.take_if(|_| inserted.is_err());
            self.commit(&statement.cx.ledger)?;
        }
        let inserted = inserted?;
        self.with_ddl(&statement.cx, bound, |runner| runner.finish_filling(filling))?;
        Ok(inserted)
    }

    pub(crate) fn follow_tables(&mut self, done: Done) -> Result<Completion> {
        let released = self.temporary.release(&done.dropped);
        if let Some(open) = &mut self.transaction {
            open.dropped_tables.extend(released);
        }
        Ok(Completion {
            affected_rows: done.affected_rows,
            info: done.info,
            ..Completion::default()
        })
    }

    pub(crate) fn with_ddl<T>(
        &self,
        cx: &Context,
        bound: Option<&Bound>,
        run: impl FnOnce(&Ddl) -> Result<T>,
    ) -> Result<T> {
        let (server, variables, planning) = (&self.server, &self.variables, self.planning(bound));
        run(&Ddl {
            catalog: &server.catalog,
            store: &*server.store,
            transactions: &self.transactions,
            observer: &*server.coprocessor.regions,
            follower: &Following { server, connection: self.id() },
            temporary: self.temporary.clone(),
            cx,
            database: planning.database(),
            account: (self.rights.account.user.clone(), self.rights.account.host.clone()),
            client_charset: variables.character_set_client,
            connection_collation: variables.collation_connection,
            server_collation: variables.collation_server,
            lock_timeout: variables.lock_wait_timeout.seconds(),
            evaluate: &|expr| self.evaluate(cx, expr, None),
            describe: &|query| {
                // Whoever runs the query will hear its warnings.
                let quiet = self.context(cx.ledger.clone(), cx.parameters.clone());
                planning.binder(&quiet).describe(query)
            },
            bind_stored: &|table, text| {
                planning.binder(cx).stored_expr(&table.clone().into(), text)
            },
            foreign_key_checks: variables.foreign_key_checks,
        })
    }
}

const RECREATED: &str = "Table does not support optimize, doing recreate + analyze instead";

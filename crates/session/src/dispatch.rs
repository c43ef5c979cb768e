//! Sends each kind of statement to the code that runs it.

use reckon_error::Result;
use reckon_sql::ast::{self, Ddl, ResourceControl, Statement as S};
use reckon_types::Completion;

use crate::prepared::Bound;
use crate::statement::Statement;
use crate::{Session, errors, load};

impl Session {
    /// `bound` is set when `tree` is a prepared statement's.
    pub(crate) fn dispatch(
        &mut self,
        statement: &mut Statement,
        tree: &S,
        bound: Option<&Bound>,
    ) -> Result<Completion> {
        if !has_plan(tree) {
            // Until it is told, the profiler holds samples back for the plan that they will go to.
            statement.running.set_plan(None, false);
        }
        if self.server.peers.is_some() {
            self.begin_in_cluster(tree)?;
        }
        self.authorize(tree, bound, &statement.cx)?;
        self.admit(statement, tree)?;
        let done = match tree {
            S::Insert(insert) if load::mode_of(tree) == Some(ast::LoadMode::Staged) => {
                return self.load_staged(statement, (tree, &insert.table), bound);
            }
            S::Query(_) | S::Insert(_) | S::Update(_) | S::Delete(_) => {
                return self.run_planned(statement, tree, bound);
            }
            S::Ddl(ddl) => return self.run_ddl(statement, ddl, bound),
            S::Execute { name, using } => return self.execute_named(statement, name, using),
            S::Prepare { name, text } => return self.prepare_named(statement, name, text),
            S::Accounts(command) => self.run_accounts(statement, command),
            S::Empty => Ok(()),
            S::Deallocate(name) => self.prepared.deallocate(name),
            S::Explain(explain) => self.explain(statement, explain, bound),
            S::Transaction(command) => self.control_transaction(command, &statement.cx.ledger),
            S::Maintenance(command) => self.maintain(statement, command, bound),
            S::SetTransaction { scope, isolation, read_only } => {
                self.set_transaction(statement, *scope, *isolation, *read_only)
            }
            S::Set(items) => self.set(statement, items, bound),
            S::Use(name) => self.use_database(name),
            S::Do(exprs) => exprs
                .iter()
                .try_for_each(|expr| self.evaluate_or_query(statement, expr, bound).map(drop)),
            S::Kill { connection, query_only } => {
                self.kill(statement, connection, *query_only, bound)
            }
            S::Show(show) => self.show(statement, show, bound),
            S::ResourceControl(command) => self.control_resources(statement, command, bound),
            S::SplitTable(split) => self.split_table(statement, split, bound),
            S::OptimizeTable(names) => self.optimize_tables(statement, names, bound),
            S::Flush { privileges } => self.flush(statement, *privileges),
            S::AnalyzeTable(analyze) => self.analyze(statement, analyze, bound),
        };
        done.map(|()| Completion::default())
    }

    fn kill(
        &self,
        statement: &Statement,
        connection: &ast::Expr,
        query_only: bool,
        bound: Option<&Bound>,
    ) -> Result<()> {
        let (value, data_type) = self.evaluate(&statement.cx, connection, bound)?;
        let id =
            if value.is_null() { 0 } else { reckon_types::convert::to_uint(&value, &data_type).0 };
        let unknown = || errors::unknown_thread(id);
        let id = u32::try_from(id).map_err(|_| unknown())?;
        self.authorize_kill(id)?;
        if !self.server.insight.kill_anywhere(id, query_only)? {
            return Err(unknown());
        }
        statement.cx.check()
    }
}

/// EXECUTE leaves the question to the statement that it runs.
fn has_plan(statement: &S) -> bool {
    use S::{Delete, Execute, Explain, Insert, Query, Update};
    matches!(statement, Query(_) | Insert(_) | Update(_) | Delete(_) | Explain(_) | Execute { .. })
}

/// `STMT_TYPE` in the statement summary, in TiDB's words.
pub(crate) fn kind(statement: &S) -> &'static str {
    match statement {
        S::Empty => "Empty",
        S::Query(_) => "Select",
        S::Insert(_) if load::mode_of(statement).is_some() => "LoadData",
        S::Insert(insert) if insert.replace => "Replace",
        S::Insert(_) => "Insert",
        S::Update(_) => "Update",
        S::Delete(_) => "Delete",
        S::Ddl(ddl) => match **ddl {
            Ddl::CreateDatabase { .. } => "CreateDatabase",
            Ddl::AlterDatabase { .. } => "AlterDatabase",
            Ddl::DropDatabase { .. } => "DropDatabase",
            Ddl::CreateTable(_) | Ddl::CreateTableLike { .. } => "CreateTable",
            Ddl::DropTable { .. } => "DropTable",
            Ddl::TruncateTable(_) => "TruncateTable",
            Ddl::RenameTable(_) => "RenameTable",
            Ddl::AlterTable { .. } => "AlterTable",
            Ddl::CreateView(_) => "CreateView",
            Ddl::DropView { .. } => "DropView",
        },
        S::Transaction(ast::Transaction::Begin { .. }) => "Begin",
        S::Transaction(ast::Transaction::Commit { .. }) => "Commit",
        S::Transaction(ast::Transaction::Rollback { .. } | ast::Transaction::RollbackTo(_)) => {
            "Rollback"
        }
        S::Transaction(_) => "Savepoint",
        S::Maintenance(command) => match command {
            ast::Maintenance::LockTables(_) => "LockTables",
            ast::Maintenance::UnlockTables => "UnlockTables",
            ast::Maintenance::FlushTables { .. } => "Flush",
            ast::Maintenance::CheckTables(_) => "CheckTable",
            ast::Maintenance::ChecksumTables { .. } => "ChecksumTable",
            ast::Maintenance::Backup(_) => "Backup",
        },
        S::Set(_) | S::SetTransaction { .. } => "Set",
        S::Accounts(command) => crate::access::kind(command),
        S::Use(_) => "Use",
        S::Do(_) => "Do",
        S::Prepare { .. } => "Prepare",
        S::Execute { .. } => "Execute",
        S::Deallocate(_) => "Deallocate",
        S::Kill { .. } => "Kill",
        S::Explain(explain) if explain.analyze => "ExplainAnalyzeSQL",
        S::Explain(_) => "ExplainSQL",
        S::Show(_) => "Show",
        S::ResourceControl(command) => match **command {
            ResourceControl::Create { .. } => "CreateResourceGroup",
            ResourceControl::Alter { .. } => "AlterResourceGroup",
            ResourceControl::Drop { .. } => "DropResourceGroup",
            ResourceControl::ShowCreate(_) => "Show",
            ResourceControl::Set(_) => "Set",
            ResourceControl::AddWatch { .. } | ResourceControl::RemoveWatch(_) => "QueryWatch",
        },
        S::SplitTable(_) => "SplitRegion",
        S::AnalyzeTable(_) => "AnalyzeTable",
        S::OptimizeTable(_) => "OptimizeTable",
        S::Flush { .. } => "Flush",
    }
}

//! What each kind of statement needs. No match here may have an arm for "the rest".

use reckon_accounts::Rights;
use reckon_catalog::database_name;
use reckon_error::Result;
use reckon_expr::Context;
use reckon_sql::ast::{
    LoadMode, Maintenance, Privileges as P, ResourceControl, Scope, SetItem, ShowKind,
    Statement as S, TableName,
};

use super::{CHOOSES_GROUP, MANAGES_GROUPS};
use crate::Session;
use crate::prepared::Bound;

pub(super) struct Check<'a> {
    pub(super) session: &'a Session,
    pub(super) rights: &'a Rights,
    pub(super) cx: &'a Context,
    /// The current one.
    database: Option<&'a str>,
}

impl Session {
    pub(crate) fn authorize(
        &self,
        statement: &S,
        bound: Option<&Bound>,
        cx: &Context,
    ) -> Result<()> {
        let check = |database| {
            Check { session: self, rights: &self.rights, cx, database }.statement(statement)
        };
        // Some prepared statements find their names where they were prepared, others where they run.
        match bound.map(|bound| &bound.template.database).filter(|then| **then != self.database) {
            Some(Some(then)) if self.database.is_none() => check(Some(then)),
            Some(Some(then)) => check(Some(then)).and_then(|()| check(self.database.as_deref())),
            _ => check(self.database.as_deref()),
        }
    }
}

impl Check<'_> {
    fn statement(&self, statement: &S) -> Result<()> {
        let sets_globals = || self.rights.require_any(P::SUPER | P::SYSTEM_VARIABLES_ADMIN);
        match statement {
            // It keeps all other writers waiting.
            S::Insert(insert) if crate::load::mode_of(statement) == Some(LoadMode::Staged) => self
                .rights
                .require_on_database(self.database(&insert.table.schema)?, P::LOCK_TABLES),
            // The binder asks for each table.
            S::Query(_) | S::Insert(_) | S::Update(_) | S::Delete(_) | S::Explain(_) => Ok(()),
            // What these need depends on what they find, so they check as they run.
            S::Accounts(_) | S::Kill { .. } | S::Use(_) => Ok(()),
            // The statement that is prepared comes through here each time that it runs.
            S::Prepare { .. } | S::Execute { .. } | S::Deallocate(_) => Ok(()),
            S::Empty | S::Do(_) | S::Transaction(_) => Ok(()),
            S::SetTransaction { scope: Some(Scope::Global), .. } => sets_globals(),
            S::SetTransaction { .. } => Ok(()),
            S::Set(items) => items.iter().try_for_each(|item| match item {
                SetItem::SystemVariable { scope: Some(Scope::Global), .. } => sets_globals(),
                SetItem::SystemVariable { scope: Some(Scope::Session) | None, .. }
                | SetItem::UserVariable { .. }
                | SetItem::Names { .. }
                | SetItem::CharacterSet(_) => Ok(()),
            }),
            S::ResourceControl(command) => match &**command {
                ResourceControl::ShowCreate(name) if name == self.session.account_group() => Ok(()),
                ResourceControl::ShowCreate(_) => {
                    self.rights.require_any(CHOOSES_GROUP | P::PROCESS)
                }
                ResourceControl::Set(_) => self.rights.require_any(CHOOSES_GROUP),
                ResourceControl::Create { .. }
                | ResourceControl::Alter { .. }
                | ResourceControl::Drop { .. }
                | ResourceControl::AddWatch { .. }
                | ResourceControl::RemoveWatch(_) => self.rights.require_any(MANAGES_GROUPS),
            },
            S::Ddl(ddl) => self.definition(ddl),
            S::Maintenance(command) => self.maintenance(command),
            S::OptimizeTable(tables) => self.tables(tables, P::SELECT | P::INSERT),
            S::Flush { privileges: true } => {
                self.rights.require_any(P::RELOAD | P::FLUSH_PRIVILEGES)
            }
            S::Flush { privileges: false } => self.rights.require_any(P::RELOAD | P::FLUSH_STATUS),
            S::Show(show) => self.show(&show.kind),
            S::SplitTable(split) => self.table(&split.table, P::ALTER),
            S::AnalyzeTable(analyze) => self.tables(&analyze.tables, P::SELECT | P::INSERT),
        }
    }

    fn maintenance(&self, command: &Maintenance) -> Result<()> {
        let locks = |table: &TableName| {
            self.session.authorize_locking(self.database(&table.schema)?, &table.name)
        };
        match command {
            Maintenance::LockTables(wanted) => wanted.iter().try_for_each(|it| locks(&it.table)),
            Maintenance::UnlockTables => Ok(()),
            Maintenance::FlushTables { tables, read_lock } => {
                self.rights.require_any(P::RELOAD | P::FLUSH_TABLES)?;
                tables.iter().filter(|_| *read_lock).try_for_each(locks)
            }
            Maintenance::CheckTables(tables) | Maintenance::ChecksumTables { tables, .. } => {
                self.tables(tables, P::SELECT)
            }
            Maintenance::Backup(_) => self.rights.require_any(P::SUPER | P::BACKUP_ADMIN),
        }
    }

    fn show(&self, kind: &ShowKind) -> Result<()> {
        use ShowKind::*;
        match kind {
            Tables { schema, .. }
            | TableStatus { schema }
            | Triggers { schema }
            | Events { schema } => self.rights.require_database(self.database(schema)?),
            CreateDatabase { name, .. } => self.rights.require_database(name),
            Columns { table, .. } | Indexes { table } => self.sees(table, "SELECT"),
            CreateTable(table) => {
                self.sees(table, "SHOW")?;
                let is_view = self
                    .session
                    .schema()
                    .view(self.database(&table.schema)?, &table.name)
                    .is_some();
                if is_view { self.table(table, P::SELECT | P::SHOW_VIEW) } else { Ok(()) }
            }
            CreateView(view) => self.table(view, P::SELECT | P::SHOW_VIEW),
            // A region's bounds are values from the table.
            Regions { table, .. } => self.table(table, P::SELECT),
            // These show each user only their own part.
            Databases | ProcessList { .. } | AnalyzeStatus => Ok(()),
            StatsMeta | StatsHistograms | StatsBuckets | StatsTopN | StatsHealthy => Ok(()),
            Variables(_) | Status(_) | Warnings { .. } | WarningCount { .. } => Ok(()),
            CharacterSets | Collations | Engines | Plugins | RoutineStatus => Ok(()),
        }
    }

    pub(super) fn database<'n>(&'n self, named: &'n Option<String>) -> Result<&'n str> {
        database_name(named.as_deref(), self.database)
    }

    pub(super) fn table(&self, table: &TableName, needed: P) -> Result<()> {
        self.rights.require_on_table(self.database(&table.schema)?, &table.name, needed)
    }

    pub(super) fn tables(&self, tables: &[TableName], needed: P) -> Result<()> {
        tables.iter().try_for_each(|table| self.table(table, needed))
    }

    /// Its session may do anything with a temporary table. Ask only for a statement that acts on one
    /// in place of the stored table of that name.
    pub(super) fn is_temporary(&self, table: &TableName) -> bool {
        let schema = self.session.schema();
        self.database(&table.schema)
            .is_ok_and(|it| schema.temporary_table(it, &table.name).is_some())
    }

    /// Any privilege on the table will do. `command` goes into the refusal.
    fn sees(&self, table: &TableName, command: &str) -> Result<()> {
        match self.is_temporary(table)
            || self.rights.sees_table(self.database(&table.schema)?, &table.name)
        {
            true => Ok(()),
            false => Err(self.rights.table_denied(command, &table.name)),
        }
    }
}

//! What each kind of DDL needs.

use reckon_error::{Level, Result};
use reckon_sql::ast::{
    AccountName, AlterAction, Constraint, CreateView, Ddl, ExistingView, Privileges as P, TableName,
};

use super::check::Check;

impl Check<'_> {
    pub(super) fn definition(&self, ddl: &Ddl) -> Result<()> {
        match ddl {
            Ddl::CreateDatabase { name, .. } => self.rights.require_on_database(name, P::CREATE),
            Ddl::AlterDatabase { name, .. } => {
                self.rights.require_on_database(self.database(name)?, P::ALTER)
            }
            Ddl::DropDatabase { name, .. } => self.rights.require_on_database(name, P::DROP),
            Ddl::CreateTable(table) => {
                let fills = if table.query.is_some() { P::INSERT } else { P::empty() };
                self.creation(&table.name, table.temporary, fills)?;
                table.constraints.iter().try_for_each(|it| self.references(&table.name, it))
            }
            Ddl::CreateTableLike { name, temporary, source, .. } => {
                self.creation(name, *temporary, P::empty())?;
                self.any_table(source, P::SELECT)
            }
            Ddl::DropTable { temporary: true, .. } => Ok(()),
            Ddl::DropTable { names, .. } => {
                names.iter().try_for_each(|it| self.any_table(it, P::DROP))
            }
            Ddl::TruncateTable(name) => self.any_table(name, P::DROP),
            Ddl::RenameTable(pairs) => {
                pairs.iter().try_for_each(|(old, new)| self.renaming(old, new))
            }
            Ddl::AlterTable { name, .. } if self.is_temporary(name) => Ok(()),
            Ddl::AlterTable { name, actions } => self.alteration(name, actions),
            Ddl::CreateView(view) => self.view(view),
            Ddl::DropView { names, .. } => self.tables(names, P::DROP),
        }
    }

    fn any_table(&self, name: &TableName, needed: P) -> Result<()> {
        if self.is_temporary(name) { Ok(()) } else { self.table(name, needed) }
    }

    /// The binder asks for what the query reads.
    fn view(&self, view: &CreateView) -> Result<()> {
        let replaces = if view.existing == ExistingView::Refused { P::empty() } else { P::DROP };
        self.table(&view.name, P::CREATE_VIEW | replaces)?;
        // ALTER VIEW keeps the definer, whose privileges the new query would get.
        let schema = self.session.schema();
        let old = schema.stored_view(self.database(&view.name.schema)?, &view.name.name);
        let kept = old.filter(|_| view.existing == ExistingView::Required).map(|old| &old.definer);
        let definer = view.definer.as_ref().or(kept).cloned();
        let definer = definer.map(|(user, host)| AccountName { user, host });
        let Some(definer) = definer.filter(|it| *it != self.rights.account) else { return Ok(()) };
        self.rights.require_any(P::SUPER | P::SET_ANY_DEFINER)?;
        match self.session.server.accounts.rights_of(&definer) {
            Ok(theirs) if theirs.has_any(P::SYSTEM_USER) => {
                self.rights.require_any(P::SYSTEM_USER)?
            }
            Ok(_) => {}
            Err(unknown) => {
                self.rights.require_any(P::SUPER | P::ALLOW_NONEXISTENT_DEFINER)?;
                self.cx.warnings.push(Level::Note, unknown);
            }
        }
        Ok(())
    }

    fn creation(&self, name: &TableName, is_temporary: bool, also: P) -> Result<()> {
        if !is_temporary {
            return self.table(name, P::CREATE | also);
        }
        self.rights.require_on_database(self.database(&name.schema)?, P::CREATE_TEMPORARY_TABLES)
    }

    fn renaming(&self, old: &TableName, new: &TableName) -> Result<()> {
        self.table(old, P::ALTER | P::DROP)?;
        self.table(new, P::CREATE | P::INSERT)
    }

    fn alteration(&self, name: &TableName, actions: &[AlterAction]) -> Result<()> {
        // CREATE INDEX and DROP INDEX arrive as these.
        let is_index = matches!(
            Vec::from_iter(actions.iter().filter(|action| !action.is_method()))[..],
            [AlterAction::AddConstraint(Constraint::Index(_)) | AlterAction::DropIndex(_)]
        );
        if is_index && self.table(name, P::INDEX).is_ok() {
            return Ok(());
        }
        self.table(name, P::ALTER)?;
        actions.iter().try_for_each(|action| match action {
            AlterAction::AddConstraint(constraint) => self.references(name, constraint),
            AlterAction::RenameTable(new) => self.renaming(name, new),
            _ => Ok(()),
        })
    }

    /// A parent that is named without a database lies beside its child.
    fn references(&self, child: &TableName, constraint: &Constraint) -> Result<()> {
        let Constraint::ForeignKey(key) = constraint else { return Ok(()) };
        let schema = key.parent.schema.clone().or(child.schema.clone());
        self.table(&TableName { schema, name: key.parent.name.clone() }, P::REFERENCES)
    }
}

//! Asks the session for each privilege before the name that needs it is looked up, so that a
//! refusal tells nothing of what exists.

use reckon_error::Result;
use reckon_sql::ast::{self, Privileges};
use reckon_types::Value;

use super::binder::{Binder, WrittenTable};
use super::view::invalid_view;
use crate::columns::{ColumnId, Origin};
use crate::environment::definer_of;
use crate::logical::Scan;
use crate::{Purpose, TableAccess};

impl Binder<'_> {
    /// For a write that names one table. One of several needs SELECT on each, and is asked for the
    /// rest as its targets are found.
    pub(super) fn authorize_write(&mut self, statement: &ast::Statement) -> Result<()> {
        use ast::{Statement as S, TableRef::Table};
        let (name, needed) = match statement {
            S::Insert(insert) => (&insert.table, needed_by(insert)),
            S::Update(update) if let Table { name, .. } = &update.from => {
                (name, Privileges::UPDATE)
            }
            S::Delete(delete) if let Table { name, .. } = &delete.from => {
                (name, Privileges::DELETE)
            }
            _ => return Ok(()),
        };
        let database = self.database_of(name)?;
        self.authorize(database, &name.name, Purpose::Use(needed))?;
        // A view's columns cannot be told from those of its tables, so a view needs SELECT at once.
        let awaits_from = !matches!(statement, S::Insert(_)) && self.find_view(name)?.is_none();
        let database = database.into();
        self.write.target = Some(WrittenTable { database, table: name.name.clone(), awaits_from });
        Ok(())
    }

    pub(super) fn authorize_read(&mut self, database: &str, table: &str) -> Result<()> {
        if let Some(target) = self.write.target.as_mut().filter(|it| it.is(database, table))
            && std::mem::take(&mut target.awaits_from)
        {
            return Ok(());
        }
        self.authorize(database, table, Purpose::Use(Privileges::SELECT))
    }

    pub(super) fn authorize_column(&self, id: ColumnId) -> Result<()> {
        match (&self.write.target, self.columns.origin(id)) {
            (Some(target), Origin::Stored(table, at))
                if target.is(&table.database, &table.name) =>
            {
                let purpose = Purpose::ReadColumn(&table.columns[*at].name);
                self.authorize(&table.database, &table.name, purpose)
            }
            _ => Ok(()),
        }
    }

    /// Asks at each step from the locking clause down to the table, through any views between them.
    pub(super) fn authorize_row_locks(&self, scan: &Scan) -> Result<()> {
        let around = self.views.around_scans.iter().find(|(id, _)| *id == scan.column_id(0));
        let views = around.map_or(&[][..], |(_, views)| views);
        let start = self.views.open.len();
        let names = views.iter().map(|view| (&view.database, &view.name));
        let names = names.chain([(&scan.table.database, &scan.table.name)]);
        names.enumerate().skip(start).try_for_each(|(depth, (database, table))| {
            let need =
                TableAccess { database, table, purpose: Purpose::LockRows, views: &views[..depth] };
            self.env.authorize(need).map_err(|refusal| match views[start..depth].first() {
                Some(view) => invalid_view(&view.database, &view.name),
                None => refusal,
            })
        })
    }

    pub(super) fn authorize(&self, database: &str, table: &str, purpose: Purpose) -> Result<()> {
        self.env.authorize(TableAccess { database, table, purpose, views: &self.views.open })
    }

    /// Inside a view, `CURRENT_USER()` is whoever its privileges belong to.
    pub(super) fn session_function(&self, name: &str) -> Option<Value> {
        match definer_of(&self.views.open) {
            Some((user, host)) if name == "CURRENT_USER" => Some(format!("{user}@{host}").into()),
            _ => self.env.session_function(name),
        }
    }
}

pub(super) fn needed_by(insert: &ast::Insert) -> Privileges {
    let mut needed = Privileges::INSERT;
    needed.set(Privileges::DELETE, insert.replace);
    needed.set(Privileges::UPDATE, !insert.on_duplicate.is_empty());
    needed
}

//! The privileges that the binder asks for.

use reckon_catalog::Schema;
use reckon_error::Result;
use reckon_plan::{Need, Plan, Purpose};
use reckon_sql::ast::{AccountName, Privileges};

use crate::{Session, errors};

impl Session {
    pub(crate) fn authorize_table(&self, schema: &Schema, need: Need) -> Result<()> {
        let name = need.definer().cloned().map(|(user, host)| AccountName { user, host });
        let definer = name.map(|name| self.server.accounts.rights_of(&name)).transpose()?;
        let rights = definer.as_ref().unwrap_or(&self.rights);
        let Need { database, table, purpose, views } = need;
        if views.is_empty() && schema.temporary_table(database, table).is_some() {
            return Ok(());
        }
        let holds_any = |privileges| rights.on_table(database, table).intersects(privileges);
        match purpose {
            Purpose::Use(privileges) => rights.require_on_table(database, table, privileges),
            Purpose::ReadColumn(column) if !holds_any(Privileges::SELECT) => {
                Err(rights.column_denied(column, table))
            }
            Purpose::LockRows
                if !holds_any(
                    Privileges::UPDATE | Privileges::DELETE | Privileges::LOCK_TABLES,
                ) =>
            {
                Err(rights.table_denied("SELECT with locking clause", table))
            }
            Purpose::ReadColumn(_) | Purpose::LockRows => Ok(()),
        }
    }

    /// A plan shows what its views are made of.
    pub(crate) fn authorize_explanation(&self, plan: &Plan) -> Result<()> {
        let holds = |database, name, needed| self.rights.on_table(database, name).contains(needed);
        let mut tables =
            plan.tables.iter().map(|used| &used.table).filter(|table| !table.temporary);
        let is_open = plan.views.is_empty()
            || (plan.views.iter().all(|it| holds(&it.database, &it.name, Privileges::SHOW_VIEW))
                && tables.all(|it| self.rights.sees_table(&it.database, &it.name)));
        if is_open { Ok(()) } else { Err(errors::view_not_explained()) }
    }
}

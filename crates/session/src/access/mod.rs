//! Who the session is, and what it may do.
//!
//! Every statement passes [`Session::authorize`], whose matches name each kind, so a new kind does
//! not compile until it is given its privileges. The tables of a query or a write are checked as
//! the binder meets them. A kept plan is used only under the rights that it was made with.

mod definitions;
mod statements;
mod tables;
mod visibility;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use reckon_accounts::{Circumstances, Rights, show_privileges};
use reckon_error::Result;
use reckon_sql::ast::{self, Privileges};

pub(crate) use self::visibility::Viewer;
use crate::statement::Statement;
use crate::{Session, errors};

const MANAGES_GROUPS: Privileges = Privileges::SUPER.union(Privileges::RESOURCE_GROUP_ADMIN);
/// Any of these lets a session leave its account's resource group.
pub(crate) const CHOOSES_GROUP: Privileges = MANAGES_GROUPS.union(Privileges::RESOURCE_GROUP_USER);

impl Session {
    pub(crate) fn set_rights(&mut self, rights: Rights) {
        static LAST_VERSION: AtomicU64 = AtomicU64::new(0);
        self.connection.set_user(&rights.client.user);
        self.chosen_group.take_if(|_| !rights.has_any(CHOOSES_GROUP));
        (self.rights, self.rights_version) =
            (Arc::new(rights), LAST_VERSION.fetch_add(1, Relaxed) + 1);
    }

    /// Makes any GRANT or REVOKE count. Each command that checks a privilege begins with this.
    pub(crate) fn renew_rights(&mut self) {
        if let Some(rights) = self.server.accounts.renew(&self.rights) {
            self.set_rights(rights);
        }
    }

    pub(crate) fn run_accounts(
        &mut self,
        statement: &mut Statement,
        command: &ast::Accounts,
    ) -> Result<()> {
        let (accounts, rights) = (&self.server.accounts, &self.rights);
        let table = match command {
            ast::Accounts::Change(change) => return self.change_accounts(statement, change),
            ast::Accounts::SetRole(roles) => {
                return accounts.set_role(rights, roles).map(|rights| self.set_rights(rights));
            }
            ast::Accounts::ShowGrants { user, using } => {
                accounts.show_grants(rights, user, using)?
            }
            ast::Accounts::ShowCreateUser(user) => accounts.show_create_user(rights, user)?,
            ast::Accounts::ShowPrivileges => show_privileges(),
        };
        self.send_table(statement, table, None, None)
    }

    /// Like DDL, it commits the open transaction first.
    fn change_accounts(
        &mut self,
        statement: &Statement,
        change: &ast::AccountChange,
    ) -> Result<()> {
        self.check_writable()?;
        self.commit(&statement.cx.ledger)?;
        let (server, schema) = (&self.server, self.server.catalog.schema());
        let circumstances = Circumstances {
            rights: &self.rights,
            database: self.database.as_deref(),
            table_exists: &|database, name| {
                schema.table(database, name).is_some()
                    || schema.view(database, name).is_some()
                    || server.system_table(database, name).is_some()
            },
            require_group: &|name| server.governor.require(name),
            warn: &|level, condition| statement.cx.warnings.push(level, condition),
        };
        server.accounts.change(change, &circumstances)
    }

    /// There is nothing to flush but the passwords that logins have shown.
    pub(crate) fn flush(&mut self, statement: &Statement, privileges: bool) -> Result<()> {
        if privileges {
            self.server.accounts.forget_cached_passwords();
        }
        self.commit(&statement.cx.ledger)
    }

    /// Anyone may end their own user's connections. There may be no connection `id`.
    pub(crate) fn authorize_kill(&self, id: u32) -> Result<()> {
        let (rights, latest) = (&self.rights, self.server.insight.latest_statement_anywhere(id)?);
        let user = latest.map(|latest| latest.user);
        let Some(user) = user.filter(|user| *user != rights.client.user) else { return Ok(()) };
        if !rights.has_any(Privileges::SUPER | Privileges::CONNECTION_ADMIN)
            || (self.server.accounts.is_system_user(&user)
                && !rights.has_any(Privileges::SYSTEM_USER))
        {
            return Err(errors::not_owner(id));
        }
        Ok(())
    }
}

/// `STMT_TYPE` in the statement summary.
pub(crate) fn kind(command: &ast::Accounts) -> &'static str {
    use ast::AccountChange::*;
    use ast::Accounts::{Change, SetRole};
    match command {
        Change(CreateUser { .. } | CreateRole { .. }) => "CreateUser",
        Change(AlterUser { .. } | SetDefaultRole { .. }) => "AlterUser",
        Change(DropUser { .. } | DropRole { .. }) => "DropUser",
        Change(RenameUser(_)) => "RenameUser",
        Change(Grant { .. }) => "Grant",
        Change(Revoke { .. }) => "Revoke",
        Change(SetPassword(_)) | SetRole(_) => "Set",
        _ => "Show",
    }
}

//! CREATE and DROP ROLE, their grants, and SET DEFAULT ROLE.

use reckon_error::Result;
use reckon_sql::ast::{AccountName, Privileges, RoleChoice, Who};

use super::{Editor, IgnoreMissing};
use crate::account::{Account, backquoted};
use crate::errors;

impl Editor<'_> {
    pub(super) fn create_roles(
        &mut self,
        roles: &[AccountName],
        if_not_exists: bool,
    ) -> Result<()> {
        self.rights.require_any(Privileges::CREATE_USER | Privileges::CREATE_ROLE)?;
        let mut taken = Vec::new();
        for name in roles {
            let role = Account { locked: true, password_expired: true, ..Account::default() };
            if !self.add(Account { name: name.clone(), ..role })? {
                taken.push(name.clone());
            }
        }
        self.report("CREATE ROLE", &taken, if_not_exists.then_some(errors::already_exists))
    }

    pub(super) fn drop_roles(&mut self, roles: &[AccountName], if_exists: bool) -> Result<()> {
        self.rights.require_any(Privileges::CREATE_USER | Privileges::DROP_ROLE)?;
        if roles.iter().any(|role| self.directory.get(role).is_some_and(|role| !role.locked)) {
            self.rights.require_any(Privileges::CREATE_USER)?;
        }
        self.remove("DROP ROLE", roles, if_exists)
    }

    pub(super) fn set_default_roles(&mut self, roles: &RoleChoice, users: &[Who]) -> Result<()> {
        for user in users {
            let name = self.name(user);
            if !self.is_own(&name) {
                self.rights.require_any(Privileges::CREATE_USER)?;
            }
            let account = self.existing(&name)?;
            account.default_roles = account.choose_roles(roles)?;
        }
        Ok(())
    }

    pub(super) fn grant_roles(
        &mut self,
        roles: &[AccountName],
        users: &[Who],
        with_admin_option: bool,
    ) -> Result<()> {
        for role in roles {
            self.require_admin_of(role)?;
            self.directory.get(role).ok_or_else(|| errors::unknown_account(backquoted(role)))?;
            for user in users {
                let name = self.name(user);
                if self.directory.reach([role]).iter().any(|reached| reached.name == name) {
                    return Err(errors::role_loop(backquoted(&name), backquoted(role)));
                }
                *self.existing(&name)?.roles.entry(role.clone()).or_default() |= with_admin_option;
            }
        }
        Ok(())
    }

    pub(super) fn revoke_roles(
        &mut self,
        roles: &[AccountName],
        users: &[AccountName],
        ignore_missing: IgnoreMissing,
    ) -> Result<()> {
        for role in roles {
            self.require_admin_of(role)?;
            if self.directory.get(role).is_none() {
                self.nothing_to_revoke(ignore_missing, errors::unknown_account(backquoted(role)))?;
            }
            for name in users {
                let unknown = || errors::unknown_account(backquoted(name));
                if let Some(account) = self.revoked_from(name, ignore_missing, unknown)? {
                    account.roles.remove(role);
                    account.default_roles.remove(role);
                }
            }
        }
        Ok(())
    }

    fn existing(&mut self, name: &AccountName) -> Result<&mut Account> {
        self.account(name)?.ok_or_else(|| errors::unknown_account(backquoted(name)))
    }

    fn require_admin_of(&self, role: &AccountName) -> Result<()> {
        let mut held = self.directory.reach(&self.rights.roles);
        held.extend(self.rights.own_account(self.directory));
        if !self.rights.has_any(Privileges::ROLE_ADMIN | Privileges::SUPER)
            && !held.iter().any(|account| account.roles.get(role) == Some(&true))
        {
            return Err(errors::privilege_needed("WITH ADMIN, ROLE_ADMIN, SUPER"));
        }
        if self.directory.reach([role]).into_iter().any(Account::is_system) {
            self.rights.require_any(Privileges::SYSTEM_USER)?;
        }
        Ok(())
    }
}

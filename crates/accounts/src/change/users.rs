//! CREATE, ALTER, DROP and RENAME USER, and SET PASSWORD.

use std::sync::Arc;

use reckon_error::{Level, Result, unsupported};
use reckon_sql::ast::{AccountName, AccountOptions, Privileges, RoleChoice, Secret, UserSpec, Who};
use serde_json::{Map, Value};

use super::Editor;
use crate::account::Account;
use crate::errors;
use crate::password::{Credential, Plugin};
use crate::pattern::is_host_name;

impl Editor<'_> {
    pub(super) fn create_users(
        &mut self,
        users: &[UserSpec],
        options: &AccountOptions,
        if_not_exists: bool,
    ) -> Result<()> {
        self.rights.require_any(Privileges::CREATE_USER)?;
        let mut taken = Vec::new();
        for spec in users {
            let name = self.name(&spec.user);
            if !self.add(Account { name: name.clone(), ..Account::default() })? {
                taken.push(name);
                continue;
            }
            if let Some(RoleChoice::Listed(roles)) = &options.default_roles
                && !roles.is_empty()
            {
                self.grant_roles(roles, &[Some(name.clone())], false)?;
            }
            self.alter(&name, spec, options)?;
        }
        self.report("CREATE USER", &taken, if_not_exists.then_some(errors::already_exists))
    }

    pub(super) fn alter_users(
        &mut self,
        users: &[UserSpec],
        options: &AccountOptions,
        if_exists: bool,
    ) -> Result<()> {
        let mut missing = Vec::new();
        for spec in users {
            let name = self.name(&spec.user);
            // Anyone may choose their own password and default roles.
            let others = AccountOptions { default_roles: None, ..options.clone() };
            if !self.is_own(&name) || spec.plugin.is_some() || others != AccountOptions::default() {
                self.rights.require_any(Privileges::CREATE_USER)?;
            }
            if !self.alter(&name, spec, options)? {
                missing.push(name);
            }
        }
        self.report("ALTER USER", &missing, if_exists.then_some(errors::does_not_exist))
    }

    pub(super) fn set_password(&mut self, spec: &UserSpec) -> Result<()> {
        let name = self.name(&spec.user);
        if !self.is_own(&name) && !self.rights.has_any(Privileges::CREATE_USER) {
            return Err(self.rights.database_denied("mysql"));
        }
        let exists = self.alter(&name, spec, &AccountOptions::default())?;
        if exists { Ok(()) } else { Err(errors::no_matching_user()) }
    }

    pub(super) fn drop_users(&mut self, users: &[Who], if_exists: bool) -> Result<()> {
        self.rights.require_any(Privileges::CREATE_USER)?;
        let names: Vec<_> = users.iter().map(|user| self.name(user)).collect();
        self.remove("DROP USER", &names, if_exists)
    }

    pub(super) fn rename_users(&mut self, pairs: &[(Who, AccountName)]) -> Result<()> {
        self.rights.require_any(Privileges::CREATE_USER)?;
        let mut failed = Vec::new();
        for (old, new) in pairs {
            let old = self.name(old);
            if self.holders_of(&old).next().is_some() {
                return Err(errors::role_renamed());
            }
            let is_free = self.is_free(new)?;
            let Some(account) = self.account(&old)?.filter(|_| is_free) else {
                failed.push(old);
                continue;
            };
            let renamed = Account { name: new.clone(), ..account.clone() };
            self.directory.accounts.remove(&old);
            self.directory.accounts.insert(new.clone(), Arc::new(renamed));
        }
        self.report("RENAME USER", &failed, None)
    }

    /// Returns whether its name was free.
    pub(super) fn add(&mut self, account: Account) -> Result<bool> {
        let is_free = self.is_free(&account.name)?;
        if is_free {
            self.directory.add(account);
        }
        Ok(is_free)
    }

    /// Also takes each away from whoever holds it as a role.
    pub(super) fn remove(
        &mut self,
        operation: &str,
        names: &[AccountName],
        if_exists: bool,
    ) -> Result<()> {
        let mut missing = Vec::new();
        for name in names {
            if self.account(name)?.is_none() {
                missing.push(name.clone());
            }
            self.directory.accounts.remove(name);
            for holder in self.holders_of(name).map(Arc::make_mut) {
                holder.roles.remove(name);
                holder.default_roles.remove(name);
            }
        }
        self.report(operation, &missing, if_exists.then_some(errors::does_not_exist))
    }

    fn holders_of(&mut self, role: &AccountName) -> impl Iterator<Item = &mut Arc<Account>> {
        self.directory.accounts.values_mut().filter(|account| account.roles.contains_key(role))
    }

    fn is_free(&self, name: &AccountName) -> Result<bool> {
        if name.user.is_empty() {
            return Err(unsupported("anonymous accounts"));
        }
        if is_host_name(&name.host) {
            (self.session.warn)(Level::Warning, errors::host_never_matches(&name.host));
        }
        Ok(self.directory.get(name).is_none())
    }

    /// Returns whether the account exists.
    fn alter(
        &mut self,
        name: &AccountName,
        spec: &UserSpec,
        options: &AccountOptions,
    ) -> Result<bool> {
        options.resource_group.as_deref().map_or(Ok(()), self.session.require_group)?;
        let is_own = self.is_own(name);
        let Some(account) = self.account(name)? else { return Ok(false) };
        match &spec.current_password {
            Some(_) if !is_own => return Err(errors::current_password_of_another()),
            Some(current) if !account.credential.accepts_password(current) => {
                return Err(errors::wrong_current_password());
            }
            _ => identify(account, spec)?,
        }
        if let Some(roles) = &options.default_roles {
            account.default_roles = account.choose_roles(roles)?;
        }
        account.requires_tls = options.requires_tls.unwrap_or(account.requires_tls);
        account.locked = options.locked.unwrap_or(account.locked);
        account.password_expired |= options.expires_password;
        if let Some(group) = &options.resource_group {
            account.resource_group = Some(group.clone()).filter(|group| group != "default");
        }
        if let Some(text) = &options.attributes {
            let given: Map<_, _> =
                serde_json::from_str(text).map_err(|_| errors::bad_attributes())?;
            account.attributes.extend(given);
            account.attributes.retain(|_, value| !value.is_null());
        }
        let comment = options.comment.as_deref().map(|text| ("comment".into(), Value::from(text)));
        account.attributes.extend(comment);
        Ok(true)
    }
}

fn identify(account: &mut Account, spec: &UserSpec) -> Result<()> {
    let plugin = spec.plugin.as_deref().map(Plugin::named).transpose()?;
    let chosen = plugin.unwrap_or(account.credential.plugin);
    // A change of plugin loses the password, and must not leave the account open to all.
    let loses_password = spec.secret.is_none() && !account.credential.hash.is_empty();
    account.credential = match &spec.secret {
        Some(Secret::Password(password)) => Credential::from_password(chosen, password)?,
        Some(Secret::Hash(hash)) => Credential::from_hash(chosen, hash.clone())?,
        None if plugin.is_some() => Credential::from_password(chosen, b"")?,
        None => return Ok(()),
    };
    account.password_expired =
        loses_password || (spec.secret.is_none() && account.password_expired);
    Ok(())
}

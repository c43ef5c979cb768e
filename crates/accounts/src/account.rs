//! One account, and all of them at one moment. A role is an account that is locked.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use reckon_error::Result;
use reckon_sql::ast::{AccountName, Privileges, RoleChoice};
use reckon_sql::quote_identifier;

use crate::errors;
use crate::grants::Grants;
use crate::password::Credential;

#[derive(Clone, Default)]
pub(crate) struct Account {
    pub(crate) name: AccountName,
    /// Sessions follow this through a RENAME, and never to a new account of the same name.
    pub(crate) serial: u64,
    pub(crate) credential: Credential,
    pub(crate) password_expired: bool,
    pub(crate) locked: bool,
    pub(crate) requires_tls: bool,
    pub(crate) attributes: serde_json::Map<String, serde_json::Value>,
    pub(crate) resource_group: Option<String>,
    pub(crate) grants: Grants,
    /// Each with whether it came `WITH ADMIN OPTION`.
    pub(crate) roles: BTreeMap<AccountName, bool>,
    pub(crate) default_roles: BTreeSet<AccountName>,
}

impl Account {
    pub(crate) fn is_system(&self) -> bool {
        self.grants.global.contains(Privileges::SYSTEM_USER)
    }

    /// Fails if the choice lists a role that the account lacks.
    pub(crate) fn choose_roles(&self, choice: &RoleChoice) -> Result<BTreeSet<AccountName>> {
        let granted = self.roles.keys().cloned();
        Ok(match choice {
            RoleChoice::Default => granted.filter(|it| self.default_roles.contains(it)).collect(),
            RoleChoice::AllExcept(left) => granted.filter(|it| !left.contains(it)).collect(),
            RoleChoice::Listed(roles) => match roles.iter().find(|it| !self.roles.contains_key(it))
            {
                Some(role) => {
                    return Err(errors::role_not_granted(backquoted(role), backquoted(&self.name)));
                }
                None => roles.iter().cloned().collect(),
            },
        })
    }

    /// A JSON object, spaced as MySQL prints one.
    pub(crate) fn attributes_text(&self) -> Option<String> {
        let member = |(key, value): (&String, _)| {
            format!("{}: {value}", serde_json::Value::from(key.as_str()))
        };
        let members: Vec<_> = self.attributes.iter().map(member).collect();
        (!members.is_empty()).then(|| format!("{{{}}}", members.join(", ")))
    }
}

#[derive(Clone, Default)]
pub(crate) struct Directory {
    pub(crate) generation: u64,
    pub(crate) accounts: BTreeMap<AccountName, Arc<Account>>,
}

impl Directory {
    pub(crate) fn get(&self, name: &AccountName) -> Option<&Account> {
        self.accounts.get(name).map(|account| &**account)
    }

    pub(crate) fn get_mut(&mut self, name: &AccountName) -> Option<&mut Account> {
        self.accounts.get_mut(name).map(Arc::make_mut)
    }

    pub(crate) fn add(&mut self, account: Account) -> &mut Account {
        let account = Arc::new(Account { serial: fastrand::u64(..), ..account });
        Arc::make_mut(self.accounts.entry(account.name.clone()).insert_entry(account).into_mut())
    }

    /// The accounts of one user name, on any host.
    pub(crate) fn of_user<'a>(&'a self, user: &'a str) -> impl Iterator<Item = &'a Account> {
        let first = AccountName { user: user.into(), host: String::new() };
        let from_first = self.accounts.range(first..).map(|(_, account)| &**account);
        from_first.take_while(move |account| account.name.user == user)
    }

    /// These roles, the roles granted to them, and so on.
    pub(crate) fn reach<'a>(
        &'a self,
        roles: impl IntoIterator<Item = &'a AccountName>,
    ) -> Vec<&'a Account> {
        let mut waiting = Vec::from_iter(roles);
        let mut reached = BTreeMap::new();
        while let Some(name) = waiting.pop() {
            if let Some(role) = self.get(name)
                && reached.insert(name, role).is_none()
            {
                waiting.extend(role.roles.keys());
            }
        }
        reached.into_values().collect()
    }

    /// What the account may do while these roles are active.
    pub(crate) fn grants_with(&self, account: &Account, roles: &BTreeSet<AccountName>) -> Grants {
        let mut grants = account.grants.clone();
        self.reach(roles).into_iter().for_each(|role| grants.add(&role.grants));
        grants
    }
}

/// `'user'@'host'`, as messages and `information_schema` have it.
pub(crate) fn quoted(name: &AccountName) -> String {
    format!("'{}'@'{}'", name.user, name.host)
}

/// As a statement has it.
pub(crate) fn backquoted(name: &AccountName) -> String {
    format!("{}@{}", quote_identifier(&name.user), quote_identifier(&name.host))
}

pub(crate) fn backquoted_list<'a>(names: impl IntoIterator<Item = &'a AccountName>) -> String {
    names.into_iter().map(backquoted).collect::<Vec<_>>().join(",")
}

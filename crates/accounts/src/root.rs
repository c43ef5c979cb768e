//! What whoever starts the server can do about `root`.

use reckon_error::Result;
use reckon_sql::ast::AccountName;

use crate::account::{Account, Directory};
use crate::accounts::Accounts;
use crate::grants::Grants;
use crate::password::Credential;
use crate::pattern::LOCALHOST;
use crate::socket_owner::server_uid;

const ROOT: &str = "root";

impl Accounts {
    /// Whether `root` can log in from somewhere without a password.
    pub fn root_is_open(&self) -> bool {
        self.current.load().of_user(ROOT).any(is_open_root)
    }

    /// Gives every account named `root` the password. `root@localhost`, and with `from_anywhere`
    /// also `root@%`, then exists and may do everything.
    pub fn reset_root(&self, password: &[u8], from_anywhere: bool) -> Result<()> {
        self.edit(|directory| {
            restore(directory, LOCALHOST);
            if from_anywhere {
                restore(directory, "%");
            }
            for account in directory.accounts.values_mut().filter(|it| it.name.user == ROOT) {
                let account = std::sync::Arc::make_mut(account);
                account.credential =
                    Credential::from_password(account.credential.plugin, password)?;
                account.password_expired = false;
            }
            Ok(())
        })
    }
}

pub(crate) fn is_open_root(account: &Account) -> bool {
    account.name.user == ROOT && account.credential.hash.is_empty() && !account.locked
}

/// Whether this user of the machine may be `root` while that has no password. Those who may could
/// read the data folder anyway.
pub fn may_be_open_root(uid: u32) -> bool {
    uid == 0 || uid == server_uid()
}

pub(crate) fn restore(directory: &mut Directory, host: &str) {
    let name = AccountName { user: ROOT.into(), host: host.into() };
    let old = directory.get(&name).cloned().unwrap_or_default();
    directory.add(Account { name, locked: false, grants: Grants::everything(), ..old });
}

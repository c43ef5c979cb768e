//! What whoever starts the server can do about `root`.

use reckon_error::Result;
use reckon_sql::ast::AccountName;

use crate::Accounts;
use crate::account::{Account, Directory};
use crate::grants::Grants;
use crate::password::Credential;
use crate::pattern::LOCALHOST;

const ROOT: &str = "root";

impl Accounts {
    /// Whether `root` can log in from somewhere without a password.
    pub fn root_is_open(&self) -> bool {
        self.current
            .load()
            .of_user(ROOT)
            .any(|root| root.credential.hash.is_empty() && !root.locked)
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

pub(crate) fn restore(directory: &mut Directory, host: &str) {
    let name = AccountName { user: ROOT.into(), host: host.into() };
    let old = directory.get(&name).cloned().unwrap_or_default();
    directory.add(Account { name, locked: false, grants: Grants::everything(), ..old });
}

//! Finds a client's account and checks its password.
//!
//! A client learns nothing about an account until it has proved the password. An unknown user gets
//! the same questions, after the same work, as a user who gives a wrong password.

use std::hash::BuildHasher;
use std::io;
use std::net::IpAddr;
use std::sync::atomic::Ordering::Relaxed;

use reckon_error::Result;
use reckon_sql::ast::{AccountName, RoleChoice};

use crate::account::{Account, Directory, quoted};
use crate::accounts::Accounts;
use crate::errors;
use crate::password::{Credential, Plugin};
use crate::pattern::{LOCALHOST, host_match, is_local};
use crate::rights::Rights;
use crate::root::{is_open_root, may_be_open_root};

/// The client's side of a login.
pub trait Prover {
    /// A nonce and the client's answer to it, which is empty if it has no password. `None` from a
    /// client that answers no challenge, and simply gives its password.
    fn scramble(&mut self, plugin: Plugin) -> Result<Option<(Vec<u8>, Vec<u8>)>>;

    fn password(&mut self) -> Result<Vec<u8>>;

    /// The [owner](crate::socket_owner()) of the client's socket. It stands in for a password that
    /// `root` does not have.
    fn socket_owner(&self) -> io::Result<u32>;
}

/// A password alone.
impl Prover for &[u8] {
    fn scramble(&mut self, _: Plugin) -> Result<Option<(Vec<u8>, Vec<u8>)>> {
        Ok(None)
    }

    fn password(&mut self) -> Result<Vec<u8>> {
        Ok(self.to_vec())
    }

    fn socket_owner(&self) -> io::Result<u32> {
        Err(io::Error::other("the client gave only a name and a password"))
    }
}

/// How a client has connected.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    /// `None` on the Unix socket.
    pub address: Option<IpAddr>,
    pub has_tls: bool,
}

impl Accounts {
    pub fn require_secure_transport(&self, on: bool) {
        self.requires_secure_transport.store(on, Relaxed);
    }

    pub fn check_transport(&self, origin: Origin) -> Result<()> {
        if self.requires_secure_transport.load(Relaxed)
            && !origin.has_tls
            && origin.address.is_some()
        {
            return Err(errors::insecure_transport());
        }
        Ok(())
    }

    /// The account's default roles are active in the result.
    pub fn log_in(&self, user: &str, origin: Origin, prover: &mut dyn Prover) -> Result<Rights> {
        let address = origin.address.map(|address| address.to_canonical());
        self.check_transport(origin)?;
        let host = address.filter(|_| !is_local(address)).map(|address| address.to_string());
        let client = AccountName { user: user.into(), host: host.unwrap_or(LOCALHOST.into()) };

        let directory = self.current.load_full();
        let ranked = directory
            .of_user(user)
            .filter_map(|it| Some((host_match(&it.name.host, address)?, it)));
        let account = ranked.max_by_key(|(rank, _)| *rank).map(|(_, account)| account);
        // Without the TLS that it requires, an account is not even asked about.
        let account = account.filter(|account| origin.has_tls || !account.requires_tls);
        let credential = account.map(|account| &account.credential);
        let plugin = credential.map_or_else(|| self.decoy_plugin(&directory, user), |it| it.plugin);
        let hashed = credential.filter(|credential| !credential.hash.is_empty());
        let verdict = check(hashed.unwrap_or(&Credential::decoy(plugin)), prover)?;

        // The client has had seconds to answer, and the account may have changed in them.
        let directory = self.current.load_full();
        let is_unchanged =
            |now: &&Account| credential.is_some_and(|it| it.hash == now.credential.hash);
        let account = account.and_then(|it| directory.get(&it.name)).filter(is_unchanged);
        match account.filter(|_| verdict.unwrap_or(hashed.is_none())) {
            None => {
                let gave_password = if verdict.is_some() { "YES" } else { "NO" };
                Err(errors::access_denied(quoted(&client), gave_password))
            }
            Some(account) if account.locked => Err(errors::account_locked(quoted(&client))),
            Some(account) if account.password_expired => Err(errors::password_expired()),
            Some(account) if is_open_root(account) && !is_trusted_as_root(prover) => {
                Err(errors::root_is_reserved(quoted(&client)))
            }
            Some(account) => Rights::of(&directory, account, &RoleChoice::Default, client),
        }
    }

    /// That of some real account, and always the same for one name.
    fn decoy_plugin(&self, directory: &Directory, user: &str) -> Plugin {
        let at = self.decoys.hash_one(user) as usize % directory.accounts.len().max(1);
        directory.accounts.values().nth(at).map(|it| it.credential.plugin).unwrap_or_default()
    }
}

/// The log gets the reason for a refusal, since the client has not logged in.
fn is_trusted_as_root(prover: &dyn Prover) -> bool {
    let reason = match prover.socket_owner() {
        Ok(uid) if may_be_open_root(uid) => return true,
        Ok(uid) => format!("the client is the system user {uid}"),
        Err(error) => format!("the client's system user is unknown: {error}"),
    };
    tracing::warn!(
        "a login as root was refused, because root has no password and {reason}; to give it one, \
         stop the server and run `reckondb reset-password`"
    );
    false
}

/// Whether the client's password is right, or `None` if it has none.
fn check(credential: &Credential, prover: &mut dyn Prover) -> Result<Option<bool>> {
    let Some((nonce, scramble)) = prover.scramble(credential.plugin)? else {
        let password = prover.password()?;
        return Ok((!password.is_empty()).then(|| credential.accepts_password(&password)));
    };
    if scramble.is_empty() {
        return Ok(None);
    }
    let is_right = credential.accepts_scramble(&nonce, &scramble)
        || (credential.plugin == Plugin::CachingSha2
            && credential.accepts_password(&prover.password()?));
    Ok(Some(is_right))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use reckon_store::MemoryStore;

    use super::*;
    use crate::socket_owner::server_uid;

    struct LocalClient {
        uid: Option<u32>,
        password: &'static str,
    }

    impl Prover for LocalClient {
        fn scramble(&mut self, _: Plugin) -> Result<Option<(Vec<u8>, Vec<u8>)>> {
            Ok(None)
        }

        fn password(&mut self) -> Result<Vec<u8>> {
            Ok(self.password.into())
        }

        fn socket_owner(&self) -> io::Result<u32> {
            self.uid.ok_or(io::ErrorKind::NotFound.into())
        }
    }

    #[test]
    fn the_sockets_owner_counts_only_while_root_has_no_password() {
        let accounts = Accounts::open(Arc::new(MemoryStore::default())).unwrap();
        let owners = [Some(0), Some(server_uid()), Some(server_uid() + 1), None];
        let refusals = |password| {
            owners.map(|uid| {
                let origin = Origin { address: None, has_tls: false };
                let outcome = accounts.log_in("root", origin, &mut LocalClient { uid, password });
                outcome.err().map(|error| error.code())
            })
        };
        assert_eq!(refusals(""), [None, None, Some(1698), Some(1698)]);
        accounts.reset_root(b"secret", false).unwrap();
        assert_eq!(refusals("secret"), [None; 4]);
        assert_eq!(refusals(""), [Some(1045); 4]);
    }
}

//! Root's password: at the first start, and `reckondb reset-password`.

use std::env;
use std::io::{self, BufRead, IsTerminal};
use std::net::{SocketAddr, ToSocketAddrs};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use reckon_accounts::Accounts;
use reckon_store::Store;

use crate::errors::without_number;
use crate::storage;

/// There is no flag for it, since any user of the machine can read a command line.
const VARIABLE: &str = "RECKONDB_ROOT_PASSWORD";

fn from_variable() -> Option<Vec<u8>> {
    env::var_os(VARIABLE).map(OsStringExt::into_vec).filter(|password| !password.is_empty())
}

/// The variable never replaces a password, so one that was changed in SQL survives a restart.
pub(crate) fn apply_variable(accounts: &Accounts) -> Result<()> {
    match from_variable() {
        Some(password) if accounts.root_is_open() => {
            accounts.reset_root(&password, true).map_err(without_number)
        }
        _ => Ok(()),
    }
}

/// The addresses to listen on. One beyond loopback is refused while root has no password.
pub(crate) fn allowed_addresses(
    accounts: &Accounts,
    host: &str,
    port: u16,
) -> Result<Vec<SocketAddr>> {
    let addresses =
        (host, port).to_socket_addrs().with_context(|| format!("cannot listen on {host}"))?;
    let addresses: Vec<_> = addresses.collect();
    if accounts.root_is_open() && addresses.iter().any(|it| !it.ip().to_canonical().is_loopback()) {
        bail!("root has no password, so the server will not listen on {host}; set {VARIABLE}");
    }
    Ok(addresses)
}

pub(crate) fn reset(data_dir: &Path, url: Option<&str>) -> Result<()> {
    if let Some(url) = url {
        let (_, cluster) = storage::join_alone(url)?;
        return reset_in(cluster.store());
    }
    ensure!(
        data_dir.read_dir().is_ok_and(|mut files| files.next().is_some()),
        "{} is not a data folder; name one with --data-dir",
        data_dir.display()
    );
    reset_in(storage::open_store(data_dir, None).map_err(without_number)?.0)
}

fn reset_in(store: Arc<dyn Store>) -> Result<()> {
    let password = from_variable().map_or_else(ask, Ok)?;
    ensure!(!password.is_empty(), "the password is empty, and nothing was changed");
    Accounts::open(store).and_then(|it| it.reset_root(&password, false)).map_err(without_number)?;
    println!("root has a new password");
    Ok(())
}

fn ask() -> Result<Vec<u8>> {
    if io::stdin().is_terminal() {
        let password = rpassword::prompt_password("New password for root: ")?;
        ensure!(rpassword::prompt_password("Again: ")? == password, "the two differ");
        return Ok(password.into());
    }
    Ok(io::stdin().lock().lines().next().transpose()?.unwrap_or_default().into())
}

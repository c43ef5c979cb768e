//! Drivers and ORMs. Each has a program that fails unless it finds what it expects.

use anyhow::Result;

use super::{Account, install, sources};
use crate::programs::output_of;
use crate::server::target_dir;

pub(super) fn python(script: &str, account: &Account) -> Result<()> {
    let mut python = account.command(install::python()?.join("python"));
    python.env("PYTHONPYCACHEPREFIX", target_dir().join("interop/pycache"));
    output_of(python.arg(script).current_dir(sources("python"))).map(drop)
}

pub(super) fn ruff(account: &Account) -> Result<()> {
    for arguments in [&["check"][..], &["format", "--check"]] {
        let mut ruff = account.command(install::python()?.join("ruff"));
        output_of(ruff.args(arguments).arg("--no-cache").current_dir(sources("python")))?;
    }
    Ok(())
}

pub(super) fn node(script: &str, account: &Account) -> Result<()> {
    output_of(account.command("node").arg(install::node()?.join(script))).map(drop)
}

pub(super) fn jdbc(account: &Account) -> Result<()> {
    let driver = install::debian()?.join("usr/share/java/mariadb-java-client.jar");
    let mut java = account.command("java");
    output_of(java.arg("-cp").arg(driver).arg(sources("jdbc").join("WithJdbc.java"))).map(drop)
}

pub(super) fn sqlx(account: &Account) -> Result<()> {
    // Through rustup, which keeps a dependency's own `rust-toolchain.toml` from choosing the compiler.
    let mut cargo = account.command("cargo");
    cargo
        .args(["run", "--quiet", "--locked", "--target-dir"])
        .arg(target_dir().join("interop/sqlx"));
    output_of(cargo.current_dir(sources("sqlx"))).map(drop)
}

//! Each registry's clients, in a folder of their own. Nothing is installed on the system.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::sources;
use crate::programs::output_of;
use crate::server::target_dir;

/// Debian keeps only the latest version of each, so its release is what pins them.
const DEBIAN_PACKAGES: &str = "libmariadb-java prometheus-mysqld-exporter mariadb-client-core \
    libmariadb3 libedit2 libncurses6 libbsd0 libmd0";

/// The folder of the programs.
pub(super) fn python() -> Result<PathBuf> {
    let requirements = sources("python").join("requirements.txt");
    let home = once("python", &fs::read_to_string(&requirements)?, |home| {
        output_of(Command::new("python3").args(["-m", "venv"]).arg(home))?;
        let mut pip = Command::new(home.join("bin/pip"));
        output_of(pip.args(["install", "--no-compile", "--no-deps", "-r"]).arg(&requirements))
    })?;
    Ok(home.join("bin"))
}

/// Node looks for packages beside a script, so the scripts are copied to them.
pub(super) fn node() -> Result<PathBuf> {
    let copy = |home: &Path| -> Result<()> {
        for file in fs::read_dir(sources("node"))? {
            let file = file?;
            fs::copy(file.path(), home.join(file.file_name()))?;
        }
        Ok(())
    };
    let home =
        once("node", &fs::read_to_string(sources("node").join("package-lock.json"))?, |home| {
            copy(home)?;
            output_of(
                Command::new("npm")
                    .args(["ci", "--ignore-scripts", "--no-audit"])
                    .current_dir(home),
            )
        })?;
    copy(&home).map(|()| home)
}

/// The root of the unpacked packages.
pub(super) fn debian() -> Result<PathBuf> {
    once("debian", DEBIAN_PACKAGES, |home| {
        let download = || {
            let mut apt = Command::new("apt-get");
            output_of(apt.arg("download").args(DEBIAN_PACKAGES.split(' ')).current_dir(home))
        };
        download().or_else(|_| {
            output_of(Command::new("apt-get").arg("update")).and_then(|_| download())
        })?;
        let unpack = "for package in *.deb; do dpkg-deb --extract $package .; done";
        output_of(Command::new("sh").args(["-ec", unpack]).current_dir(home))
    })
}

/// Installs again only if what is `wanted` has changed.
fn once(
    name: &str,
    wanted: &str,
    install: impl FnOnce(&Path) -> Result<String>,
) -> Result<PathBuf> {
    let home = target_dir().join("interop").join(name);
    let receipt = home.join("installed");
    if !fs::read_to_string(&receipt).is_ok_and(|installed| installed == wanted) {
        if home.exists() {
            fs::remove_dir_all(&home)?;
        }
        fs::create_dir_all(&home)?;
        install(&home)?;
        fs::write(receipt, wanted)?;
    }
    Ok(home)
}

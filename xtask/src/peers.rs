//! MySQL and MariaDB, each on a temporary folder and a free loopback port.
//!
//! They sync every commit and keep no binary log. Like ReckonDB, they read through the system's
//! page cache, and start with their own cache empty.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::client::Client;
use crate::programs::output_of;
use crate::server::{Server, target_dir};

/// Names a folder that holds MySQL 8.4, in place of the one that is installed under `target`.
const MYSQL_HOME: &str = "RECKON_MYSQL_HOME";
const STARTUP_TRIES: u32 = 1200;
const COMMON_FLAGS: [&str; 6] = [
    "--bind-address=127.0.0.1",
    "--skip-log-bin",
    "--innodb-flush-log-at-trx-commit=1",
    "--innodb-flush-method=fsync",
    "--innodb-buffer-pool-load-at-startup=OFF",
    "--performance-schema=OFF",
];

/// The folder of MySQL's programs. They come from conda-forge on first use.
pub(crate) fn mysql_programs() -> Result<PathBuf> {
    let home = std::env::var_os(MYSQL_HOME).map_or_else(|| target_dir().join("mysql"), Into::into);
    if !home.join("bin/mysqld").exists() {
        let mut install = Command::new("micromamba");
        install.args([
            "create",
            "-qy",
            "-c",
            "conda-forge",
            "mysql-server=8.4",
            "mysql-client=8.4",
        ]);
        output_of(install.arg("-p").arg(&home))
            .with_context(|| format!("install micromamba, or set {MYSQL_HOME}"))?;
    }
    Ok(home.join("bin"))
}

pub(crate) fn start_mysql(cache_mib: u64) -> Result<Server> {
    start_mysql_with(cache_mib, &[])
}

/// `overrides` are flags that win over the usual ones.
pub(crate) fn start_mysql_with(cache_mib: u64, overrides: &'static [&str]) -> Result<Server> {
    let program = mysql_programs()?.join("mysqld");
    Server::launch(move |folder| {
        if !folder.join("data").exists() {
            output_of(command(&program, folder).arg("--initialize-insecure"))?;
        }
        let flags = ["--mysqlx=OFF", "--innodb-redo-log-capacity=1G"];
        serve(
            command(&program, folder).args(COMMON_FLAGS).args(flags).args(overrides),
            folder,
            cache_mib,
        )
    })
}

pub(crate) fn start_mariadb(cache_mib: u64) -> Result<Server> {
    Server::launch(move |folder| {
        if !folder.join("data").exists() {
            let mut install = command(Path::new("mariadb-install-db"), folder);
            output_of(install.arg("--auth-root-authentication-method=normal"))
                .context("install the package mariadb-server")?;
        }
        let mut mariadbd = command(Path::new("/usr/sbin/mariadbd"), folder);
        serve(mariadbd.args(COMMON_FLAGS).arg("--innodb-log-file-size=1G"), folder, cache_mib)
    })
}

fn command(program: &Path, folder: &Path) -> Command {
    use std::os::unix::fs::MetadataExt;
    let mut command = Command::new(program);
    command.arg("--no-defaults").arg(format!("--datadir={}/data", folder.display()));
    // Neither runs as root unless it is told to.
    command.args(folder.metadata().is_ok_and(|it| it.uid() == 0).then_some("--user=root"));
    command
}

fn serve(command: &mut Command, folder: &Path, cache_mib: u64) -> Result<(Child, u16)> {
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    let log = folder.join("log");
    command.args([
        format!("--port={port}"),
        format!("--socket={}/socket", folder.display()),
        format!("--log-error={}", log.display()),
        format!("--innodb-buffer-pool-size={cache_mib}M"),
    ]);
    let mut process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    for _ in 0..STARTUP_TRIES {
        if let Ok(mut client) = Client::connect_to(port, None) {
            return client.run("CREATE DATABASE IF NOT EXISTS test").map(|()| (process, port));
        } else if process.try_wait()?.is_some() {
            break;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    process.kill().and_then(|()| process.wait())?;
    bail!("it did not start:\n{}", std::fs::read_to_string(log).unwrap_or_default())
}

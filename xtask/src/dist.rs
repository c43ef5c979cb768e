//! Packs a release archive, then unpacks it elsewhere and uses what it holds.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use mysql::prelude::Queryable;

use crate::programs::output_of;
use crate::server::{Server, binary, target_dir};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const DOCUMENTS: [&str; 7] = [
    "ARCHITECTURE.md",
    "CHANGELOG.md",
    "LICENSE",
    "crates/collation/LICENSE-UNICODE",
    "README.md",
    "deploy",
    "docs",
];

pub(crate) fn run() -> Result<()> {
    let name = format!("reckondb-{VERSION}-{ARCH}-{OS}");
    let scratch = tempfile::tempdir()?;
    let contents = scratch.path().join(&name);
    let archive = format!("{name}.tar.gz");
    fs::create_dir(&contents)?;
    fs::copy(binary()?, contents.join("reckondb"))?;
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    // Each keeps its path, so that the links between them hold.
    let mut copy = Command::new("cp");
    output_of(copy.args(["-R", "--parents"]).args(DOCUMENTS).arg(&contents).current_dir(checkout))?;
    let in_scratch = |program: &str, arguments: &[&str]| {
        output_of(Command::new(program).args(arguments).current_dir(&scratch))
    };
    in_scratch("tar", &["--sort=name", "--owner=0", "--group=0", "-czf", &archive, &name])?;
    fs::remove_dir_all(&contents)?;
    in_scratch("tar", &["-xzf", &archive])?;
    try_out(&contents)?;

    // Only an archive that has passed appears here.
    let folder = target_dir().join("dist");
    fs::create_dir_all(&folder)?;
    fs::copy(scratch.path().join(&archive), folder.join(&archive))?;
    fs::write(folder.join(format!("{archive}.sha256")), in_scratch("sha256sum", &[&archive])?)?;
    println!("{}", folder.join(archive).display());
    Ok(())
}

fn try_out(unpacked: &Path) -> Result<()> {
    let program = unpacked.join("reckondb");
    let run = |arguments: &[&str]| {
        output_of(Command::new(&program).args(arguments).current_dir(unpacked))
    };
    ensure!(
        run(&["--version"])?.trim() == format!("reckondb {VERSION}"),
        "another version was packed"
    );
    ensure!(unpacked.join("deploy/reckondb.service").is_file(), "the systemd unit is missing");
    let bytes = fs::read(&program)?;
    let symbol = b".symtab\0";
    ensure!(
        bytes.windows(symbol.len()).any(|window| window == symbol),
        "the binary is stripped, so its flame graphs would have no names"
    );

    let mut server = Server::start_binary(program.clone(), &[])?;
    server.connect()?.run("CREATE TABLE t (id INT PRIMARY KEY, name TEXT, KEY (name(3)))")?;
    fs::write(unpacked.join("t.csv"), "id,name\n1,one\n2,two\n")?;
    run(&["import", "t.csv", "--table=t", &format!("--port={}", server.port)])?;
    server.restart()?;
    let names: Vec<String> = server.connect()?.0.query("SELECT name FROM t ORDER BY id")?;
    ensure!(names == ["one", "two"], "after a restart the table holds {names:?}");
    Ok(())
}

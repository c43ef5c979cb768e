//! MySQL, mysqldump, ReckonDB, mysqldump, MySQL.

use std::io::Write;
use std::process::Command;

use anyhow::{Result, bail, ensure};

use super::tools::{program, with_input};
use super::{Account, expect_all, sources};
use crate::peers::start_mysql;
use crate::programs::output_of;
use crate::server::binary;

const CONTENTS: &str = "CHECKSUM TABLE numbers, times, `strings and bytes`, parent, child;
    SELECT * FROM totals ORDER BY code; SELECT * FROM busy; SELECT * FROM cheap ORDER BY id";
const STORED_PROGRAMS: [(&str, &str); 3] = [
    ("TRIGGER", "stamp BEFORE INSERT ON parent FOR EACH ROW SET NEW.code = 'x'"),
    ("PROCEDURE", "tidy() DELETE FROM child"),
    ("FUNCTION", "twice(n INT) RETURNS INT DETERMINISTIC RETURN 2 * n"),
];

/// As root, since a dump names the definers of its views.
struct Database<'a> {
    name: &'a str,
    port: u16,
}

pub(super) fn run(account: &Account) -> Result<()> {
    let peer = start_mysql(32)?;
    let [mysql, ours] =
        [peer.port, account.port].map(|port| Database { name: &account.name, port });
    mysql.restore(&std::fs::read(sources("every_type.sql"))?)?;
    let contents = mysql.run(CONTENTS.as_bytes())?;
    let original = mysql.dump(&[])?;
    // MySQL spells a few definitions differently once it has restored them itself.
    mysql.restore(&original)?;
    let expected = mysql.dump(&["--skip-comments"])?;

    for (imports, flags) in [
        (false, &["--single-transaction"][..]),
        (true, &["--routines", "--events", "--hex-blob", "--databases"]),
    ] {
        if imports { ours.import(&original) } else { ours.restore(&original) }?;
        mysql.restore(&ours.dump(flags)?)?;
        compare(&mysql.dump(&["--skip-comments"])?, &expected)?;
        compare(mysql.run(CONTENTS.as_bytes())?.as_bytes(), contents.as_bytes())?;
    }

    for (kind, definition) in STORED_PROGRAMS {
        let name = definition.split([' ', '(']).next().unwrap_or_default();
        mysql.run(format!("CREATE {kind} {definition}").as_bytes())?;
        let dump = mysql.dump(&["--routines"])?;
        for outcome in [ours.restore(&dump), ours.import(&dump)] {
            let Err(error) = outcome else { bail!("a dump with a {kind} was restored") };
            expect_all(&format!("{error:#}"), &["1235", &format!("{kind} `{name}`")])?;
        }
        mysql.run(format!("DROP {kind} {name}").as_bytes())?;
    }
    Ok(())
}

impl Database<'_> {
    fn program(&self, name: &str) -> Result<Command> {
        let mut command = program(name)?;
        command.args(["-h127.0.0.1", "-uroot", &format!("-P{}", self.port)]);
        Ok(command)
    }

    fn run(&self, sql: &[u8]) -> Result<String> {
        with_input(self.program("mysql")?.arg(self.name), sql)
    }

    fn empty(&self) -> Result<()> {
        let sql =
            format!("DROP DATABASE IF EXISTS {0}; CREATE DATABASE {0} CHARSET utf8mb4", self.name);
        with_input(&mut self.program("mysql")?, sql.as_bytes()).map(drop)
    }

    fn restore(&self, dump: &[u8]) -> Result<()> {
        self.empty()?;
        self.run(dump).map(drop)
    }

    fn import(&self, dump: &[u8]) -> Result<()> {
        self.empty()?;
        let mut file = tempfile::Builder::new().suffix(".sql").tempfile()?;
        file.write_all(dump)?;
        let mut import = Command::new(binary()?);
        import.arg("import").arg(file.path()).args(["-D", self.name, "-P", &self.port.to_string()]);
        output_of(&mut import).map(drop)
    }

    fn dump(&self, flags: &[&str]) -> Result<Vec<u8>> {
        let output = self.program("mysqldump")?.args(flags).arg(self.name).output()?;
        // It goes on after some errors, and only prints them.
        let complaints = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success() && complaints.is_empty(), "mysqldump: {complaints}");
        Ok(output.stdout)
    }
}

fn compare(found: &[u8], expected: &[u8]) -> Result<()> {
    let lines = |text: &[u8]| {
        Vec::from_iter(
            text.split(|byte| *byte == b'\n').map(|line| line.escape_ascii().to_string()),
        )
    };
    let pairs = lines(found).into_iter().zip(lines(expected)).filter(|(one, other)| one != other);
    let shown = pairs.take(8).map(|(one, other)| format!("\nwas {other:.700}\nis  {one:.700}"));
    ensure!(found == expected, "it came back changed:{}", shown.collect::<String>());
    Ok(())
}

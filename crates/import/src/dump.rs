//! Runs a dump's statements in order, up to the first that fails.

use std::io;

use anyhow::{Context, Result, anyhow, ensure};
use mysql::prelude::Queryable;
use mysql::{Conn, LocalInfileHandler};

use crate::source::Source;
use crate::statements::{Statement, Statements};
use crate::{Report, counted, excerpt, plain};

const SHOWN_WARNINGS: usize = 10;
const CUT_SHORT: &str = "the dump is cut short: it lacks the comment that mysqldump ends with";

struct Run {
    connection: Conn,
    statements: u64,
    rows: u64,
    warnings: Vec<String>,
    unshown_warnings: u64,
}

pub(crate) fn run(source: &Source, mut connection: Conn) -> Result<Report> {
    // The library would otherwise send an empty file.
    let refuse =
        |_: &_, _: &mut mysql::LocalInfile| Err(io::Error::other("a dump may not read files"));
    connection.set_local_infile_handler(Some(LocalInfileHandler::new(refuse)));
    let mut run =
        Run { connection, statements: 0, rows: 0, warnings: Vec::new(), unshown_warnings: 0 };
    let outcome = run.all(source);
    let done = format!(
        "{}, which wrote {}",
        counted(run.statements, "statement"),
        counted(run.rows, "row")
    );
    outcome.map_err(|error| {
        anyhow!("{}: {error:#}\nStopped after {done}. What they committed stays.", source.name)
    })?;
    let mut notes = run.warnings;
    notes.extend((run.unshown_warnings > 0).then(|| counted(run.unshown_warnings, "more warning")));
    Ok(Report { summary: format!("Ran {done}."), notes })
}

impl Run {
    fn all(&mut self, source: &Source) -> Result<()> {
        let mut statements = Statements::new(source.read(Some("importing"))?);
        while let Some(statement) = statements.next(!self.connection.no_backslash_escape())? {
            let Statement { line, bytes, is_delimited, .. } = &statement;
            ensure!(*is_delimited || !statements.awaits_end, "line {line}: {CUT_SHORT}");
            self.one(&statement).with_context(|| {
                let start = String::from_utf8_lossy(&bytes[..bytes.len().min(200)]);
                format!("line {line}, {}", excerpt(&start))
            })?;
        }
        ensure!(!statements.awaits_end, "{CUT_SHORT}");
        // This is refused inside a transaction, which would otherwise be rolled back unseen.
        let probe = self.connection.query_drop("SET TRANSACTION READ WRITE");
        probe.map_err(|_| anyhow!("the dump ends inside a transaction, which is rolled back"))
    }

    fn one(&mut self, statement: &Statement) -> Result<()> {
        let respelled;
        let sql = match str::from_utf8(&statement.bytes) {
            Ok(sql) => sql,
            Err(_) => {
                let charset = self.connection.query_first("SELECT @@character_set_client");
                let is_latin1 = charset.map_err(plain)? == Some("latin1".to_owned());
                respelled = statement.with_hexadecimal(if is_latin1 { "_latin1" } else { "" });
                respelled
                    .as_deref()
                    .context("it is not UTF-8. Name the file's encoding with --encoding")?
            }
        };
        let mut results = self.connection.query_iter(sql).map_err(plain)?;
        while let Some(mut result) = results.iter() {
            result.try_for_each(|row| row.map(drop)).map_err(plain)?;
        }
        drop(results);
        self.statements += 1;
        if ["INSERT", "REPLACE"]
            .iter()
            .any(|verb| sql.get(..verb.len()).is_some_and(|it| it.eq_ignore_ascii_case(verb)))
        {
            self.rows += self.connection.affected_rows();
        }
        // A dump turns strict mode off, so a value that was changed leaves only a warning.
        if self.connection.warnings() > 0 {
            let all: Vec<(String, u16, String)> =
                self.connection.query("SHOW WARNINGS").map_err(plain)?;
            for (_, code, text) in all.iter().filter(|(level, ..)| level != "Note") {
                match self.warnings.len() < SHOWN_WARNINGS {
                    true => self
                        .warnings
                        .push(format!("line {}: {text} (warning {code})", statement.line)),
                    false => self.unshown_warnings += 1,
                }
            }
        }
        Ok(())
    }
}

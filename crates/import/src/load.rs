//! Imports a CSV or TSV file into a table.

use std::io::{self, Write};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow};
use mysql::prelude::Queryable;
use mysql::{Conn, LocalInfileHandler};

use crate::cell::CellConverter;
use crate::header::Layout;
use crate::options::Options;
use crate::report::{Report, client_error, counted};
use crate::rows::Rows;
use crate::source::InputFile;
use crate::table::{Table, quote};

#[derive(Clone)]
struct TableFile {
    source: InputFile,
    layout: Layout,
    cells: CellConverter,
    skipped_footer: Option<u8>,
}

pub(crate) fn load(
    source: InputFile,
    table: &str,
    options: &Options,
    mut connection: Conn,
) -> Result<Report> {
    let table = Table::describe(table, &mut connection)?;
    let name = source.name.clone();
    let mut notes = Vec::new();
    let untouched = |error: anyhow::Error| anyhow!("{name}: {error:#}\nNothing was imported.");
    let layout = Layout::find(&source, &table, options, &mut notes).map_err(untouched)?;
    let cells = CellConverter::new(options, source.decoded_from.is_some());
    let mut file = TableFile { source, layout, cells, skipped_footer: options.skip_footer };
    file.write_rows("checking", &mut io::sink()).map_err(untouched)?;
    notes.extend(file.cells.settle(file.layout.syntax.separator).map_err(untouched)?);

    let fault = file.set_as_local_file(&mut connection);
    let columns = Vec::from_iter(file.layout.columns().map(|it| quote(&it.name))).join(", ");
    connection.query_drop("SET autocommit = ON").map_err(client_error)?;
    let sql = format!(
        "LOAD DATA LOCAL INFILE 'import' STRICT INTO TABLE {} CHARACTER SET utf8mb4 ({columns})",
        table.quoted_name
    );
    match (connection.query_drop(sql), fault.get()) {
        (Ok(()), _) => {}
        // The file's end was never sent, so the server rolls back as the connection closes.
        (Err(_), Some(fault)) => return Err(untouched(anyhow!("{fault}"))),
        (Err(mysql::Error::MySqlError(error)), _) => {
            let located = file.locate(&error.message);
            return Err(untouched(anyhow!("{located} (error {})", error.code)));
        }
        (Err(error), _) => {
            return Err(client_error(error))
                .context("lost the server. The table has all of the rows or none");
        }
    }
    let summary =
        format!("Imported {} into {}.", counted(connection.affected_rows(), "row"), table.name);
    let warnings: Vec<(String, u16, String)> =
        connection.query("SHOW WARNINGS LIMIT 5").map_err(client_error)?;
    notes.extend(warnings.iter().map(|(_, _, message)| file.locate(message)));
    Ok(Report { summary, notes })
}

impl TableFile {
    /// In the default format of LOAD DATA.
    fn write_rows(&mut self, purpose: &'static str, out: &mut dyn Write) -> Result<()> {
        let mut rows =
            Rows::new(self.source.read(Some(purpose))?, &self.layout, self.skipped_footer)?;
        let mut line = Vec::new();
        while let Some(row) = rows.next()? {
            line.clear();
            for (field, column) in row {
                match self.cells.value(&field, column)? {
                    Some(value) => value.into_iter().for_each(|byte| {
                        line.extend(b"\t\n\\".contains(&byte).then_some(b'\\'));
                        line.push(byte);
                    }),
                    None => line.extend(b"\\N"),
                }
                line.push(b'\t');
            }
            line.pop();
            line.push(b'\n');
            out.write_all(&line)?;
        }
        Ok(())
    }

    /// Makes this the file that the server gets, whichever it asks for. Returns the place for what
    /// goes wrong in sending it.
    fn set_as_local_file(&self, connection: &mut Conn) -> Arc<OnceLock<String>> {
        let mut file = self.clone();
        let fault = Arc::new(OnceLock::new());
        let found = fault.clone();
        connection.set_local_infile_handler(Some(LocalInfileHandler::new(move |_, out| {
            let sent = file.write_rows("importing", out).and_then(|()| {
                // Only a file that has changed can leave a new doubt.
                file.cells.settle(b';')
            });
            sent.map(drop).map_err(|error| {
                io::Error::other(found.get_or_init(|| format!("{error:#}")).clone())
            })
        })));
        fault
    }

    /// Turns the row's number in a message of the server into its line.
    fn locate(&self, message: &str) -> String {
        let numbered = (message.strip_prefix("Row ").and_then(|rest| rest.split_once(": ")))
            .or_else(|| message.rsplit_once(" at row ").map(|(text, row)| (row, text)));
        let located = numbered.and_then(|(row, text)| {
            let mut rows = Rows::new(self.source.read(None).ok()?, &self.layout, Some(0)).ok()?;
            let before = row.parse::<usize>().ok()?.checked_sub(1)?;
            let row = std::iter::from_fn(|| rows.next().ok()?).nth(before)?;
            let named = row.iter().find(|(_, it)| text.ends_with(&format!("column '{}'", it.name)));
            Some(match named {
                Some((field, column)) => {
                    format!("line {}, column {}: {text}", field.line, column.name)
                }
                None => format!("line {}: {text}", row.first()?.0.line),
            })
        });
        located.unwrap_or_else(|| message.into())
    }
}

//! Brings a CSV file, a TSV file or an SQL dump into a server, as its client.
//!
//! A table's file is read twice. The first reading checks every cell and settles what the file
//! leaves open, such as whether days come before months. The second sends the rows, spelled one
//! way, in a single `LOAD DATA`, which the server makes all or nothing.

mod cell;
mod convention;
mod dates;
mod dump;
mod header;
mod load;
mod numbers;
mod options;
mod records;
mod report;
mod rows;
mod source;
mod statements;
mod table;

use anyhow::{Context, Result, bail};
use mysql::Conn;
pub use options::Options;
pub use report::Report;
use report::client_error;
use source::InputFile;

/// Shows its progress on standard error, if that is a terminal.
pub fn import(options: &Options, mut connection: Conn) -> Result<Report> {
    let source = InputFile::open(options).with_context(|| options.file.display().to_string())?;
    match &options.database {
        Some(name) => connection.select_db(name).map_err(client_error)?,
        // There may be none, and the file may not need one.
        None => drop(connection.select_db("test")),
    }
    match &options.table {
        Some(_) if source.is_named_as_dump() => bail!("a dump names its own tables: drop --table"),
        Some(table) => load::load(source, table, options, connection),
        None if source.is_named_as_dump() || options.reads_standard_input() => {
            dump::run(&source, connection)
        }
        None => bail!("name the table with --table. A dump's name ends in .sql or .sql.gz"),
    }
}

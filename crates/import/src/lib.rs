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
mod rows;
mod source;
mod statements;
mod table;

use anyhow::{Context, Result, bail};
use mysql::Conn;
pub use options::Options;
use source::Source;

/// What an import did.
pub struct Report {
    pub summary: String,
    /// Whatever was skipped, changed or assumed.
    pub notes: Vec<String>,
}

/// Shows its progress on standard error, if that is a terminal.
pub fn import(options: &Options, mut connection: Conn) -> Result<Report> {
    let source = Source::open(options).with_context(|| options.file.display().to_string())?;
    match &options.database {
        Some(name) => connection.select_db(name).map_err(plain)?,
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

/// The client library's error without the Rust syntax that it prints around it.
fn plain(error: mysql::Error) -> anyhow::Error {
    match error {
        mysql::Error::MySqlError(error) => {
            anyhow::anyhow!("{} (error {})", error.message, error.code)
        }
        mysql::Error::IoError(error) => error.into(),
        mysql::Error::CodecError(error) => error.into(),
        mysql::Error::DriverError(error) => error.into(),
        other => other.into(),
    }
}

/// The start of a text, in quotes, for a message.
fn excerpt(text: &str) -> String {
    let kept = text.floor_char_boundary(60);
    format!("{:?}{}", &text[..kept], if kept < text.len() { "..." } else { "" })
}

/// `1 row`, `2 rows`
fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

use std::path::PathBuf;

use clap::ValueEnum;
use encoding_rs::Encoding;

/// The command line of `reckondb import`, but for the connection.
#[derive(Clone, clap::Args)]
pub struct Options {
    /// A CSV or TSV file, or a .sql dump. It may be gzipped. `-` is standard input
    pub(crate) file: PathBuf,
    /// The table that takes the rows of a CSV or TSV file. It must exist
    #[arg(long, short)]
    pub(crate) table: Option<String>,
    /// The table's database, or the one that a dump starts in [default: test]
    #[arg(long, short = 'D')]
    pub(crate) database: Option<String>,
    /// Such as windows-1252 or shift_jis [default: what a byte order mark says, else UTF-8]
    #[arg(long, value_parser = encoding)]
    pub(crate) encoding: Option<&'static Encoding>,

    /// One character, or `tab` [default: the one of , ; | and tab that splits the header]
    #[arg(long, value_parser = separator, requires = "table", help_heading = LAYOUT)]
    pub(crate) separator: Option<u8>,
    /// The file has no header, and its fields are the table's columns in order
    #[arg(long, requires = "table", help_heading = LAYOUT)]
    pub(crate) no_header: bool,
    /// The columns that the fields go to, in place of a header. `-` drops a field
    #[arg(long, value_name = "NAMES", value_delimiter = ',', allow_hyphen_values = true)]
    #[arg(requires = "table", help_heading = LAYOUT)]
    pub(crate) columns: Vec<String>,
    /// Leave out the field with this header. It may be repeated
    #[arg(long, value_name = "NAME", requires = "table", help_heading = LAYOUT)]
    pub(crate) skip_column: Vec<String>,
    /// Leave out the first lines
    #[arg(long, value_name = "N", default_value_t = 0, requires = "table", help_heading = LAYOUT)]
    pub(crate) skip_lines: u64,
    /// Leave out the last rows, such as totals. 0 says that the last row is data
    #[arg(long, value_name = "N", requires = "table", help_heading = LAYOUT)]
    pub(crate) skip_footer: Option<u8>,
    /// A backslash escapes the next character, and quotes are text, as in MySQL's own files
    #[arg(long, requires = "table", help_heading = LAYOUT)]
    pub(crate) backslash_escapes: bool,

    /// How to read 01/02/2024 [default: as the file's other dates show]
    #[arg(long, value_name = "ORDER", requires = "table", help_heading = VALUES)]
    pub(crate) dates: Option<DateOrder>,
    /// The mark before a number's decimals [default: as the file's other numbers show]
    #[arg(long, value_name = "MARK", requires = "table", help_heading = VALUES)]
    pub(crate) decimal: Option<DecimalMark>,
    /// The text that, without quotes, means NULL [default: an empty field, or \N]
    #[arg(long, value_name = "TEXT", requires = "table", help_heading = VALUES)]
    pub(crate) null: Option<String>,
    /// Round numbers and seconds that have more decimals than their column
    #[arg(long, requires = "table", help_heading = VALUES)]
    pub(crate) round: bool,
    /// Keep the spaces around text that has no quotes
    #[arg(long, requires = "table", help_heading = VALUES)]
    pub(crate) keep_spaces: bool,
}

const LAYOUT: &str = "The layout of a CSV or TSV file";
const VALUES: &str = "Its values";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum DateOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum DecimalMark {
    Point,
    Comma,
}

impl Options {
    pub(crate) fn reads_standard_input(&self) -> bool {
        self.file.as_os_str() == "-"
    }
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or("no encoding has that name")
}

fn separator(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        [byte] if !b"\"\r\n".contains(byte) => Ok(*byte),
        _ => Err("it must be `tab`, or one ASCII character that is no quote or line end"),
    }
}

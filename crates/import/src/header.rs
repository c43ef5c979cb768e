//! Finds the header and the separator: the line and the character that give most of the table's
//! column names.

use std::cmp::Reverse;

use anyhow::{Context, Result, bail, ensure};

use crate::options::Options;
use crate::records::Syntax;
use crate::report::{counted, excerpt};
use crate::source::{InputFile, Scanner};
use crate::table::{Column, Table, same_name};

const SEPARATORS: &[u8] = b",;\t|";
/// How far down a header may lie.
const SEARCHED_LINES: usize = 50;

#[derive(Clone)]
pub(crate) struct Layout {
    pub(crate) syntax: Syntax,
    pub(crate) lines_before_rows: u64,
    pub(crate) fields: Vec<Destination>,
}

#[derive(Clone)]
pub(crate) enum Destination {
    Column(Column),
    Dropped,
    /// It has no heading, so it must have no values.
    Nowhere,
}

impl Layout {
    pub(crate) fn find(
        source: &InputFile,
        table: &Table,
        options: &Options,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let mut input = Scanner::new(source.read(None)?);
        let mut lines = Vec::new();
        while lines.len() < SEARCHED_LINES && input.peek()?.is_some() {
            let number = input.line;
            let text = input.rest_of_line()?;
            if number > options.skip_lines && !text.trim_ascii().is_empty() {
                lines.push((number, text));
            }
        }
        let (_, first) = lines.first().context("the file has no rows")?;
        let syntaxes = options.separator.as_ref().map_or(SEPARATORS, std::slice::from_ref).iter();
        let backslash_escapes = options.backslash_escapes;
        let syntaxes = syntaxes.map(|&separator| Syntax { separator, backslash_escapes });

        if options.no_header || !options.columns.is_empty() {
            let names = match &options.columns[..] {
                [] => table.columns.iter().map(|column| column.name.clone()).collect(),
                given => given.to_vec(),
            };
            let distance = |syntax: &Syntax| split(*syntax, first).len().abs_diff(names.len());
            let syntax = syntaxes.min_by_key(distance).context("there is no separator")?;
            let fields = destinations(&names, table, options, notes)?;
            return Ok(Self { syntax, lines_before_rows: options.skip_lines, fields });
        }

        let candidates = lines.iter().flat_map(|(line, text)| {
            syntaxes.clone().map(move |syntax| (*line, syntax, split(syntax, text)))
        });
        let known = |names: &[String]| names.iter().filter_map(|name| table.column(name)).count();
        let best = candidates.min_by_key(|(_, _, names)| Reverse(known(names)));
        let Some((line, syntax, names)) = best.filter(|(_, _, names)| known(names) > 0) else {
            bail!(
                "found no header that names a column of {} ({}). The file begins {}. \
                 If it has no header, use --no-header or --columns",
                table.name,
                list(table.columns.iter().map(|column| &column.name)),
                excerpt(String::from_utf8_lossy(first).trim_end())
            );
        };
        let above = lines.iter().take_while(|(number, _)| *number < line).count();
        if above > 0 {
            let lines = counted(above as u64, "line");
            let first = String::from_utf8_lossy(first);
            let first = excerpt(first.trim_end());
            notes.push(format!("skipped {lines} above the header in line {line}, from {first}"));
        }
        let fields = destinations(&names, table, options, notes);
        Ok(Self {
            syntax,
            lines_before_rows: line,
            fields: fields.context(format!("line {line}"))?,
        })
    }

    pub(crate) fn columns(&self) -> impl Iterator<Item = &Column> {
        self.fields.iter().filter_map(|field| match field {
            Destination::Column(column) => Some(column),
            _ => None,
        })
    }
}

/// Nothing, if the line is no record.
fn split(syntax: Syntax, line: &[u8]) -> Vec<String> {
    let fields = syntax.record(&mut Scanner::new(line)).ok().flatten().unwrap_or_default();
    fields.iter().map(|field| String::from_utf8_lossy(&field.bytes).trim().to_owned()).collect()
}

fn destinations(
    names: &[String],
    table: &Table,
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<Vec<Destination>> {
    let mut fields = Vec::new();
    let mut filled = Vec::new();
    let mut unknown = Vec::new();
    for name in names {
        let is_skipped = options.skip_column.iter().any(|skipped| same_name(skipped, name));
        fields.push(match table.column(name) {
            _ if name.is_empty() && !is_skipped => Destination::Nowhere,
            _ if is_skipped || name == "-" => Destination::Dropped,
            Some(column) if column.is_generated => {
                notes.push(format!("skipped {name}, which the table computes"));
                Destination::Dropped
            }
            Some(column) => {
                ensure!(!filled.contains(&&column.name), "two fields are for {}", column.name);
                filled.push(&column.name);
                Destination::Column(column.clone())
            }
            None => {
                ensure!(
                    !name.contains(char::REPLACEMENT_CHARACTER),
                    "the header is not UTF-8. Name the file's encoding, as in --encoding windows-1252"
                );
                unknown.push(name);
                Destination::Dropped
            }
        });
    }
    ensure!(!filled.is_empty(), "no field goes to a column");
    let missing = table.columns.iter().filter(|it| !it.is_generated && !filled.contains(&&it.name));
    let missing = list(missing.map(|column| &column.name));
    match (list(unknown.into_iter()), &table.name) {
        (unknown, _) if unknown.is_empty() && missing.is_empty() => {}
        (unknown, _) if unknown.is_empty() => {
            notes.push(format!("the file lacks {missing}, so every row has the default there"))
        }
        (unknown, table) if missing.is_empty() => {
            notes.push(format!("skipped {unknown}, since {table} has no such column"))
        }
        // One may be the other, misspelled.
        (unknown, table) => bail!(
            "{table} has no column for {unknown}, and the file has nothing for {missing}. \
             Mend the names, or use --skip-column"
        ),
    }
    Ok(fields)
}

fn list<'a>(names: impl Iterator<Item = &'a String>) -> String {
    Vec::from_iter(names.map(String::as_str)).join(", ")
}

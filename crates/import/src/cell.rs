//! Turns a field into a value for its column, spelled so that the server can read it only one way.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::convention::Convention;
use crate::dates::{DateTime, TimeOfDay};
use crate::numbers::{Number, is_digits};
use crate::options::{DateOrder, DecimalMark, Options};
use crate::records::Field;
use crate::report::{counted, excerpt};
use crate::table::{Column, ColumnKind};

const NO_DATE: &str = "is not a date with a year of four digits, such as 2024-01-31 or 31/01/2024";
const SERIAL_DATE: &str =
    "is a number, perhaps a spreadsheet's count of days. Format the cells as dates and save again";

#[derive(Clone)]
pub(crate) struct CellConverter {
    options: Options,
    /// The decoder has put U+FFFD for whatever it could not read.
    is_decoded: bool,
    dates: Convention<DateOrder>,
    decimals: Convention<DecimalMark>,
    /// Each number that was in doubt is a fraction with a point, as programs write them.
    doubts_are_plain: bool,
    /// What was done to values: to how many, and where first.
    notes: BTreeMap<&'static str, (u64, String)>,
}

struct Cell<'a> {
    text: &'a str,
    line: u64,
    column: &'a Column,
}

impl Cell<'_> {
    fn place(&self) -> String {
        format!("{} (line {}, column {})", excerpt(self.text), self.line, self.column.name)
    }
}

impl CellConverter {
    pub(crate) fn new(options: &Options, is_decoded: bool) -> Self {
        Self {
            options: options.clone(),
            is_decoded,
            dates: Convention::new("--dates", options.dates),
            decimals: Convention::new("--decimal", options.decimal),
            doubts_are_plain: true,
            notes: BTreeMap::new(),
        }
    }

    /// Call it after the first reading. Where semicolons separate, a point may well mark thousands.
    pub(crate) fn settle(&mut self, separator: u8) -> Result<Vec<String>> {
        let usual = (self.doubts_are_plain && separator != b';').then_some(DecimalMark::Point);
        let choices = [self.dates.settle(None)?, self.decimals.settle(usual)?];
        let notes = std::mem::take(&mut self.notes).into_iter().map(|(what, (count, first))| {
            format!("{what}: {}, the first {first}", counted(count, "value"))
        });
        Ok(choices.into_iter().flatten().chain(notes).collect())
    }

    /// `None` is NULL. Until [`Self::settle`], it is also a value that could be read in two ways.
    pub(crate) fn value(&mut self, field: &Field, column: &Column) -> Result<Option<Vec<u8>>> {
        let at = || format!("line {}, column {}", field.line, column.name);
        let text = str::from_utf8(&field.bytes).ok();
        let text = text.filter(|it| !(self.is_decoded && it.contains(char::REPLACEMENT_CHARACTER)));
        let Some(text) = text else {
            let shown = excerpt(&String::from_utf8_lossy(&field.bytes));
            let read_as = if self.is_decoded { "in the encoding that was named" } else { "UTF-8" };
            bail!(
                "{}: {shown} is not {read_as}. Name the file's encoding, as in --encoding windows-1252",
                at()
            );
        };
        let cell = Cell { text, line: field.line, column };
        self.convert(&cell, field.is_literal)
            .map_err(|fault| anyhow!("{}: {} {fault}", at(), excerpt(text)))
    }

    fn convert(&mut self, cell: &Cell, is_literal: bool) -> Result<Option<Vec<u8>>> {
        let column = cell.column;
        let text = cell.text.trim();
        let holds_text = column.kind == ColumnKind::Text || column.type_name.starts_with("set");
        let is_null = match &self.options.null {
            Some(marker) if holds_text => !is_literal && text == marker,
            _ if holds_text && text == "\\N" => !is_literal,
            _ if holds_text => {
                column.is_nullable && !self.options.backslash_escapes && cell.text.is_empty()
                    || column.is_nullable && !is_literal && text.is_empty() && self.trims()
            }
            marker => ["", "\\N", "NULL"].contains(&text) || marker.as_deref() == Some(text),
        };
        if is_null {
            ensure!(
                column.is_nullable || column.is_auto_increment,
                "is no value, and the column is NOT NULL"
            );
            return Ok(None);
        }
        let spelled = match column.kind {
            ColumnKind::Text => Some(self.text(cell, is_literal).into()),
            ColumnKind::Json => Some(text.into()),
            ColumnKind::Members => {
                // The server would take a number for a member's position.
                let is_position =
                    text.parse::<i64>().is_ok() && !column.type_name.contains(&format!("'{text}'"));
                ensure!(!is_position, "is not in {}", column.type_name);
                Some(text.into())
            }
            ColumnKind::Year => {
                ensure!(text.len() == 4 && is_digits(text), "is not a year of four digits");
                Some(text.into())
            }
            ColumnKind::Bit => {
                let Some(number) = self.number(cell)? else { return Ok(None) };
                let bits =
                    number.parse::<u64>().ok().context("is not a whole number of 64 bits")?;
                return Ok(Some(
                    bits.to_be_bytes()[(bits | 1).leading_zeros() as usize / 8..].into(),
                ));
            }
            ColumnKind::Integer | ColumnKind::Decimal(_) | ColumnKind::Float => {
                self.number(cell)?
            }
            ColumnKind::Date | ColumnKind::DateTime(_) => self.date_time(cell)?,
            ColumnKind::Time(decimals) => {
                let (sign, text) = text.strip_prefix('-').map_or(("", text), |rest| ("-", rest));
                let clock =
                    TimeOfDay::read(text).context("is not a time, such as 13:45 or 1:45:30 PM")?;
                self.check_decimals(cell, clock.fraction.len(), decimals)?;
                Some(format!("{sign}{clock}"))
            }
        };
        Ok(spelled.map(String::into_bytes))
    }

    fn trims(&self) -> bool {
        !self.options.keep_spaces && !self.options.backslash_escapes
    }

    fn text<'t>(&mut self, cell: &Cell<'t>, is_literal: bool) -> &'t str {
        let text =
            if is_literal || !self.trims() { cell.text } else { cell.text.trim_matches(' ') };
        if text.len() < cell.text.len() {
            self.note("dropped the spaces around text (--keep-spaces keeps them)", cell);
        }
        if !is_literal && text == "NULL" && self.options.null.is_none() {
            self.note("took NULL for text (--null NULL makes it NULL)", cell);
        }
        if !is_literal
            && text.contains('\\')
            && ["\\t", "\\n", "\\\\"].iter().any(|it| text.contains(it))
        {
            self.note("took backslashes for text (see --backslash-escapes)", cell);
        }
        text
    }

    fn number(&mut self, cell: &Cell) -> Result<Option<String>> {
        let text = cell.text.trim();
        let kind = cell.column.kind;
        let is_flag = cell.column.type_name.starts_with("tinyint") || kind == ColumnKind::Bit;
        let truth =
            ["false", "true", "no", "yes"].iter().position(|it| it.eq_ignore_ascii_case(text));
        if let Some(position) = truth.filter(|_| is_flag) {
            return Ok(Some((position % 2).to_string()));
        }
        let read = |mark| Number::read(text, mark);
        let Some(number) = self.decimals.choose(read, || cell.place(), "is not a number")? else {
            self.doubts_are_plain &=
                !text.contains(',') && matches!(kind, ColumnKind::Decimal(3..) | ColumnKind::Float);
            return Ok(None);
        };
        match kind {
            ColumnKind::Float => {}
            ColumnKind::Decimal(decimals) => {
                self.check_decimals(cell, number.decimals(), decimals)?
            }
            _ if number.looks_shortened() => {
                bail!("has lost its last digits, as long numbers do in a spreadsheet")
            }
            _ => self.check_decimals(cell, number.decimals(), 0)?,
        }
        Ok(Some(number.to_string()))
    }

    fn date_time(&mut self, cell: &Cell) -> Result<Option<String>> {
        let text = cell.text.trim();
        let fault = if text.parse::<f64>().is_ok() { SERIAL_DATE } else { NO_DATE };
        let read = |order| DateTime::read(text, order);
        let Some(mut moment) = self.dates.choose(read, || cell.place(), fault)? else {
            return Ok(None);
        };
        if let ColumnKind::DateTime(decimals) = cell.column.kind {
            let written = moment.clock.as_ref().map_or(0, |clock| clock.fraction.len());
            self.check_decimals(cell, written, decimals)?;
            if !moment.offset.is_empty() {
                self.note("converted times to the server's time zone", cell);
            }
        } else {
            let clock = moment.clock.take();
            ensure!(
                clock.is_none_or(|it| it.is_midnight()),
                "has a time of day, and the column is a DATE"
            );
        }
        Ok(Some(moment.to_string()))
    }

    fn check_decimals(&mut self, cell: &Cell, written: usize, kept: usize) -> Result<()> {
        let type_name = &cell.column.type_name;
        ensure!(
            written <= kept || self.options.round,
            "has more decimals than {type_name} keeps. Use --round, or a wider column"
        );
        Ok(())
    }

    fn note(&mut self, what: &'static str, cell: &Cell) {
        self.notes.entry(what).or_insert_with(|| (0, cell.place())).0 += 1;
    }
}

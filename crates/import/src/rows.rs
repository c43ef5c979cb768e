//! One reading of the file's rows: its records without the header, the blank ones and the footer.

use std::collections::VecDeque;

use anyhow::{Result, bail, ensure};

use crate::header::{Destination, Layout};
use crate::records::Field;
use crate::report::{counted, excerpt};
use crate::source::{Reader, Scanner};
use crate::table::Column;

const TOTALS: [&str; 8] =
    ["total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "totale"];

pub(crate) struct Rows<'a> {
    layout: &'a Layout,
    input: Scanner<Reader>,
    skipped_footer: Option<u8>,
    /// A row is given out only once it is known not to be in the footer.
    ahead: VecDeque<Vec<Field>>,
}

impl<'a> Rows<'a> {
    pub(crate) fn new(
        reader: Reader,
        layout: &'a Layout,
        skipped_footer: Option<u8>,
    ) -> Result<Self> {
        let mut input = Scanner::new(reader);
        while input.line <= layout.lines_before_rows && input.next()?.is_some() {}
        Ok(Self { layout, input, skipped_footer, ahead: VecDeque::new() })
    }

    /// The fields that go to columns.
    pub(crate) fn next(&mut self) -> Result<Option<Vec<(Field, &'a Column)>>> {
        let footer = usize::from(self.skipped_footer.unwrap_or(0));
        while self.ahead.len() < footer + 2
            && let Some(record) = self.layout.syntax.record(&mut self.input)?
        {
            if !record.iter().all(Field::is_blank) {
                self.ahead.push_back(record);
            }
        }
        let Some(record) = (self.ahead.len() > footer).then(|| self.ahead.pop_front()).flatten()
        else {
            return Ok(None);
        };
        if self.ahead.is_empty() && self.skipped_footer.is_none() {
            check_not_totals(&record)?;
        }
        self.assign(record).map(Some)
    }

    fn assign(&self, record: Vec<Field>) -> Result<Vec<(Field, &'a Column)>> {
        let line = record[0].line;
        let wanted = &self.layout.fields;
        let needed = wanted.iter().rposition(|it| !matches!(it, Destination::Nowhere));
        let needed = needed.map_or(0, |last| last + 1);
        let advice = match record.len() < needed {
            true if self.ahead.is_empty() => "If it is a footer, use --skip-footer 1",
            true => "A value that holds a line end needs quotes",
            false => "A value that holds the separator needs quotes",
        };
        // Even a blank field too many may mean that a stray separator has shifted the others.
        ensure!(
            (needed..=wanted.len()).contains(&record.len()),
            "line {line} has {}, where {needed} are expected. {advice}",
            counted(record.len() as u64, "field")
        );
        let mut row = Vec::with_capacity(needed);
        for ((field, destination), position) in record.into_iter().zip(wanted).zip(1..) {
            match destination {
                Destination::Column(column) => row.push((field, column)),
                Destination::Nowhere if !field.is_blank() => bail!(
                    "line {line}: field {position} has a value and no heading. \
                     Give it one, or use --skip-column ''"
                ),
                _ => {}
            }
        }
        Ok(row)
    }
}

fn check_not_totals(last: &[Field]) -> Result<()> {
    let Some(first) = last.iter().find(|field| !field.is_blank()) else { return Ok(()) };
    let label = String::from_utf8_lossy(first.bytes.trim_ascii());
    ensure!(
        !TOTALS.contains(&label.to_lowercase().trim_end_matches(':')),
        "line {} begins {}, like a row of totals. Use --skip-footer 1, or 0 if it is data",
        first.line,
        excerpt(&label)
    );
    Ok(())
}

//! A choice between two ways of writing, which one file makes once: days or months first, and a
//! decimal point or comma. A value that fits only one of them settles it for all the others.

use anyhow::{Result, bail};
use clap::ValueEnum;

#[derive(Clone)]
pub(crate) struct Convention<W> {
    flag: &'static str,
    /// The way, and what showed it.
    settled: Option<(W, String)>,
    /// Where the first value is that could be read both ways while nothing was settled.
    doubt: Option<String>,
}

impl<W: ValueEnum + Copy + PartialEq> Convention<W> {
    pub(crate) fn new(flag: &'static str, given: Option<W>) -> Self {
        Self { flag, settled: given.map(|way| (way, format!("{flag} {}", name(way)))), doubt: None }
    }

    /// Reads a value both ways. `Ok(None)` leaves it for a later reading of the file. `place` names
    /// it, and `fault` says what it is if neither way reads it.
    pub(crate) fn choose<T: PartialEq>(
        &mut self,
        read: impl Fn(W) -> Option<T>,
        place: impl FnOnce() -> String,
        fault: &str,
    ) -> Result<Option<T>> {
        let [one, other] = [0, 1].map(|at| W::value_variants()[at]);
        let (way, value) = match (read(one), read(other), &self.settled) {
            (None, None, _) => bail!("{fault}"),
            (first, second, _) if first == second => return Ok(first),
            (first, second, Some((way, evidence))) => {
                return match if *way == one { first } else { second } {
                    None => bail!("is not written in the way that {evidence} shows"),
                    value => Ok(value),
                };
            }
            (Some(_), Some(_), None) => {
                self.doubt.get_or_insert_with(place);
                return Ok(None);
            }
            (None, value, None) => (other, value),
            (value, None, None) => (one, value),
        };
        self.settled = Some((way, place()));
        Ok(value)
    }

    /// After the first reading. Gives a note if the choice mattered and the user did not make it.
    pub(crate) fn settle(&mut self, usual: Option<W>) -> Result<Option<String>> {
        let flag = self.flag;
        let [one, other] = [0, 1].map(|at| name(W::value_variants()[at]));
        match (self.doubt.take(), &self.settled, usual) {
            (None, ..) => Ok(None),
            (Some(doubt), Some((way, evidence)), _) => {
                Ok(Some(format!("read {doubt} as with {flag} {}, going by {evidence}", name(*way))))
            }
            (Some(doubt), None, Some(way)) => {
                *self = Self::new(flag, usual);
                Ok(Some(format!("read {doubt} as with {flag} {}", name(way))))
            }
            (Some(doubt), None, None) => bail!(
                "{doubt} can be read in two ways, and nothing in the file shows which. \
                 Use {flag} {one} or {flag} {other}"
            ),
        }
    }
}

fn name(way: impl ValueEnum) -> String {
    way.to_possible_value().map_or_else(String::new, |value| value.get_name().into())
}

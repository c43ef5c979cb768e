//! The differences that `docs/compatibility.md` lists, as far as a case can be told to be one.

use super::answer::Answer;
use super::report::Disagreement;

type Test = fn(&Disagreement) -> bool;

const KNOWN: &[(&str, Test)] = &[
    ("COMPRESS packs in its own way", |d| {
        d.case.form.starts_with("COMPRESS(") && d.aspect() == "value"
    }),
    ("YEAR() is an integer, and not a YEAR", |d| {
        d.case.form.starts_with("YEAR(") && d.aspect() == "type" && d.ours.rows == d.theirs.rows
    }),
    ("a RANGE frame may reach beyond the range of its integer key", |d| {
        d.case.form.contains("RANGE {frame}")
            && fails_with(&d.theirs, 1690)
            && d.ours.error.is_none()
    }),
    ("a RANGE frame over TIME may be days wide, or reach beyond 838 hours", |d| {
        let days = [" DAY", " WEEK", " MONTH", " QUARTER", " YEAR"];
        d.case.sql.contains("OVER (ORDER BY a.t ")
            && (days.iter().any(|unit| d.case.sql.contains(unit))
                || d.theirs.warnings.contains(&1441))
            && d.aspect() == "value"
    }),
];

fn fails_with(answer: &Answer, number: u16) -> bool {
    answer.error.as_ref().is_some_and(|error| error.0 == number)
}

pub(super) const INDEX_FAULT: &str = "MySQL gives our answer only when it uses no index";

pub(super) fn difference(disagreement: &Disagreement) -> Option<&'static str> {
    KNOWN.iter().find(|(_, test)| test(disagreement)).map(|(name, _)| *name)
}

//! The differences that `docs/compatibility.md` lists, as far as a case can be told to be one.

use super::answer::Answer;
use super::report::Disagreement;

type Matcher = fn(&Disagreement) -> bool;

const KNOWN: &[(&str, Matcher)] = &[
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
    (
        "a RANGE frame may reach beyond the range of its date or time, or be days wide over TIME",
        |d| {
            let days = [" DAY", " WEEK", " MONTH", " QUARTER", " YEAR"];
            let has_days = d.case.sql.contains("OVER (ORDER BY a.t ")
                && days.iter().any(|unit| d.case.sql.contains(unit));
            d.case.form.contains("RANGE BETWEEN INTERVAL")
                && (has_days || d.theirs.warnings.contains(&1441))
                && d.aspect() == "value"
        },
    ),
    ("an operand that fails is evaluated sooner, later or not at all", |d| {
        let is_inner = |answer| d.inner_errors.iter().any(|number| fails_with(answer, *number));
        // These promise to leave an operand alone.
        let lazy = ["IF(", "IFNULL(", "CASE ", "COALESCE(", "{truth} AND", "{truth} OR"];
        let is_lazy = lazy.iter().any(|start| d.case.form.starts_with(start));
        d.aspect() == "error" && (is_inner(&d.theirs) || is_inner(&d.ours) && !is_lazy)
    }),
    ("a TIME in JSON keeps its hours beyond 31", |d| {
        let is_long = |time: &str| {
            let hours = time.split_once(':').and_then(|(hours, _)| hours.parse::<i32>().ok());
            hours.is_some_and(|hours| hours.abs() > 31)
        };
        d.aspect() == "value"
            && d.ours.types.iter().any(|name| name == "json")
            && d.ours.rows.iter().flatten().any(|cell| cell.split('"').any(is_long))
    }),
    ("JSON arrays and objects sort by their contents", |d| {
        d.case.is_ordered() && d.aspect() == "value" && d.theirs.warnings.contains(&1235)
    }),
    ("GROUP_CONCAT sorts a NULL key first, and not as a zero", |d| {
        let letters = |answer: &Answer| {
            let mut letters = answer.rows.concat().concat().into_bytes();
            letters.sort_unstable();
            letters
        };
        d.case.sql.contains(", 1 SEPARATOR")
            && d.aspect() == "value"
            && letters(&d.ours) == letters(&d.theirs)
    }),
    ("a BIT or a YEAR keeps its form through COALESCE, ANY_VALUE and window functions", |d| {
        ["COALESCE(", "IFNULL(", "ANY_VALUE(", ") OVER ("].iter().any(|it| d.case.sql.contains(it))
            && d.ours
                .types
                .last()
                .is_some_and(|name| name == "bit" || name == "year" && d.ours.rows == d.theirs.rows)
            && d.theirs.error.is_none()
    }),
    ("GREATEST and LEAST refuse collations that conflict", |d| {
        ["GREATEST(", "LEAST("].iter().any(|start| d.case.form.starts_with(start))
            && fails_with(&d.ours, 1267)
            && d.theirs.error.is_none()
    }),
    ("the YEAR zero always prints as 0000", |d| {
        let plain = |answer: &Answer| answer.rows.concat().concat().replace("\"0000\"", "\"0\"");
        d.aspect() == "value"
            && plain(&d.ours) == plain(&d.theirs)
            && d.ours.types.iter().any(|name| name == "year")
    }),
];

fn fails_with(answer: &Answer, number: u16) -> bool {
    answer.error.as_ref().is_some_and(|error| error.0 == number)
}

pub(super) const INDEX_FAULT: &str = "MySQL gives our answer only when it uses no index";

pub(super) fn difference(disagreement: &Disagreement) -> Option<&'static str> {
    KNOWN.iter().find(|(_, test)| test(disagreement)).map(|(name, _)| *name)
}

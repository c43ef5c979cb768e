//! The differences that `docs/compatibility.md` lists, as far as a case can be told to be one.

use super::report::Disagreement;

type Test = fn(&Disagreement) -> bool;

const KNOWN: &[(&str, Test)] = &[("COMPRESS packs in its own way", |d| {
    d.case.form.starts_with("COMPRESS(") && d.aspect() == "value"
})];

pub(super) fn difference(disagreement: &Disagreement) -> Option<&'static str> {
    KNOWN.iter().find(|(_, test)| test(disagreement)).map(|(name, _)| *name)
}

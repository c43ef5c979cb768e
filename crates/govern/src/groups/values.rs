//! The values of options and rules. Each error names the option.

use jiff::SignedDuration;
use reckon_error::{Error, Result};
use reckon_sql::ast::GroupSetting;
use reckon_sql::parse_bytes;

use super::errors;

/// Far more than a machine can spend in a second, and small enough to leave a bucket its precision.
const GREATEST_COUNT: u64 = 1_000_000_000_000;

pub(super) fn count(setting: &GroupSetting) -> Result<u64> {
    let count = setting.value.parse().ok().filter(|count| (1..=GREATEST_COUNT).contains(count));
    count.ok_or_else(|| refuse(setting, &format!("a whole number from 1 to {GREATEST_COUNT}")))
}

pub(super) fn size(setting: &GroupSetting) -> Result<u64> {
    let bytes = parse_bytes(&setting.value).filter(|bytes| *bytes > 0);
    bytes.ok_or_else(|| refuse(setting, "a size above zero, such as '512MB'"))
}

pub(super) fn nanoseconds(setting: &GroupSetting) -> Result<u64> {
    let duration = setting.value.to_lowercase().parse::<SignedDuration>().ok();
    let nanoseconds = duration.and_then(|it| i64::try_from(it.as_nanos()).ok()?.try_into().ok());
    let expected = "a duration above zero, such as '500ms', '60s' or '1h30m'";
    nanoseconds.filter(|it| *it > 0).ok_or_else(|| refuse(setting, expected))
}

/// What [`nanoseconds`] reads back.
pub(super) fn duration_text(nanoseconds: u64) -> String {
    let text = format!("{:#}", SignedDuration::from_nanos(nanoseconds as i64));
    text.replace(' ', "").replace('µ', "u")
}

pub(super) fn choice<T: Copy>(setting: &GroupSetting, choices: &[(&str, T)]) -> Result<T> {
    let chosen = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(&setting.value));
    let words = || choices.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(" or ");
    chosen.map(|(_, value)| *value).ok_or_else(|| refuse(setting, &words()))
}

pub(super) fn refuse(setting: &GroupSetting, expected: &str) -> Error {
    errors::bad_value(setting.name, &setting.value, expected)
}

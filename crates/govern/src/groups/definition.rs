//! A group's options: reading them from a statement, and printing them back.

use std::fmt;

use reckon_error::Result;
use reckon_meter::Priority;
use reckon_sql::ast::{GroupOptions, GroupSetting};
use serde::{Deserialize, Serialize};

use super::rules::QueryLimit;
use super::values::{choice, count, size};
use crate::MemorySize;

/// The default is that of a group with no limits.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Definition {
    pub(super) ru_per_sec: Option<u64>,
    #[serde(with = "StoredPriority")]
    pub(super) priority: Priority,
    pub(super) burstable: bool,
    pub(super) memory_limit_bytes: Option<u64>,
    pub(super) query_limit: Option<QueryLimit>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Priority", rename_all = "snake_case")]
enum StoredPriority {
    Low,
    Medium,
    High,
}

/// In the order of [`Priority::ALL`].
const PRIORITIES: [(&str, Priority); 3] =
    [("LOW", Priority::Low), ("MEDIUM", Priority::Medium), ("HIGH", Priority::High)];

impl Definition {
    /// What `options` do not mention stays as it is.
    pub(super) fn with(mut self, options: &GroupOptions) -> Result<Self> {
        for setting in &options.settings {
            match setting.name {
                "RU_PER_SEC" => self.ru_per_sec = unless_unlimited(setting, count)?,
                "MEMORY_LIMIT" => self.memory_limit_bytes = unless_unlimited(setting, size)?,
                "PRIORITY" => self.priority = choice(setting, &PRIORITIES)?,
                _ => self.burstable = choice(setting, &[("TRUE", true), ("FALSE", false)])?,
            }
        }
        if let Some(rules) = &options.query_limit {
            self.query_limit = (!rules.is_empty()).then(|| QueryLimit::parse(rules)).transpose()?;
        }
        Ok(self)
    }

    /// Whether its statements have to be reviewed as they run.
    pub(super) fn restrains(&self) -> bool {
        self.ru_per_sec.is_some()
            || self.priority == Priority::Low
            || self.memory_limit_bytes.is_some()
            || self.query_limit.is_some()
    }

    pub(super) fn rate_text(&self) -> String {
        self.ru_per_sec.map_or("UNLIMITED".into(), |rate| rate.to_string())
    }

    pub(super) fn priority_text(&self) -> &'static str {
        PRIORITIES[self.priority as usize].0
    }

    pub(super) fn memory_limit(&self) -> Option<MemorySize> {
        self.memory_limit_bytes.map(MemorySize::Bytes)
    }
}

fn unless_unlimited(
    setting: &GroupSetting,
    parse: fn(&GroupSetting) -> Result<u64>,
) -> Result<Option<u64>> {
    (!setting.value.eq_ignore_ascii_case("UNLIMITED")).then(|| parse(setting)).transpose()
}

/// As CREATE RESOURCE GROUP takes it.
impl fmt::Display for Definition {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "RU_PER_SEC={}, PRIORITY={}", self.rate_text(), self.priority_text())?;
        if self.burstable {
            f.write_str(", BURSTABLE")?;
        }
        if let Some(size) = self.memory_limit() {
            write!(f, ", MEMORY_LIMIT='{size}'")?;
        }
        self.query_limit.iter().try_for_each(|rules| write!(f, ", QUERY_LIMIT=({rules})"))
    }
}

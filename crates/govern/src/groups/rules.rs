//! `QUERY_LIMIT`: what makes a statement a runaway, and what is done with it.

use std::fmt;
use std::time::Duration;

use reckon_error::Result;
use reckon_meter::Totals;
use reckon_sql::ast::GroupSetting;
use reckon_sql::quote_identifier;
use serde::{Deserialize, Serialize};

use super::errors;
use super::values::{choice, count, duration_text, nanoseconds, refuse, size};
use crate::MemorySize;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct QueryLimit {
    thresholds: Vec<Threshold>,
    pub(super) action: Action,
    pub(super) watch: Option<Likeness>,
    /// `None` watches for ever.
    pub(super) watch_ns: Option<u64>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Threshold {
    ElapsedNs(u64),
    ProcessedKeys(u64),
    RequestUnits(u64),
    CpuNs(u64),
    MemoryBytes(u64),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Action {
    DryRun,
    CoolDown,
    Kill,
    SwitchGroup(String),
}

/// What a statement must share with a watched one.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Likeness {
    Exact,
    Similar,
    Plan,
}

/// In the order of declaration.
const LIKENESSES: [(&str, Likeness); 3] =
    [("EXACT", Likeness::Exact), ("SIMILAR", Likeness::Similar), ("PLAN", Likeness::Plan)];

impl QueryLimit {
    pub(super) fn parse(rules: &[GroupSetting]) -> Result<Self> {
        let mut thresholds = Vec::new();
        let mut action = None;
        let mut watch = None;
        let mut watch_ns = None;
        for (at, rule) in rules.iter().enumerate() {
            if rules[..at].iter().any(|earlier| earlier.name == rule.name) {
                return Err(refuse(rule, "given only once"));
            }
            match rule.name {
                "EXEC_ELAPSED" => thresholds.push(Threshold::ElapsedNs(nanoseconds(rule)?)),
                "PROCESSED_KEYS" => thresholds.push(Threshold::ProcessedKeys(count(rule)?)),
                "RU" => thresholds.push(Threshold::RequestUnits(count(rule)?)),
                "CPU_TIME" => thresholds.push(Threshold::CpuNs(nanoseconds(rule)?)),
                "MEMORY" => thresholds.push(Threshold::MemoryBytes(size(rule)?)),
                "ACTION" => action = Some(Action::parse(rule)?),
                "WATCH" => watch = Some(choice(rule, &LIKENESSES)?),
                _ => watch_ns = Some(nanoseconds(rule)?),
            }
        }
        if thresholds.is_empty() {
            let any = "EXEC_ELAPSED, PROCESSED_KEYS, RU, CPU_TIME or MEMORY";
            return Err(errors::incomplete("QUERY_LIMIT", any));
        }
        if watch_ns.is_some() && watch.is_none() {
            return Err(errors::incomplete("DURATION", "a WATCH"));
        }
        let action = action.ok_or_else(|| errors::incomplete("QUERY_LIMIT", "an ACTION"))?;
        Ok(Self { thresholds, action, watch, watch_ns })
    }

    /// The first threshold that a statement has passed.
    pub(super) fn passed(&self, totals: &Totals, elapsed: Duration) -> Option<Threshold> {
        self.thresholds.iter().copied().find(|threshold| match *threshold {
            Threshold::ElapsedNs(most) => elapsed.as_nanos() > most.into(),
            Threshold::ProcessedKeys(most) => totals.processed_keys > most,
            Threshold::RequestUnits(most) => totals.request_units() > most as f64,
            Threshold::CpuNs(most) => totals.cpu_ns > most,
            Threshold::MemoryBytes(most) => totals.mem_peak_bytes > most,
        })
    }
}

impl Action {
    pub(super) fn parse(setting: &GroupSetting) -> Result<Self> {
        match (setting.value.to_ascii_uppercase().as_str(), &setting.group) {
            ("DRYRUN", None) => Ok(Self::DryRun),
            ("COOLDOWN", None) => Ok(Self::CoolDown),
            ("KILL", None) => Ok(Self::Kill),
            ("SWITCH_GROUP", Some(group)) => Ok(Self::SwitchGroup(group.clone())),
            _ => Err(refuse(setting, "DRYRUN, COOLDOWN, KILL or SWITCH_GROUP(name)")),
        }
    }

    /// The group that it switches to.
    pub(super) fn target(&self) -> Option<&str> {
        if let Self::SwitchGroup(group) = self { Some(group) } else { None }
    }
}

impl Likeness {
    pub(super) fn name(self) -> &'static str {
        LIKENESSES[self as usize].0
    }
}

impl fmt::Display for QueryLimit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.thresholds.iter().try_for_each(|threshold| write!(f, "{threshold}, "))?;
        match self.action.target() {
            Some(group) => write!(f, "ACTION=SWITCH_GROUP({})", quote_identifier(group))?,
            None => write!(f, "ACTION={}", self.action)?,
        }
        self.watch.iter().try_for_each(|likeness| write!(f, ", WATCH={}", likeness.name()))?;
        self.watch_ns.iter().try_for_each(|ns| write!(f, " DURATION='{}'", duration_text(*ns)))
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::ElapsedNs(most) => write!(f, "EXEC_ELAPSED='{}'", duration_text(most)),
            Self::ProcessedKeys(most) => write!(f, "PROCESSED_KEYS={most}"),
            Self::RequestUnits(most) => write!(f, "RU={most}"),
            Self::CpuNs(most) => write!(f, "CPU_TIME='{}'", duration_text(most)),
            Self::MemoryBytes(most) => write!(f, "MEMORY='{}'", MemorySize::Bytes(most)),
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::DryRun => f.write_str("DRYRUN"),
            Self::CoolDown => f.write_str("COOLDOWN"),
            Self::Kill => f.write_str("KILL"),
            Self::SwitchGroup(group) => write!(f, "SWITCH_GROUP({group})"),
        }
    }
}

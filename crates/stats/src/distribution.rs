//! What is known about one column or index, and the estimates that follow from it.
//!
//! The order of every struct's fields is stored.

use reckon_store::KeyRange;
use serde::{Deserialize, Serialize};

use crate::Subject;
use crate::cell::{self, NULL_KEY};
use crate::histogram::{Scale, Step};

/// Counts are of the table's rows when it was analyzed, not of the sample's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Distribution {
    pub subject: Subject,
    pub(crate) key_forms: Vec<u32>,
    /// Seconds since 1970.
    pub analyzed_at: i64,
    pub rows: u64,
    /// For the first part, the first two, and so on. A column has one.
    pub prefixes: Vec<Measures>,
    /// 1 if the rows are stored in the order of these keys, -1 if in reverse, 0 if in neither.
    pub correlation: f64,
    pub(crate) rare_value_rows: f64,
    /// In order of key. Their rows are in no bucket.
    pub top: Vec<TopValue>,
    pub buckets: Vec<Bucket>,
    pub(crate) steps: Vec<Step>,
}

/// Figures from every row, not from the sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Measures {
    /// Rows with a NULL in any of the columns.
    pub nulls: u64,
    /// Strings count their length, and other values 8.
    pub bytes: u64,
    /// Among the rows without a NULL.
    pub distinct: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TopValue {
    pub(crate) key: Box<[u8]>,
    pub text: String,
    pub rows: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bucket {
    /// The rows in this bucket and those before.
    pub rows_through: u64,
    /// The rows that equal `upper`.
    pub repeats: u64,
    pub distinct: u64,
    pub lower: String,
    pub upper: String,
}

/// Each estimate is a share of the rows, so that it still applies after the table has grown. Keys
/// are an index's without its prefix, or a column's in ascending form.
impl Distribution {
    /// Of all the parts together.
    pub fn measures(&self) -> Measures {
        self.prefixes.last().copied().unwrap_or_default()
    }

    /// The mean size of the values that are not NULL.
    pub fn average_bytes(&self) -> f64 {
        let Measures { nulls, bytes, .. } = self.measures();
        bytes as f64 / self.rows.saturating_sub(nulls).max(1) as f64
    }

    /// The rows whose first `parts` parts are the values in `key`.
    pub fn share_equal(&self, key: &[u8], parts: usize) -> f64 {
        if parts < self.prefixes.len() {
            return self.share_with_prefix(key, parts);
        }
        if key == NULL_KEY && self.is_column() {
            return self.share(self.measures().nulls as f64);
        }
        let key = &*cell::cut(key);
        if let Ok(at) = self.top.binary_search_by(|top| (*top.key).cmp(key)) {
            return self.share(self.top[at].rows as f64);
        }
        self.share(match self.step_reaching(key) {
            Some((step, _)) if *step.upper == *key => step.repeats as f64,
            Some((step, before)) if *step.lower <= *key => {
                inner_rows(step, before) / step.distinct.saturating_sub(1).max(1) as f64
            }
            _ => self.rare_value_rows,
        })
    }

    /// The rows whose keys are in `range`.
    pub fn share_within(&self, range: &KeyRange) -> f64 {
        let start = &*range.start;
        let end = &*range.end;
        let first = self.top.partition_point(|top| *top.key < *start);
        let top = self.top[first..].iter().take_while(|top| *top.key < *end);
        let nulls =
            if self.is_column() && range.contains(NULL_KEY) { self.measures().nulls } else { 0 };
        let counted = nulls + top.map(|top| top.rows).sum::<u64>();
        self.share(counted as f64 + (self.rows_below(end) - self.rows_below(start)).max(0.0))
    }

    /// Whether `range` reaches past the greatest key seen, where new rows most often arrive.
    pub fn is_exceeded_by(&self, range: &KeyRange) -> bool {
        let greatest =
            self.top.last().map(|top| &top.key).max(self.steps.last().map(|it| &it.upper));
        greatest.is_none_or(|greatest| range.end > KeyRange::prefix(greatest).end)
    }

    fn share_with_prefix(&self, prefix: &[u8], parts: usize) -> f64 {
        let range = KeyRange::prefix(prefix);
        let within = self.share_within(&range);
        // Inside one step, interpolation sees no width in a prefix. Assume an ordinary value.
        let Some((step, before)) = self.step_reaching(prefix) else { return within };
        if range.contains(&step.upper) || *step.lower >= *range.end {
            return within;
        }
        let measures = self.prefixes[parts.saturating_sub(1)];
        let ordinary =
            self.rows.saturating_sub(measures.nulls) as f64 / measures.distinct.max(1) as f64;
        within.max(self.share(ordinary.min(inner_rows(step, before))))
    }

    /// Of the histogram's rows.
    fn rows_below(&self, key: &[u8]) -> f64 {
        match self.step_reaching(key) {
            None => self.steps.last().map_or(0.0, |last| last.rows_through as f64),
            Some((step, before)) if *key <= *step.lower => before as f64,
            Some((step, before)) => {
                before as f64
                    + inner_rows(step, before) * Scale::new(&step.lower, &step.upper).place(key)
            }
        }
    }

    /// The first step that does not end below `key`, and the rows before it.
    fn step_reaching(&self, key: &[u8]) -> Option<(&Step, u64)> {
        let at = self.steps.partition_point(|step| *step.upper < *key);
        let before = at.checked_sub(1).map_or(0, |previous| self.steps[previous].rows_through);
        Some((self.steps.get(at)?, before))
    }

    fn is_column(&self) -> bool {
        matches!(self.subject, Subject::Column(_))
    }

    fn share(&self, rows: f64) -> f64 {
        (rows / self.rows.max(1) as f64).min(1.0)
    }
}

/// The rows of a step that are below its upper bound.
fn inner_rows(step: &Step, before: u64) -> f64 {
    step.rows_through.saturating_sub(before).saturating_sub(step.repeats) as f64
}

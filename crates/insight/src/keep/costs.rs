//! Costs by subject, in bounded space and with true sums.

use std::borrow::Cow;
use std::cmp::Reverse;

use hashbrown::HashMap;
use reckon_meter::ServerArc;
use serde::Serialize;

use crate::identity::{Client, Digests, Series};

/// How many statement rows a second keeps, unless it is told otherwise.
pub const DEFAULT_TOP_SQL_SERIES: usize = 100;
/// The most statement rows that a second can keep.
pub const MAX_TOP_SQL_SERIES: usize = 5000;
/// The background row for logins, pings and whatever else connections do between statements.
pub(crate) const CONNECTIONS: &str = "connections";

/// How many rows beyond the top are followed while an interval lasts, since they may yet rise.
const CONTENDERS: usize = 1000;

/// The figures of a row of Top SQL, or of a sum of rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Cost {
    pub cpu_ns: u64,
    pub executions: u64,
    pub duration_ns: u64,
    pub processed_keys: u64,
    /// The greatest of any one statement.
    pub mem_peak_bytes: u64,
    pub request_units: f64,
}

impl Cost {
    pub(crate) fn of_cpu(cpu_ns: u64) -> Cost {
        Cost { cpu_ns, ..Cost::default() }
    }

    pub(crate) fn add(&mut self, other: &Cost) {
        self.cpu_ns += other.cpu_ns;
        self.executions += other.executions;
        self.duration_ns += other.duration_ns;
        self.processed_keys += other.processed_keys;
        self.mem_peak_bytes = self.mem_peak_bytes.max(other.mem_peak_bytes);
        self.request_units += other.request_units;
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Subject {
    Statement(ServerArc<Series>),
    Others,
    Background(Cow<'static, str>),
}

impl Subject {
    pub(crate) fn series(&self) -> Option<&ServerArc<Series>> {
        match self {
            Subject::Statement(series) => Some(series),
            _ => None,
        }
    }
}

/// A [`Subject`] whose texts lie elsewhere, as in a stored minute's bytes.
pub(crate) enum SubjectRef<'a> {
    Statement(SeriesRef<'a>),
    Others,
    Background(&'a str),
}

pub(crate) struct SeriesRef<'a> {
    pub(crate) digests: Digests,
    pub(crate) normalized: &'a str,
    pub(crate) user: &'a str,
    pub(crate) schema: Option<&'a str>,
    pub(crate) group: &'a str,
}

impl<'a> From<&'a Subject> for SubjectRef<'a> {
    fn from(subject: &'a Subject) -> Self {
        match subject {
            Subject::Statement(series) => SubjectRef::Statement(SeriesRef {
                digests: series.digests,
                normalized: &series.normalized,
                user: &series.client.user,
                schema: series.client.schema.as_deref(),
                group: &series.client.group,
            }),
            Subject::Others => SubjectRef::Others,
            Subject::Background(name) => SubjectRef::Background(name),
        }
    }
}

impl From<SubjectRef<'_>> for Subject {
    fn from(subject: SubjectRef) -> Self {
        match subject {
            SubjectRef::Statement(SeriesRef { digests, normalized, user, schema, group }) => {
                let client = Client::new(user, schema, group);
                Subject::Statement(Series::new(digests, &client, normalized))
            }
            SubjectRef::Others => Subject::Others,
            SubjectRef::Background(name) => Subject::Background(Cow::Owned(name.into())),
        }
    }
}

/// A second or a minute, with its costliest subject first.
#[derive(Clone)]
pub(crate) struct Interval {
    pub(crate) start_second: i64,
    pub(crate) rows: Vec<(Subject, Cost)>,
}

/// An interval that is being summed.
#[derive(Clone)]
pub(crate) struct Costs {
    rows: HashMap<Subject, Cost>,
    /// How many statements keep a row of their own in the end.
    top: usize,
}

impl Costs {
    pub(crate) fn new(top: usize) -> Costs {
        Costs { rows: HashMap::new(), top }
    }

    pub(crate) fn top(&self) -> usize {
        self.top
    }

    pub(crate) fn set_top(&mut self, top: usize) {
        self.top = top;
    }

    pub(crate) fn cpu_ns(&self) -> u64 {
        self.rows.values().map(|cost| cost.cpu_ns).sum()
    }

    pub(crate) fn add(&mut self, subject: Subject, cost: &Cost) {
        self.rows.entry(subject).or_default().add(cost);
        if self.rows.len() >= self.top + 2 * CONTENDERS {
            self.keep_costliest(self.top + CONTENDERS);
        }
    }

    pub(crate) fn add_all(&mut self, interval: &Interval) {
        interval.rows.iter().for_each(|(subject, cost)| self.add(subject.clone(), cost));
    }

    pub(crate) fn finish(mut self, start_second: i64) -> Interval {
        self.keep_costliest(self.top);
        let mut rows: Vec<_> = self.rows.into_iter().collect();
        rows.sort_unstable_by_key(|(_, cost)| Reverse(cost.cpu_ns));
        Interval { start_second, rows }
    }

    /// Sums all but `count` statements into `others`.
    fn keep_costliest(&mut self, count: usize) {
        let statements = self.rows.extract_if(|subject, _| subject.series().is_some());
        let mut statements: Vec<_> = statements.collect();
        if statements.len() > count {
            statements.select_nth_unstable_by_key(count, |(_, cost)| Reverse(cost.cpu_ns));
            let others = self.rows.entry(Subject::Others).or_default();
            statements.drain(count..).for_each(|(_, cost)| others.add(&cost));
        }
        self.rows.extend(statements);
    }
}

impl Interval {
    /// Shows `visit` each row, after the interval's start.
    pub(crate) fn visit(&self, mut visit: impl FnMut(i64, SubjectRef, &Cost)) {
        self.rows.iter().for_each(|(subject, cost)| visit(self.start_second, subject.into(), cost));
    }

    /// The same sums, with every statement in `others`.
    pub(crate) fn without_statements(&self) -> Interval {
        let mut costs = Costs::new(0);
        costs.add_all(self);
        costs.finish(self.start_second)
    }
}

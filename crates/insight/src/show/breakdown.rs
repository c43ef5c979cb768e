//! Top SQL summed over a range of time, for a chart and the table under it.
//!
//! It gives what `GROUP BY` over `TOP_SQL` or `TOP_SQL_HISTORY` would, in one pass that reads only
//! the range and copies no row.

use std::ops::Range;

use hashbrown::HashMap;
use reckon_error::Result;
use reckon_peers::NodeId;
use reckon_sql::Digest;
use serde::{Deserialize, Serialize, Serializer};

use crate::clock::period_start;
use crate::keep::costs::{Cost, Interval, SeriesRef, SubjectRef};
use crate::keep::records::Records;
use crate::keep::seconds::KEPT_SECONDS;

/// The first that gives at most [`MAX_POINTS`] is used.
const STEPS_SECONDS: [i64; 14] =
    [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 6 * 3600];
const MAX_POINTS: i64 = 150;
/// The history holds no more.
const MAX_SPAN_SECONDS: i64 = 31 * 24 * 3600;
/// At twice this many parts, the cheaper half goes to [`Label::Others`].
const CONTENDERS: usize = 5000;
const LISTED_PARTS: usize = 100;
const CHARTED_PARTS: usize = 8;

/// What the statements' costs are grouped by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dimension {
    #[default]
    Statement,
    Plan,
    User,
    Schema,
    Group,
}

/// What is charted, and what parts are ranked by.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Metric {
    #[default]
    Cpu,
    Ru,
    Keys,
}

/// Which rows to sum, and how. With any filter, only statements' rows pass.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Seconds since 1970.
    pub seconds: Range<i64>,
    pub dimension: Dimension,
    pub metric: Metric,
    pub sql_digest: Option<Digest>,
    pub user: Option<String>,
    /// Empty for statements that ran in none.
    pub schema: Option<String>,
    pub group: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Breakdown {
    /// The table whose rows were summed.
    pub table: &'static str,
    /// The selection's range, widened to whole steps.
    pub from: i64,
    pub to: i64,
    pub step_seconds: i64,
    /// Costliest first. Together they are all that was selected.
    pub parts: Vec<Part>,
}

#[derive(Debug, Serialize)]
pub struct Part {
    #[serde(flatten)]
    pub label: Label,
    #[serde(flatten)]
    pub cost: Cost,
    /// The metric's sum in each step. [`Label::Others`] has the points of statements that are
    /// listed but not charted too, and those have none.
    pub points: Option<Vec<f64>>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Label {
    Statement {
        /// The normalized text, or the name of the user, schema or group.
        name: String,
        #[serde(serialize_with = "hex")]
        sql_digest: Option<Digest>,
        #[serde(serialize_with = "hex")]
        plan_digest: Option<Digest>,
    },
    Others,
    Background {
        name: String,
    },
}

fn hex<S: Serializer>(digest: &Option<Digest>, out: S) -> Result<S::Ok, S::Error> {
    digest.map(|digest| digest.to_string()).serialize(out)
}

impl Metric {
    fn of(self, cost: &Cost) -> f64 {
        match self {
            Metric::Cpu => cost.cpu_ns as f64,
            Metric::Ru => cost.request_units,
            Metric::Keys => cost.processed_keys as f64,
        }
    }
}

impl Selection {
    fn takes(&self, subject: &SubjectRef) -> bool {
        let names = [&self.user, &self.schema, &self.group];
        let SubjectRef::Statement(series) = subject else {
            return self.sql_digest.is_none() && names.iter().all(|name| name.is_none());
        };
        let own = [series.user, series.schema.unwrap_or_default(), series.group];
        self.sql_digest.is_none_or(|digest| digest == series.digests.sql)
            && names.iter().zip(own).all(|(name, own)| name.as_ref().is_none_or(|it| it == own))
    }

    /// A part's name, and the digests that tell it from others. Without any, the name does.
    fn identify<'a>(&self, series: &SeriesRef<'a>) -> (&'a str, [Option<Digest>; 2]) {
        match self.dimension {
            Dimension::Statement => (series.normalized, [Some(series.digests.sql), None]),
            Dimension::Plan => (series.normalized, [Some(series.digests.sql), series.digests.plan]),
            Dimension::User => (series.user, [None; 2]),
            Dimension::Schema => (series.schema.unwrap_or_default(), [None; 2]),
            Dimension::Group => (series.group, [None; 2]),
        }
    }
}

/// `ask_peers` gives the other nodes' seconds of a range, summed in steps of a given length, or without
/// one the minutes that they have not stored yet.
pub(crate) fn breakdown(
    records: &Records,
    selection: &Selection,
    now: i64,
    ask_peers: impl FnOnce(Range<i64>, Option<i64>) -> Result<Vec<(NodeId, Interval)>>,
) -> Result<Breakdown> {
    let to = selection.seconds.end.clamp(1, now.max(1));
    let from = selection.seconds.start.clamp((to - MAX_SPAN_SECONDS).max(0), to - 1);
    // The range may yet widen by up to a minute. And seconds are lost in a restart, so minutes
    // serve if they reach further into it.
    let first_second = records.seconds.lock().first().unwrap_or(now);
    let by_second = now - from <= KEPT_SECONDS as i64 - 60
        && !records.history.has_any(period_start(from, 60)..period_start(first_second, 60))?;
    let fits = |step: &i64| (by_second || *step >= 60) && to - from <= step * MAX_POINTS;
    let step_seconds = STEPS_SECONDS.into_iter().find(fits).expect("the last step fits any span");
    let from = period_start(from, step_seconds);
    let to = period_start(to - 1, step_seconds) + step_seconds;

    let mut sums = Sums::new(selection, ((to - from) / step_seconds) as usize);
    let mut add = |start_second: i64, subject: SubjectRef, cost: &Cost| {
        sums.add(((start_second - from) / step_seconds) as usize, subject, cost);
    };
    let of_peers = ask_peers(from..to, by_second.then_some(step_seconds))?;
    if by_second {
        of_peers.iter().for_each(|(_, step)| step.visit(&mut add));
        let seconds = records.seconds.lock().within(from..to);
        seconds.iter().for_each(|second| second.visit(&mut add));
    } else {
        records.history.visit(from..to, of_peers, &mut add)?;
    }
    let table = if by_second { "TOP_SQL" } else { "TOP_SQL_HISTORY" };
    Ok(Breakdown { table, from, to, step_seconds, parts: sums.finish() })
}

struct Sum {
    label: Label,
    cost: Cost,
    /// By step. Most statements are in few steps, so only those are kept.
    points: Vec<(usize, f64)>,
}

impl Sum {
    fn new(label: Label) -> Sum {
        Sum { label, cost: Cost::default(), points: Vec::new() }
    }

    fn add(&mut self, step: usize, amount: f64, cost: &Cost) {
        self.cost.add(cost);
        match self.points.last_mut() {
            Some((last, sum)) if *last == step => *sum += amount,
            _ => self.points.push((step, amount)),
        }
    }

    fn add_points_to(&self, points: &mut [f64]) {
        self.points.iter().for_each(|&(step, amount)| points[step] += amount);
    }
}

struct Sums<'a> {
    selection: &'a Selection,
    statements: HashMap<Box<[u8]>, Sum>,
    background: HashMap<String, Sum>,
    others: Cost,
    other_points: Vec<f64>,
    /// Spares each row an allocation.
    key: Vec<u8>,
}

impl Sums<'_> {
    fn new(selection: &Selection, steps: usize) -> Sums<'_> {
        Sums {
            selection,
            statements: HashMap::new(),
            background: HashMap::new(),
            others: Cost::default(),
            other_points: vec![0.0; steps],
            key: Vec::new(),
        }
    }

    fn add(&mut self, step: usize, subject: SubjectRef, cost: &Cost) {
        if !self.selection.takes(&subject) {
            return;
        }
        let amount = self.selection.metric.of(cost);
        match subject {
            SubjectRef::Statement(series) => self.statement(&series).add(step, amount, cost),
            SubjectRef::Background(name) => {
                let new = || Sum::new(Label::Background { name: name.into() });
                self.background.entry_ref(name).or_insert_with(new).add(step, amount, cost);
            }
            SubjectRef::Others => {
                self.others.add(cost);
                self.other_points[step] += amount;
            }
        }
    }

    fn statement(&mut self, series: &SeriesRef) -> &mut Sum {
        if self.statements.len() >= 2 * CONTENDERS {
            self.statements = self.costliest(CONTENDERS).into_iter().collect();
        }
        let (name, digests @ [sql_digest, plan_digest]) = self.selection.identify(series);
        self.key.clear();
        digests.iter().flatten().for_each(|digest| self.key.extend(digest.0));
        if self.key.is_empty() {
            self.key.extend(name.as_bytes());
        }
        let new = || {
            let label = Label::Statement { name: name.into(), sql_digest, plan_digest };
            (self.key[..].into(), Sum::new(label))
        };
        self.statements.raw_entry_mut().from_key(&self.key[..]).or_insert_with(new).1
    }

    /// Takes the statements, in order, and sums all but `count` into the others.
    fn costliest(&mut self, count: usize) -> Vec<(Box<[u8]>, Sum)> {
        let mut sums: Vec<_> = self.statements.drain().collect();
        let amount = |sum: &Sum| self.selection.metric.of(&sum.cost);
        sums.sort_unstable_by(|a, b| amount(&b.1).total_cmp(&amount(&a.1)).then(a.0.cmp(&b.0)));
        for (_, sum) in sums.split_off(count.min(sums.len())) {
            self.others.add(&sum.cost);
            sum.add_points_to(&mut self.other_points);
        }
        sums
    }

    fn finish(mut self) -> Vec<Part> {
        let statements = self.costliest(LISTED_PARTS).into_iter().map(|(_, sum)| sum);
        let mut parts = Vec::new();
        for (rank, sum) in statements.chain(self.background.into_values()).enumerate() {
            let is_charted = rank < CHARTED_PARTS || matches!(sum.label, Label::Background { .. });
            let mut points = is_charted.then(|| vec![0.0; self.other_points.len()]);
            sum.add_points_to(points.as_mut().unwrap_or(&mut self.other_points));
            parts.push(Part { label: sum.label, cost: sum.cost, points });
        }
        if self.others != Cost::default() || self.other_points.iter().any(|it| *it > 0.0) {
            let points = Some(self.other_points);
            parts.push(Part { label: Label::Others, cost: self.others, points });
        }
        let amount = |part: &Part| self.selection.metric.of(&part.cost);
        parts.sort_by(|a, b| amount(b).total_cmp(&amount(a)));
        parts
    }
}

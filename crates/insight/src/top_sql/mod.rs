//! Top SQL: the process's CPU time, second by second, divided among those who spent it.

mod background;
mod breakdown;
mod collector;
mod costs;
pub(crate) mod format;
mod history;
mod reporter;
mod seconds;

pub(crate) use background::{COLLECTOR_THREAD, CONNECTIONS, REPORTER_THREAD};
pub(crate) use breakdown::breakdown;
pub use breakdown::{Breakdown, Dimension, Label, Metric, Part, Selection};
pub(crate) use collector::Collector;
pub use costs::Cost;
pub(crate) use costs::{Costs, Interval, SeriesRef, Subject, SubjectRef};
pub(crate) use history::History;
pub(crate) use reporter::Reporter;
pub(crate) use seconds::Seconds;

/// How many statement rows a second keeps, unless it is told otherwise.
pub const DEFAULT_TOP_SQL_SERIES: usize = 100;
/// The most statement rows that a second can keep.
pub const MAX_TOP_SQL_SERIES: usize = 5000;

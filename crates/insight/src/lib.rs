//! Every view of the statements' ledgers: Top SQL, statement summaries, the process list and the
//! slow log. `docs/top-sql.md` lists their columns and bounds.
//!
//! ```text
//! Running ─ the connection's ─ tally ┬ statement summaries, plans, counters
//!    │      own table                └ this second ─ collector ─ queue ─ reporter ┬ seconds
//!    └ slow log                                                                   └ stored minutes
//! ```
//!
//! A statement records into its [`Connection`]'s small table, under a lock that is almost never
//! contended. That table is emptied into the shared tally once a second, when it is full, and when a
//! view is read. Figures move from stage to stage and are never copied, so nothing counts twice. A
//! stage that is full gives up detail, but never a sum.
//!
//! A thread that holds a connection's lock may take the registry's, the labels' or the tally's.
//! Never the reverse.

mod activity;
mod clock;
mod cluster;
mod connection;
mod counters;
mod errors;
mod handle;
mod identity;
mod insight;
mod kept;
mod labels;
mod pending;
mod registry;
mod running;
mod slow_log;
mod summary;
mod tally;
#[cfg(test)]
mod tests;
mod top_sql;
mod views;

pub use activity::LatestStatement;
pub use connection::{Connection, Outcome, Report, Running};
pub use counters::{Counters, KindTotals, LATENCY_BOUNDS_NS};
pub use handle::{ConnectionHandle, DEFAULT_GROUP};
pub use identity::{PlanInfo, SqlInfo};
pub use insight::{Insight, InsightOptions};
pub use labels::{PLAN_DIGEST_LABEL, SQL_DIGEST_LABEL};
pub use registry::node_of;
pub use running::RunningStatement;
pub use top_sql::{
    Breakdown, Cost, DEFAULT_TOP_SQL_SERIES, Dimension, Label, MAX_TOP_SQL_SERIES, Metric, Part,
    Selection,
};

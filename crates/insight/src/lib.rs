//! Every view of the statements' ledgers: Top SQL, statement summaries, the process list and the
//! slow log. `docs/top-sql.md` lists their columns and bounds.
//!
//! Figures move through three parts, in one direction:
//!
//! | Part | Job | Uses |
//! |---|---|---|
//! | `collect` | Follows connections and their running statements, and closes each second | `keep` |
//! | `keep` | Holds what has been collected, each kind in bounded space | neither |
//! | `show` | Makes system tables and charts | reads both |
//!
//! ```text
//! Running ─ the connection's ─ tally ┬ statement summaries, plans, counters
//!    │      own table                └ this second ─ collector ─ queue ─ reporter ┬ seconds
//!    └ slow log                                                                   └ stored minutes
//! ```
//!
//! A statement records into its [`Connection`]'s small table, under a lock that is almost never
//! contended. That table is flushed into the shared tally once a second, when it is full, and when a
//! view is read. Figures move from stage to stage and are never copied, so nothing counts twice. A
//! stage that is full gives up detail, but never a sum.
//!
//! A thread that holds a connection's lock may take the registry's, the labels' or the tally's.
//! Never the reverse.

mod clock;
mod cluster;
mod collect;
mod errors;
mod identity;
mod insight;
mod keep;
mod report;
mod show;
#[cfg(test)]
mod tests;

pub use collect::activity::LatestStatement;
pub use collect::connection::{Connection, Running};
pub use collect::handle::{ConnectionHandle, DEFAULT_GROUP};
pub use collect::progress::Progress;
pub use collect::registry::node_of;
pub use identity::{PlanInfo, SqlInfo};
pub use insight::{Insight, InsightOptions};
pub use keep::costs::{Cost, DEFAULT_TOP_SQL_SERIES, MAX_TOP_SQL_SERIES};
pub use keep::counters::{Counters, KindTotals, LATENCY_BOUNDS_NS};
pub use keep::labels::{PLAN_DIGEST_LABEL, SQL_DIGEST_LABEL};
pub use report::{Outcome, Report};
pub use show::breakdown::{Breakdown, Dimension, Label, Metric, Part, Selection};
pub use show::consumers::Consumer;

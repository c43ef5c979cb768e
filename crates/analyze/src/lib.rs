//! Runs ANALYZE, and keeps every table's statistics and row count.
//!
//! [`Statistics`] is the server's one owner of both. [`Analyze`] runs a statement against it.

mod counts;
mod due;
mod errors;
mod jobs;
mod options;
mod run;
mod show;
mod statement;
mod statistics;
mod stored;

pub use options::Settings;
pub use statement::{Analyze, reply};
pub use statistics::Statistics;

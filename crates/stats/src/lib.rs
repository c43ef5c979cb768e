//! Mergeable collectors, histograms and estimates.
//!
//! A [`Survey`] says what to learn about a table. Any number of [`Collector`]s each see some of its
//! rows and are merged into one, which yields the [`TableStats`]. The result depends only on the
//! rows: not on how they were divided, nor on the order of the merges.
//!
//! Values are held as the bytes of [`reckon_types::key`], which is what the planner's ranges are.

mod budget;
mod cell;
mod collector;
mod distribution;
mod hashes;
mod histogram;
mod sample;
mod sketch;
mod stored;
mod summarize;
mod survey;

pub use budget::Budget;
pub use collector::Collector;
pub use distribution::{Bucket, Distribution, Measures, TopValue};
pub use sample::Handles;
pub use stored::TableStats;
pub use survey::{Options, SampleSize, Subject, Survey};

/// Is called between short steps of long work, and stops that by failing.
pub type Check<'a> = &'a dyn Fn() -> reckon_error::Result<()>;

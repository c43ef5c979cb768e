//! Top SQL and running statements in the terminal.
//!
//! It is an ordinary client that reads `information_schema`, so it shows what its account may see.

mod app;
mod draw;
mod snapshot;
mod text;

pub use app::run;
pub use snapshot::Snapshot;

//! How far a long statement has come, as the process list's `STATE` says it.

use std::fmt;

#[derive(Clone, Copy)]
pub struct Progress {
    pub stage: &'static str,
    /// How many rows the stage has done.
    pub rows: u64,
    /// An estimate of how many it has to do.
    pub total_rows: Option<u64>,
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { stage, rows, total_rows } = *self;
        match total_rows {
            Some(total) => write!(f, "{stage}: {rows} of about {} rows", total.max(rows)),
            None if rows > 0 => write!(f, "{stage}: {rows} rows"),
            None => f.write_str(stage),
        }
    }
}

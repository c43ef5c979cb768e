//! What a run is asked for: the statement's options, checked, and the session's variables.

use std::ops::RangeInclusive;

use reckon_error::Result;
use reckon_sql::ast::AnalyzeTable;
use reckon_stats::{Options, SampleSize};

use crate::errors;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// `tidb_analyze_distsql_scan_concurrency`.
    pub scans: usize,
    /// `tidb_analyze_store_batch_size`.
    pub children: usize,
    pub quota_bytes: u64,
    /// The server started this run, so it gives way to a user's.
    pub automatic: bool,
}

pub(crate) fn checked(statement: &AnalyzeTable) -> Result<Options> {
    let defaults = Options::default();
    let rows = within("SAMPLES", statement.samples, 1..=SampleSize::MAX_ROWS)?;
    let sample = match (rows, statement.sample_rate) {
        (None, None) => defaults.sample,
        (Some(rows), None) => SampleSize::Rows(rows),
        (None, Some(rate)) if rate > 0.0 && rate <= 1.0 => SampleSize::Rate(rate),
        (None, Some(_)) => {
            return Err(errors::option_out_of_range("SAMPLERATE", "above 0 and at most 1"));
        }
        (Some(_), Some(_)) => return Err(errors::two_sample_sizes()),
    };
    Ok(Options {
        buckets: within("BUCKETS", statement.buckets, 1..=1024)?.unwrap_or(defaults.buckets),
        top_values: within("TOPN", statement.top_n, 0..=1024)?.unwrap_or(defaults.top_values),
        sample,
    })
}

fn within(option: &str, given: Option<u64>, range: RangeInclusive<usize>) -> Result<Option<usize>> {
    let check = |given: u64| {
        usize::try_from(given).ok().filter(|given| range.contains(given)).ok_or_else(|| {
            errors::option_out_of_range(
                option,
                format!("from {} to {}", range.start(), range.end()),
            )
        })
    };
    given.map(check).transpose()
}

/// The end of `Job_info`.
pub(crate) fn describe(options: &Options) -> String {
    let sample = match options.sample {
        SampleSize::Rows(rows) => format!("{rows} samples"),
        SampleSize::Rate(rate) => format!("{rate} samplerate"),
    };
    format!("with {} buckets, {} topn, {sample}", options.buckets, options.top_values)
}

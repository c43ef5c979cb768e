//! Divides a memory quota among the parts of one survey.
//!
//! Only the final collector holds a whole sample and whole sketches. The others are handed over as
//! soon as they are [full](crate::Collector::is_full). So the quality of the statistics depends on
//! the quota and the table, and never on the concurrency.

use reckon_error::{Result, sql_errors};
use reckon_store::ReadLimit;
use serde::{Deserialize, Serialize};

use crate::sketch::Precision;

sql_errors! {
    quota_too_small(quota, needed) = 8175, "HY000",
        "ANALYZE needs at least {needed} bytes for this table, and its memory quota is {quota}: raise tidb_mem_quota_analyze";
}

const SMALLEST_QUOTA_BYTES: usize = 1 << 20;
const LARGEST_PAGE: ReadLimit = ReadLimit { keys: 4096, bytes: 128 << 10 };
/// What a decoded cell takes, with its hash.
const DECODED_CELL_BYTES: usize = 16;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Budget {
    /// How much a scan reads at a time.
    pub page: ReadLimit,
    pub(crate) sample_bytes: usize,
    pub(crate) precision: Precision,
    /// For each column or index in the result.
    pub(crate) distribution_bytes: usize,
    /// For each collector other than the final one.
    pub(crate) partial_bytes: usize,
}

impl Budget {
    pub(crate) fn new(
        quota_bytes: u64,
        scans: usize,
        columns: usize,
        sketches: usize,
        distributions: usize,
    ) -> Result<Self> {
        let quota = usize::try_from(quota_bytes).unwrap_or(usize::MAX);
        let needed = SMALLEST_QUOTA_BYTES.max(4 * sketches * Precision::LOWEST.peak_bytes());
        if quota < needed {
            return Err(quota_too_small(quota, needed));
        }
        // A scan has a page, the page decoded, its collector, and its last one waiting to be merged.
        // Each may have grown to twice its size.
        let scan_share = quota / 4 / scans / 8;
        let page = ReadLimit {
            keys: (scan_share / DECODED_CELL_BYTES / columns.max(1)).clamp(1, LARGEST_PAGE.keys),
            bytes: (scan_share / 4).clamp(1, LARGEST_PAGE.bytes),
        };
        Ok(Self {
            page,
            sample_bytes: quota / 4,
            precision: Precision::within(quota / 4 / sketches.max(1)),
            distribution_bytes: quota / 8 / distributions.max(1),
            partial_bytes: scan_share,
        })
    }
}

//! What has been collected, each kind in bounded space. It knows nothing of connections or views.

pub(crate) mod costs;
pub(crate) mod counters;
pub(crate) mod format;
pub(crate) mod history;
pub(crate) mod labels;
pub(crate) mod records;
pub(crate) mod reporter;
pub(crate) mod seconds;
pub(crate) mod slow_log;
pub(crate) mod summary;
pub(crate) mod tally;

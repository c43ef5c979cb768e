use std::sync::Arc;

use reckon_catalog::Table;
use reckon_stats::TableStats;

/// What the optimizer knows of the data.
pub trait Statistics {
    /// How many rows the table holds, if that is known.
    fn row_count(&self, table: &Table) -> Option<u64>;

    /// What ANALYZE last found.
    fn analyzed(&self, table: &Table) -> Option<Arc<TableStats>>;
}

use std::sync::Arc;

use hashbrown::HashMap;
use parking_lot::Mutex;
use reckon_copr::ScanStats;
use reckon_meter::Ledger;
use reckon_operators::OperatorStats;

/// What EXPLAIN ANALYZE prints: one record of fixed size for each operator, by its id.
#[derive(Default)]
pub struct RuntimeStats {
    pub(crate) operators: Mutex<HashMap<usize, Arc<OperatorStats>>>,
    pub(crate) scans: Mutex<HashMap<usize, Arc<Mutex<ScanStats>>>>,
}

impl RuntimeStats {
    pub(crate) fn operator(&self, id: usize, ledger: &Ledger) -> Arc<OperatorStats> {
        let mut operators = self.operators.lock();
        let stats = operators.entry(id).or_insert_with(|| {
            ledger.add_runtime_stats_bytes(size_of::<OperatorStats>() as u64);
            Arc::default()
        });
        stats.clone()
    }

    /// A scan reports the size of its own record.
    pub(crate) fn scan(&self, id: usize) -> Arc<Mutex<ScanStats>> {
        self.scans.lock().entry(id).or_default().clone()
    }
}

use std::sync::Arc;

use hashbrown::HashMap;
use parking_lot::Mutex;
use reckon_copr::ScanStats;
use reckon_meter::Ledger;
use reckon_operators::OperatorStats;

/// One record of fixed size for each scan, by its id, however often it runs.
#[derive(Default)]
pub struct RuntimeStats {
    measures_operators: bool,
    pub(crate) operators: Mutex<HashMap<usize, Arc<OperatorStats>>>,
    pub(crate) scans: Mutex<HashMap<usize, Arc<Mutex<ScanStats>>>>,
}

impl RuntimeStats {
    /// For EXPLAIN ANALYZE: also keeps a record for each operator, which costs clock readings.
    pub fn with_operators() -> Self {
        Self { measures_operators: true, ..Self::default() }
    }

    pub(crate) fn operator(&self, id: usize, ledger: &Ledger) -> Option<Arc<OperatorStats>> {
        if !self.measures_operators {
            return None;
        }
        let mut operators = self.operators.lock();
        let stats = operators.entry(id).or_insert_with(|| {
            ledger.add_runtime_stats_bytes(size_of::<OperatorStats>() as u64);
            Arc::default()
        });
        Some(stats.clone())
    }

    /// A scan reports the size of its own record.
    pub(crate) fn scan(&self, id: usize) -> Arc<Mutex<ScanStats>> {
        self.scans.lock().entry(id).or_default().clone()
    }
}

use std::sync::Arc;

use reckon_meter::{Ledger, attach};
use reckon_store::conformance::everything;
use reckon_store::{EmbeddedOptions, EmbeddedStore};
use reckon_txn::{LockMode, Transactions};

use crate::patiently;

/// The lock table, the memtable and the block cache all keep memory after the statement.
#[test]
fn a_statement_pays_for_its_buffers_and_for_nothing_that_outlives_it() {
    const ROWS: u64 = 5000;
    for large_commit_keys in [1, usize::MAX] {
        let folder = tempfile::tempdir().unwrap();
        let options = EmbeddedOptions { large_commit_keys, ..Default::default() };
        let store = Arc::new(EmbeddedStore::open(folder.path(), options).unwrap());
        let all = Transactions::new(store, Arc::new(()));

        let ledger = Ledger::child_of(Ledger::server());
        let running = attach(&ledger);
        let mut transaction = all.begin();
        for id in 0..ROWS {
            let key = (id | 1 << 56).to_be_bytes();
            transaction.lock_records(&[&key], LockMode::Exclusive, &patiently()).unwrap();
            transaction.put(&key, &[7; 100]);
        }
        transaction.commit(&ledger).unwrap();
        let totals = running.finish();
        assert!(totals.mem_peak_bytes >= ROWS * 108);
        assert_eq!(totals.mem_bytes, 0);

        let ledger = Ledger::child_of(Ledger::server());
        let running = attach(&ledger);
        let read = everything(&*all.begin().consistent_view().unwrap()).len();
        let totals = running.finish();
        assert_eq!(read as u64, ROWS);
        assert!(totals.mem_peak_bytes >= ROWS * 108);
        assert_eq!(totals.mem_bytes, 0);
    }
}

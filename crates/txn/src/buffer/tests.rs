//! Under `cfg(test)` blocks, segments and levels are tiny, so few writes make many of each.

use std::path::Path;
use std::sync::LazyLock;

use reckon_store::conformance::{Model, everything, seeded_rng};
use reckon_store::{MemoryStore, Store};

use super::*;
use crate::spill::FILES_PER_LEVEL;
use crate::{Savepoint, Transactions};

fn spilling(forced: bool) -> Spilling {
    static DIR: LazyLock<std::path::PathBuf> = LazyLock::new(std::env::temp_dir);
    Spilling { dir: &DIR, limit_bytes: u64::MAX, forced }
}

fn with_quota(bytes: u64) -> Arc<Ledger> {
    let ledger = Ledger::child_of(Ledger::server());
    ledger.set_quota(bytes, false);
    ledger
}

fn key(id: u32) -> [u8; 4] {
    (id | 1 << 24).to_be_bytes()
}

#[test]
fn a_transaction_that_spills_agrees_with_the_model() {
    let mut rng = seeded_rng();
    let transactions = Transactions::new(Arc::new(MemoryStore::new()), Arc::new(()));
    let mut committed = Model::default();
    // The smaller quotas leave the filters on disk, and make the commit's parts small.
    for quota in [2_000, 50_000, u64::MAX].repeat(2) {
        let ledger = with_quota(quota);
        let mut transaction = transactions.begin();
        let mut earlier = committed.clone();
        let mut savepoints: Vec<(Savepoint, Model)> = Vec::new();
        for _ in 0..30 {
            let view = transaction.latest_view().unwrap();
            let mut current = earlier.clone();
            for _ in 0..[1, 1, 2, 12][rng.usize(..4)] {
                let size = [1, 5, 70][rng.usize(..3)];
                for (key, value) in current.random_batch(&mut rng, size).iter() {
                    match value {
                        Some(value) => transaction.put(key, value),
                        None => transaction.delete(key),
                    }
                }
                let mut policy = spilling(rng.u8(..3) == 0);
                let has_no_disk = rng.u8(..10) == 0;
                policy.limit_bytes = if has_no_disk { 0 } else { u64::MAX };
                if let Err(error) = transaction.spill_if_due(policy, &ledger) {
                    assert!(has_no_disk && error.code() == 1114, "{error}");
                }
            }
            earlier.check_reads(&*view, &mut rng);
            for count in [1, 100] {
                let keys = Model::random_keys(&mut rng, count);
                let keys = Vec::from_iter(keys.iter().map(Vec::as_slice));
                let mut found = Entries::new();
                transaction.read_current(&keys, &mut found).unwrap();
                let expected = keys.iter().filter_map(|&key| Some((key, current.get(key)?)));
                assert!(found.iter().eq(expected));
            }
            if rng.u8(..5) == 0 {
                transaction.rollback_statement();
            } else {
                transaction.commit_statement();
                earlier = current;
            }
            match rng.u8(..8) {
                0..3 => savepoints.push((transaction.savepoint(), earlier.clone())),
                3 if !savepoints.is_empty() => {
                    savepoints.truncate(rng.usize(1..=savepoints.len()));
                    let (savepoint, model) = savepoints.last().unwrap();
                    transaction.rollback_to(savepoint);
                    earlier = model.clone();
                }
                _ => {}
            }
        }
        drop(savepoints);
        transaction.commit(&ledger).unwrap();
        committed = earlier;
        assert_eq!(everything(&*transactions.store().snapshot().unwrap()), committed.entries());
        assert!(ledger.totals().disk_peak_bytes > 0);
        assert_eq!(ledger.disk_bytes(), 0);
    }
}

#[test]
fn writes_that_only_savepoints_hold_count_until_they_go_or_spill() {
    const VALUE_BYTES: usize = 100_000;
    let mut buffer = WriteBuffer::default();
    let mut savepoints = Vec::new();
    for round in 0..20 {
        buffer.statement.put(b"one key", &[round; VALUE_BYTES]);
        buffer.commit_statement();
        savepoints.push(buffer.save());
    }
    assert!(buffer.heap_bytes() > 20 * VALUE_BYTES);
    savepoints.truncate(3);
    buffer.restore(&savepoints[2]);
    assert!((3 * VALUE_BYTES..7 * VALUE_BYTES).contains(&buffer.heap_bytes()));

    let batch = Arc::downgrade(&savepoints[0].0.as_ref().unwrap().lock().batches[0]);
    buffer.spill_if_due(spilling(true), &with_quota(u64::MAX)).unwrap();
    assert!(buffer.heap_bytes() < VALUE_BYTES / 10 && batch.strong_count() == 0);
    buffer.restore(&savepoints[1]);
    let mut found = Entries::new();
    buffer.read(&*MemoryStore::new().snapshot().unwrap(), &[b"one key"], &mut found).unwrap();
    assert!(found.last().unwrap().1 == [1; VALUE_BYTES]);
}

#[test]
fn many_statements_make_few_layers() {
    let mut buffer = WriteBuffer::default();
    for id in 0..20_000 {
        buffer.statement.put(&key(id), b"");
        buffer.commit_statement();
        assert!(buffer.layers.batches.len() <= 10);
    }
    assert_eq!(Vec::from_iter(buffer.take().batches.iter().map(|batch| batch.len())), [20_000]);
}

#[test]
fn many_spills_make_few_files() {
    let mut rng = seeded_rng();
    let ledger = with_quota(u64::MAX);
    let mut buffer = WriteBuffer::default();
    for id in 0..2_000 {
        buffer.statement.put(&key(id * 7919 % 2_000), b"");
        buffer.spill_if_due(spilling(true), &ledger).unwrap();
        assert!(buffer.layers.files.len() <= 6 * FILES_PER_LEVEL);
        if rng.u8(..8) == 0 {
            buffer.commit_statement();
        }
    }
    assert_eq!(buffer.take().files.iter().map(|file| file.keys).sum::<u64>(), 2_000);
}

#[test]
fn spills_in_key_order_make_one_file() {
    let ledger = with_quota(u64::MAX);
    let mut buffer = WriteBuffer::default();
    let keys = Vec::from_iter((0..200).map(key));
    for key in &keys {
        buffer.statement.put(key, key);
        buffer.spill_if_due(spilling(true), &ledger).unwrap();
    }
    assert_eq!(Vec::from_iter(buffer.statement_files.iter().map(|file| file.level)), [0]);
    let mut found = Entries::new();
    let asked = Vec::from_iter(keys.iter().map(|key| &key[..]));
    buffer.read(&*MemoryStore::new().snapshot().unwrap(), &asked, &mut found).unwrap();
    assert!(found.iter().eq(asked.iter().map(|key| (*key, *key))));
}

#[test]
fn a_write_that_no_store_takes_is_not_lost_in_a_spill() {
    let ledger = with_quota(u64::MAX);
    let mut buffer = WriteBuffer::default();
    buffer.statement.put(b"fine", b"");
    let nowhere = Spilling { dir: Path::new("/dev/null/folder"), ..spilling(true) };
    assert_eq!(buffer.spill_if_due(nowhere, &ledger).unwrap_err().code(), 1026);
    buffer.statement.put(&[1; reckon_store::MAX_KEY_BYTES + 1], b"");
    assert_eq!(buffer.spill_if_due(spilling(true), &ledger).unwrap_err().code(), 1071);
}

//! Measures the embedded store through transactions, with the keys of a table and one index.
//!
//! `cargo run --release -p reckon-txn --example storage_bench [COMMITS]`

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use reckon_error::Result;
use reckon_meter::{CountingAllocator, Ledger, process_cpu_ns};
use reckon_store::{
    Direction, EmbeddedOptions, EmbeddedStore, Entries, KeyRange, ReadLimit, Scanned, Snapshot,
};
use reckon_txn::{LockMode, LockTarget, LockWait, Transactions};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

const ROWS_PER_COMMIT: u64 = 1 << 20;
const INDEX_VALUES: u64 = 1024;
const INDEX_PREFIX: &[u8; 9] = b"t\0\0\0\x01i\0\0\x01";
const ROW_PREFIX: &[u8; 9] = b"t\0\0\0\x01r\0\0\0";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let commits = std::env::args().nth(1).map_or(Ok(12), |commits| commits.parse())?;
    let rows = commits * ROWS_PER_COMMIT;
    let folder = tempfile::tempdir()?;
    let store = Arc::new(EmbeddedStore::open(folder.path(), EmbeddedOptions::default())?);
    let transactions = Transactions::new(store, Arc::new(()));

    measure("load, with compaction", "row", rows, 1, |_| {
        for commit in 0..commits {
            let started = reckon_meter::thread_cpu_ns();
            insert_rows(&transactions, commit * ROWS_PER_COMMIT)?;
            let seconds = (reckon_meter::thread_cpu_ns() - started) as f64 / 1e9;
            print!("{seconds:.2} ");
        }
        println!("s of CPU in the committing thread");
        wait_until_idle();
        Ok(())
    });
    let snapshot = transactions.store().snapshot()?;
    for (name, prefix) in [
        ("scan rows, cold", ROW_PREFIX),
        ("scan rows", ROW_PREFIX),
        ("scan index, cold", INDEX_PREFIX),
    ] {
        measure(name, "entry", rows, 1, |_| scan(&*snapshot, prefix, rows));
    }
    measure("strided gets, 2 threads", "get", rows, 2, |thread| {
        (thread..INDEX_VALUES).step_by(2).try_for_each(|a| look_up(&*snapshot, a, rows))
    });
    measure("random gets", "get", 200_000, 1, |_| {
        (0..200_000).try_for_each(|_| snapshot.get(&row_key(fastrand::u64(..rows))).map(drop))
    });
    for threads in [1, 8] {
        let name = format!("small commits, {threads} at a time");
        measure(&name, "commit", threads * 1000, threads, |_| {
            (0..1000).try_for_each(|_| update_row(&transactions, fastrand::u64(..rows)))
        });
    }
    measure("begin, lock a table, end", "time", 1_000_000, 1, |_| {
        let mode = LockMode::IntentionShared;
        (0..1_000_000)
            .try_for_each(|_| transactions.begin().lock(LockTarget::Table(1), mode, &wait()))
    });
    Ok(())
}

fn insert_rows(transactions: &Arc<Transactions>, first: u64) -> Result<()> {
    let mut transaction = transactions.begin();
    let mut existing = Entries::new();
    for start in (first..first + ROWS_PER_COMMIT).step_by(1024) {
        let keys: Vec<_> = (start..start + 1024).map(row_key).collect();
        let keys: Vec<&[u8]> = keys.iter().map(|key| &key[..]).collect();
        transaction.lock_records(&keys, LockMode::Exclusive, &wait())?;
        transaction.read_current(&keys, &mut existing)?;
        assert!(existing.is_empty());
        for (id, key) in (start..).zip(keys) {
            transaction.put(key, &id.to_le_bytes()[..6]);
            transaction.put(&index_key(id), &[]);
        }
    }
    transaction.commit(Ledger::server()).map(drop)
}

fn update_row(transactions: &Arc<Transactions>, id: u64) -> Result<()> {
    let mut transaction = transactions.begin();
    transaction.lock_records(&[&row_key(id)], LockMode::Exclusive, &wait())?;
    transaction.read_current(&[&row_key(id)], &mut Entries::new())?;
    transaction.put(&row_key(id), &[7; 200]);
    transaction.commit(Ledger::server()).map(drop)
}

fn scan(snapshot: &dyn Snapshot, prefix: &[u8], expected: u64) -> Result<()> {
    let mut range = KeyRange::prefix(prefix);
    let (mut page, mut count) = (Entries::new(), 0);
    loop {
        page.clear();
        let scanned =
            snapshot.scan(&range, Direction::Forward, ReadLimit::keys(1024), &mut page)?;
        count += page.len() as u64;
        match page.last() {
            Some((last, _)) if scanned == Scanned::Paused => {
                range.resume_after(last, Direction::Forward);
            }
            _ => break,
        }
    }
    assert_eq!(count, expected);
    Ok(())
}

/// Reads the rows that have one value in the index.
fn look_up(snapshot: &dyn Snapshot, a: u64, rows: u64) -> Result<()> {
    let keys: Vec<_> = (a..rows).step_by(INDEX_VALUES as usize).map(row_key).collect();
    let keys: Vec<&[u8]> = keys.iter().map(|key| &key[..]).collect();
    let mut found = Entries::new();
    for batch in keys.chunks(10_000) {
        snapshot.get_many(batch, usize::MAX, &mut found)?;
    }
    assert_eq!(found.len(), keys.len());
    Ok(())
}

fn row_key(id: u64) -> [u8; 17] {
    let mut key = [0; 17];
    key[..9].copy_from_slice(ROW_PREFIX);
    key[9..].copy_from_slice(&id.to_be_bytes());
    key
}

fn index_key(id: u64) -> [u8; 26] {
    let mut key = [1; 26];
    key[..9].copy_from_slice(INDEX_PREFIX);
    key[10..18].copy_from_slice(&(id % INDEX_VALUES).to_be_bytes());
    key[18..].copy_from_slice(&id.to_be_bytes());
    key
}

fn wait() -> LockWait<'static> {
    LockWait { timeout: Duration::from_secs(50), ledger: Ledger::server() }
}

/// Waits for compaction to end, and for a snapshot of its result to be published.
fn wait_until_idle() {
    loop {
        let before = process_cpu_ns();
        thread::sleep(Duration::from_millis(1500));
        if process_cpu_ns() - before < 5_000_000 {
            return;
        }
    }
}

fn measure(
    name: &str,
    unit: &str,
    count: u64,
    threads: u64,
    work: impl Fn(u64) -> Result<()> + Sync,
) {
    let (cpu_before, started) = (process_cpu_ns(), Instant::now());
    thread::scope(|scope| {
        for thread in 0..threads {
            let work = &work;
            scope.spawn(move || work(thread).expect("the benchmark failed"));
        }
    });
    let cpu_ns = (process_cpu_ns() - cpu_before) as f64;
    println!(
        "{name:<28} {:>8.3} µs of CPU each {unit:<6} ({:.2} s of CPU, {:.2} s elapsed)",
        cpu_ns / 1e3 / count as f64,
        cpu_ns / 1e9,
        started.elapsed().as_secs_f64(),
    );
}

use std::hint::black_box;
use std::thread;

use reckon_meter::{Job, Ledger, MemoryScope, ServerArc, ServerOwned, attach};

use crate::ledger;

fn block(bytes: usize) -> Vec<u8> {
    black_box(vec![1; bytes])
}

fn memory(ledger: &Ledger) -> (u64, u64) {
    let totals = ledger.totals();
    (totals.mem_bytes, totals.mem_peak_bytes)
}

#[test]
fn peaks_are_exact_below_and_above_a_chunk() {
    for bytes in [128, 10 << 20] {
        let session = ledger();
        let statement = Ledger::child_of(&session);
        let running = attach(&statement);
        let mut kept = block(16);
        drop(block(bytes));
        kept.reserve_exact(32);
        running.finish();
        assert_eq!(memory(&statement), (48, bytes as u64 + 16));
        assert_eq!(memory(&session), memory(&statement));
    }
}

#[test]
fn freeing_anothers_memory_neither_wraps_nor_hides_a_peak() {
    let session = ledger();
    let (first, second) = (Ledger::child_of(&session), Ledger::child_of(&session));
    let scope = MemoryScope::enter(&first);
    let inherited = block(1 << 20);
    drop(scope);
    let scope = MemoryScope::enter(&second);
    drop(inherited);
    drop(block(512));
    drop(scope);
    assert_eq!(memory(&second), (0, 512));
    assert_eq!(memory(&session), (0, 1 << 20));
}

#[test]
fn scopes_nest() {
    let (outer, inner) = (ledger(), ledger());
    let _job = Job::start(&outer);
    let _first = block(16);
    let _cached = (MemoryScope::server(), block(20)).1;
    let _lent = (MemoryScope::enter(&inner), block(320)).1;
    let _last = block(5000);
    assert_eq!((memory(&outer), memory(&inner)), ((5016, 5016), (320, 320)));
}

#[test]
fn a_server_owned_value_never_touches_the_statement_that_handles_it() {
    let statement = ledger();
    let _scope = MemoryScope::enter(&statement);
    let _own = block(5000);
    let mut cache = ServerOwned::new(|| vec![block(1 << 20)]);
    cache.change(|cache| cache.push(block(1 << 20)));
    let shared = ServerArc::share(|| block(1 << 20));
    drop((cache.clone(), shared.clone(), shared));
    let _copy = black_box(cache[0][..320].to_vec());
    drop(cache);
    assert_eq!(memory(&statement), (5320, 5320));
}

#[test]
fn a_thread_folds_its_count_when_it_exits() {
    let statement = ledger();
    let worker = thread::spawn({
        let statement = statement.clone();
        move || {
            std::mem::forget(MemoryScope::enter(&statement));
            block(5000)
        }
    });
    let _kept = worker.join().unwrap();
    assert!(memory(&statement).1 >= 5000);
}

#[test]
#[cfg(target_os = "linux")]
fn the_server_and_the_system_see_memory_outside_any_scope() {
    let _held = block(32 << 20);
    reckon_meter::start_housekeeper();
    reckon_meter::release_free_memory();
    assert!(memory(Ledger::server()).0 >= 32 << 20);
    let possible = 32 << 20..reckon_meter::machine_memory_bytes();
    assert!(possible.contains(&reckon_meter::resident_bytes()));
}

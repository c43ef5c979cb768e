use std::thread;
use std::time::{Duration, Instant};

use reckon_meter::Interrupt::{Killed, OverQuota, TimedOut};
use reckon_meter::{Counts, Ledger, MemoryScope, Usage, attach};

use crate::ledger;

#[test]
fn the_first_reason_stands() {
    let killed = ledger();
    assert_eq!(killed.check(), Ok(()));
    killed.cancel(Killed);
    killed.cancel(TimedOut);
    killed.set_deadline(Instant::now());
    assert_eq!(killed.check(), Err(Killed));

    let late = ledger();
    late.set_deadline(Instant::now());
    assert_eq!(late.check(), Err(TimedOut));
    late.cancel(Killed);
    assert_eq!(late.check(), Err(TimedOut));
}

#[test]
fn a_distant_deadline_interrupts_nothing() {
    let ledger = ledger();
    ledger.set_deadline(Instant::now() + Duration::from_secs(1 << 40));
    assert_eq!(ledger.sleep(Duration::from_millis(1)), Ok(()));
}

#[test]
fn an_endless_sleep_ends_on_a_cancellation_or_a_new_deadline() {
    let (killed, late) = (ledger(), ledger());
    thread::scope(|threads| {
        let sleepers = [&killed, &killed, &late, &late]
            .map(|ledger| threads.spawn(|| ledger.sleep(Duration::MAX)));
        thread::sleep(Duration::from_millis(20));
        killed.cancel(Killed);
        late.set_deadline(Instant::now() + Duration::from_millis(5));
        let reasons = sleepers.map(|sleeper| sleeper.join().unwrap().unwrap_err());
        assert_eq!(reasons, [Killed, Killed, TimedOut, TimedOut]);
    });
}

#[test]
fn a_ledger_inside_another_has_its_own_totals_under_the_other_s_limits() {
    let keys = |processed_keys| Usage::new(Counts { processed_keys, ..Counts::default() });
    let outer = Ledger::child_of(Ledger::server());
    let running = attach(&outer);
    outer.set_quota(3 << 20, true);
    outer.charge(keys(5));
    let _outer_block = std::hint::black_box(vec![1u8; 2 << 20]);
    let cpu_before_ns = outer.cpu_ns();

    let inner = Ledger::inside(&Ledger::inside(&outer));
    let scope = MemoryScope::enter(&inner);
    inner.charge(keys(2));
    let _inner_block = std::hint::black_box(vec![1u8; 512 << 10]);
    let own = inner.totals();
    assert_eq!((own.processed_keys, own.mem_bytes), (2, 512 << 10));
    assert!(own.cpu_ns > 0 && own.cpu_ns <= outer.cpu_ns() - cpu_before_ns);

    assert_eq!(inner.check(), Ok(()));
    assert_eq!(inner.reserve(1 << 20), Err(OverQuota));
    assert_eq!(outer.cancelled(), Some(OverQuota));
    drop(scope);
    assert_eq!(running.finish().processed_keys, 7);
}

use std::thread;
use std::time::{Duration, Instant};

use reckon_meter::Interrupt::{Killed, TimedOut};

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

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use reckon_meter::{Interrupt, Ledger};
use reckon_store::conformance::{everything, seeded_rng};
use reckon_store::{Direction, EmbeddedStore, Entries, KeyRange};
use reckon_txn::LockMode::{self, *};
use reckon_txn::{Claim, LockTarget, LockWait, Transaction, Transactions};

use crate::{in_memory, patiently};

type Waiter = JoinHandle<(Transaction, Result<(), u16>)>;

fn lock(
    transaction: &mut Transaction,
    key: &str,
    mode: LockMode,
    wait: LockWait,
) -> Result<(), u16> {
    transaction.lock_records(&[key.as_bytes()], mode, &wait).map_err(|error| error.code())
}

fn try_lock(transaction: &mut Transaction, key: &str, mode: LockMode) -> Result<(), u16> {
    lock(transaction, key, mode, LockWait { timeout: Duration::ZERO, ..patiently() })
}

fn holding(all: &Arc<Transactions>, key: &str, mode: LockMode) -> Transaction {
    let mut transaction = all.begin();
    assert_eq!(try_lock(&mut transaction, key, mode), Ok(()));
    transaction
}

/// Returns once the transaction is in the lock's queue.
fn queue_up(
    all: &Transactions,
    transaction: Transaction,
    key: &'static str,
    mode: LockMode,
) -> Waiter {
    queue_up_under(Ledger::server().clone(), all, transaction, key, mode)
}

fn queue_up_under(
    ledger: Arc<Ledger>,
    all: &Transactions,
    mut transaction: Transaction,
    key: &'static str,
    mode: LockMode,
) -> Waiter {
    let before = all.lock_waits();
    let waiter = thread::spawn(move || {
        let outcome =
            lock(&mut transaction, key, mode, LockWait { ledger: &ledger, ..patiently() });
        (transaction, outcome)
    });
    while all.lock_waits() == before {
        assert!(!waiter.is_finished(), "the request did not wait");
        thread::sleep(Duration::from_millis(1));
    }
    waiter
}

fn granted(waiter: Waiter) -> Transaction {
    let (transaction, outcome) = waiter.join().unwrap();
    assert_eq!(outcome, Ok(()));
    transaction
}

#[test]
fn modes_conflict_as_in_innodb() {
    let modes = [
        IntentionShared,
        IntentionExclusive,
        Shared,
        Exclusive,
        Gap,
        SkippingGap,
        Insert,
        InsertUnique,
    ];
    let all = in_memory();
    let compatible = modes.map(|held| {
        let _holder = holding(&all, "k", held);
        modes.map(|wanted| u8::from(try_lock(&mut all.begin(), "k", wanted).is_ok()))
    });
    let expected = [
        [1, 1, 1, 0, 1, 1, 1, 0],
        [1, 1, 0, 0, 1, 1, 1, 0],
        [1, 0, 1, 0, 1, 1, 0, 0],
        [0, 0, 0, 0, 1, 1, 0, 0],
        [1, 1, 1, 1, 1, 1, 0, 0],
        [1, 1, 1, 1, 1, 1, 0, 0],
        [1, 1, 0, 0, 0, 1, 1, 0],
        [0, 0, 0, 0, 0, 1, 0, 0],
    ];
    assert_eq!(compatible, expected);
}

#[test]
fn a_lock_is_never_weakened_and_lasts_until_the_transaction_ends() {
    let all = in_memory();
    let mut holder = holding(&all, "k", Shared);
    assert_eq!(try_lock(&mut holder, "k", Exclusive), Ok(()));
    assert_eq!(try_lock(&mut holder, "k", IntentionShared), Ok(()));
    holder.rollback_statement();
    assert_eq!(try_lock(&mut all.begin(), "k", IntentionShared), Err(1205));
    assert_eq!(holder.commit(Ledger::server()), Ok(None));
    holding(&all, "k", Exclusive);
}

#[test]
fn waiters_are_served_in_order_and_readers_together() {
    let all = in_memory();
    let mut first_reader = holding(&all, "k", Shared);
    let writer = queue_up(&all, all.begin(), "k", Exclusive);
    let readers = [(); 2].map(|()| queue_up(&all, all.begin(), "k", Shared));
    let last_writer = queue_up(&all, all.begin(), "k", Exclusive);
    assert_eq!(try_lock(&mut first_reader, "k", Shared), Ok(()));
    drop(first_reader);
    assert_eq!(all.lock_waits(), 3);
    drop(granted(writer));
    let readers = readers.map(granted);
    assert_eq!(all.lock_waits(), 1);
    drop(readers);
    granted(last_writer);
}

#[test]
fn an_upgrade_goes_before_those_who_wait_for_it() {
    let all = in_memory();
    let (upgrader, other) = (holding(&all, "k", Shared), holding(&all, "k", Shared));
    let writer = queue_up(&all, all.begin(), "k", Exclusive);
    let upgrader = queue_up(&all, upgrader, "k", Exclusive);
    drop(other);
    let upgrader = granted(upgrader);
    assert_eq!(all.lock_waits(), 1);
    drop(upgrader);
    granted(writer);
}

#[test]
fn a_wait_ends_on_timeout_deadline_or_kill_and_lets_the_next_in() {
    let all = in_memory();
    let _holder = holding(&all, "k", Shared);
    let briefly = LockWait { timeout: Duration::from_millis(5), ..patiently() };
    assert_eq!(lock(&mut all.begin(), "k", Exclusive, briefly), Err(1205));

    let ledger = Ledger::child_of(Ledger::server());
    ledger.set_deadline(Instant::now() + Duration::from_millis(5));
    let until_deadline = LockWait { ledger: &ledger, ..patiently() };
    assert_eq!(lock(&mut all.begin(), "k", Exclusive, until_deadline), Err(3024));

    let ledger = Ledger::child_of(Ledger::server());
    let writer = queue_up_under(ledger.clone(), &all, all.begin(), "k", Exclusive);
    let reader = queue_up(&all, all.begin(), "k", Shared);
    ledger.cancel(Interrupt::Killed);
    let (_still_open, outcome) = writer.join().unwrap();
    assert_eq!(outcome, Err(1317));
    granted(reader);
    assert_eq!(all.lock_waits(), 0);
}

#[test]
fn among_equals_the_request_that_closes_a_cycle_is_refused() {
    let all = in_memory();
    let [a, b, mut c] = ["a", "b", "c"].map(|key| holding(&all, key, Exclusive));
    let a = queue_up(&all, a, "b", Exclusive);
    let b = queue_up(&all, b, "c", Exclusive);
    assert_eq!(lock(&mut c, "a", Shared, patiently()), Err(1213));
    assert_eq!(all.lock_waits(), 2);
    drop(c);
    drop(granted(b));
    granted(a);
}

#[test]
fn two_upgrades_deadlock() {
    let all = in_memory();
    let (first, mut second) = (holding(&all, "k", Shared), holding(&all, "k", Shared));
    let first = queue_up(&all, first, "k", Exclusive);
    assert_eq!(lock(&mut second, "k", Exclusive, patiently()), Err(1213));
    drop(second);
    granted(first);
}

#[test]
fn a_cycle_through_a_place_in_a_queue_is_a_deadlock() {
    let all = in_memory();
    let mut reader = holding(&all, "table", IntentionShared);
    let alter = queue_up(&all, all.begin(), "table", Exclusive);
    let writer = queue_up(&all, holding(&all, "row", Exclusive), "table", IntentionShared);
    let writer = thread::spawn(move || drop(granted(writer)));
    assert_eq!(lock(&mut reader, "row", Exclusive, patiently()), Ok(()));
    assert_eq!(alter.join().unwrap().1, Err(1213));
    writer.join().unwrap();
}

/// A missed deadlock would end in a timeout, and a lock freed too early in a wrong total.
#[test]
fn racing_increments_are_not_lost() {
    const THREADS: usize = 8;
    const COMMITS: usize = 60;
    let mut rng = seeded_rng();
    let folder = tempfile::tempdir().unwrap();
    let store = EmbeddedStore::open(folder.path(), Default::default()).unwrap();
    let all = Transactions::new(Arc::new(store), Arc::new(()));
    let increment_three = |rng: &mut fastrand::Rng| -> Result<(), u16> {
        let mut transaction = all.begin();
        for _ in 0..3 {
            let key = ["a", "b", "c", "d", "e", "f"][rng.usize(..6)];
            let first_mode =
                [IntentionShared, IntentionExclusive, Shared, Exclusive][rng.usize(..4)];
            lock(&mut transaction, key, first_mode, patiently())?;
            thread::yield_now();
            lock(&mut transaction, key, Exclusive, patiently())?;
            let mut found = Entries::new();
            transaction.read_current(&[key.as_bytes()], &mut found).unwrap();
            let tally = found.last().map_or(0, |(_, tally)| tally.len());
            transaction.put(key.as_bytes(), &vec![1; tally + 1]);
        }
        transaction.commit(Ledger::server()).unwrap();
        Ok(())
    };
    thread::scope(|scope| {
        for mut rng in [(); THREADS].map(|()| rng.fork()) {
            scope.spawn(move || {
                for _ in 0..COMMITS {
                    while let Err(code) = increment_three(&mut rng) {
                        assert_eq!(code, 1213);
                    }
                }
            });
        }
    });
    let tallies = everything(&*all.store().snapshot().unwrap());
    assert_eq!(tallies.iter().map(|(_, tally)| tally.len()).sum::<usize>(), THREADS * COMMITS * 3);
}

#[test]
fn one_that_takes_locks_together_lends_them_only_to_those_that_it_waits_for() {
    let all = in_memory();
    let mut writer = holding(&all, "b", IntentionExclusive);
    let wanted =
        ["a", "b"].map(|name| (LockTarget::Keys(KeyRange::point(name.as_bytes())), Exclusive));
    let shared = all.clone();
    let whole = thread::spawn(move || shared.lock_together(&wanted, Duration::MAX, &patiently()));
    while all.lock_waits() == 0 {
        thread::yield_now();
    }
    let newcomer = queue_up(&all, all.begin(), "a", IntentionExclusive);
    assert_eq!(lock(&mut writer, "a", IntentionExclusive, patiently()), Ok(()));
    assert_eq!(all.lock_waits(), 2);
    drop(writer);
    let whole = whole.join().unwrap().unwrap();
    assert_eq!(all.lock_waits(), 1);
    drop(whole);
    assert_eq!(newcomer.join().unwrap().1, Ok(()));
}

#[test]
fn the_transactions_of_a_connection_share_their_locks_and_their_deadlocks() {
    let all = in_memory();
    let (first, second) = (all.for_connection(1), all.for_connection(2));
    let (table, row) = (holding(&first, "table", Exclusive), holding(&second, "row", Exclusive));
    let waiter = queue_up(&all, second.begin(), "table", Shared);
    drop(holding(&first, "table", IntentionExclusive));
    assert_eq!(all.holder(&LockTarget::Keys(KeyRange::point(b"table"))), Ok(Some(1)));
    assert_eq!(lock(&mut first.begin(), "row", Shared, patiently()), Err(1213));
    drop((table, row));
    assert_eq!(waiter.join().unwrap().1, Ok(()));
}

#[test]
fn targets_of_different_kinds_never_share_a_lock() {
    let key = || b"7"[..].into();
    let targets = [
        LockTarget::Schema,
        LockTarget::TableDefinition(7),
        LockTarget::Table(7),
        LockTarget::Keys(KeyRange::point(b"7")),
        LockTarget::Named("7".into()),
        LockTarget::Metadata(key()),
        LockTarget::StoredBlock(key()),
    ];
    let all = in_memory();
    let at_once = LockWait { timeout: Duration::ZERO, ledger: Ledger::server() };
    for held in &targets {
        let mut holder = all.begin();
        holder.lock(held.clone(), LockMode::Exclusive, &at_once).unwrap();
        for wanted in &targets {
            let is_free = all.begin().lock(wanted.clone(), LockMode::Shared, &at_once).is_ok();
            assert_eq!(is_free, wanted != held, "{wanted:?} beside {held:?}");
        }
    }
}

#[test]
fn the_victim_is_whoever_has_changed_least() {
    let all = in_memory();
    let [lighter, mut heavier] = ["a", "b"].map(|key| holding(&all, key, Exclusive));
    heavier.count_changed_rows(1);
    let lighter = queue_up(&all, lighter, "b", Exclusive);
    let lighter = thread::spawn(move || lighter.join().unwrap().1);
    assert_eq!(lock(&mut heavier, "a", Exclusive, patiently()), Ok(()));
    assert_eq!(lighter.join().unwrap(), Err(1213));
}

#[test]
fn a_try_takes_all_or_nothing_and_names_the_nearest_obstacle() {
    let all = in_memory();
    let _inserters = ["c", "e"].map(|key| holding(&all, key, Insert));
    let mut scanner = holding(&all, "kept", Exclusive);
    let mark = scanner.lock_mark();
    assert_eq!(try_lock(&mut scanner, "replaced", Exclusive), Ok(()));
    let mut attempt = |end: &[u8; 1], direction| {
        let claims = [Claim::key(b"x", Exclusive), Claim::range(KeyRange::new(b"a", end), Gap)];
        scanner.try_lock(&claims, mark, direction, Ledger::server()).unwrap()
    };
    let free = || {
        ["b", "kept", "replaced", "x"].map(|key| try_lock(&mut all.begin(), key, Insert).is_ok())
    };

    assert_eq!(attempt(b"g", Direction::Forward), Some(KeyRange::point(b"c")));
    assert_eq!(attempt(b"g", Direction::Backward), Some(KeyRange::point(b"e")));
    assert_eq!(free(), [true, false, false, true]);
    assert_eq!(attempt(b"c", Direction::Forward), None);
    assert_eq!(free(), [false, false, true, false]);
}

#[test]
fn very_many_locks_become_ranges_that_spare_the_locks_of_others() {
    const KEYS: u32 = 200_000;
    const QUOTA_BYTES: usize = 1 << 20;
    let key = |id: u32| (id | 1 << 24).to_be_bytes();
    let at_once = LockWait { timeout: Duration::ZERO, ..patiently() };
    let all = in_memory();
    let mut small = all.begin();
    small.lock_records(&[&key(1001)], Shared, &at_once).unwrap();

    let ledger = Ledger::child_of(Ledger::server());
    ledger.set_quota(QUOTA_BYTES as u64, false);
    let mut large = all.begin();
    for id in (0..KEYS).map(|at| at * 7919 % KEYS * 2) {
        large
            .lock_records(&[&key(id)], Exclusive, &LockWait { ledger: &ledger, ..at_once })
            .unwrap();
    }
    assert!(large.held_bytes() < QUOTA_BYTES / 2, "{}", large.held_bytes());

    let is_free = |id| all.begin().lock_records(&[&key(id)], Shared, &at_once).is_ok();
    assert!(!(0..KEYS).any(|at| is_free(2 * at)));
    assert!(is_free(1001) && is_free(2 * KEYS));
    assert!(large.lock_records(&[&key(1001)], Exclusive, &at_once).is_err());
    drop(large);
    assert!(is_free(2000));
}

#[test]
fn whoever_wants_a_whole_table_meets_all_of_its_readers() {
    let all = in_memory();
    let try_table = |transaction: &mut Transaction, id, mode| {
        let wait = LockWait { timeout: Duration::ZERO, ..patiently() };
        transaction.lock(LockTarget::Table(id), mode, &wait).is_ok()
    };
    // The second round finds the readers' lists open again.
    for _ in 0..2 {
        let [mut early, mut late, mut owner] = [1, 2, 3].map(|id| all.for_connection(id).begin());
        assert!(try_table(&mut early, 1, IntentionShared));
        let mark = early.lock_mark();
        assert!(try_table(&mut early, 2, IntentionShared));
        assert!(try_table(&mut owner, 3, Exclusive));
        assert!(try_table(&mut late, 4, IntentionShared));
        assert!(!try_table(&mut late, 3, IntentionShared));
        assert_eq!([1, 2, 4].map(|id| try_table(&mut owner, id, Exclusive)), [false; 3]);
        early.unlock_since(mark);
        assert_eq!([1, 2].map(|id| try_table(&mut owner, id, Exclusive)), [false, true]);
        drop((early, late));
        assert_eq!([1, 4].map(|id| try_table(&mut owner, id, Exclusive)), [true; 2]);
    }
}

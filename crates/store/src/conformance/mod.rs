//! What every [`Store`] must do, as checks that panic. A store's tests run them all with
//! [`conformance_tests!`](crate::conformance_tests).

mod concurrent;
mod model;

pub use concurrent::{concurrent_increments_are_not_lost, snapshots_are_never_torn};
pub use model::{Model, agrees_with_the_model, seeded_rng};

use crate::{
    CommitError, Direction, Entries, KeyRange, MAX_KEY_BYTES, Parts, ReadLimit, Scanned, Snapshot,
    Store, Write, WriteBatch,
};

/// Declares a test for each check. `$with_store` is a function that takes a `fn(&dyn Store)` and
/// calls it with a new, empty store. An attribute before it goes on each test.
#[macro_export]
macro_rules! conformance_tests {
    (@all $attribute:tt $with_store:expr) => {
        $crate::conformance_tests! { @each $attribute $with_store;
            snapshots_do_not_change,
            reads_append_and_stop_at_their_limits,
            preconditions_guard_the_whole_batch,
            a_refused_write_fails_the_whole_batch,
            reads_take_any_key,
            parts_commit_together_or_not_at_all,
            agrees_with_the_model,
            snapshots_are_never_torn,
            concurrent_increments_are_not_lost
        }
    };
    (@each $attribute:tt $with_store:expr; $($check:ident),*) => {
        $($crate::conformance_tests! { @one $attribute $with_store; $check })*
    };
    (@one [$($attribute:tt)*] $with_store:expr; $check:ident) => {
        #[test]
        $($attribute)*
        fn $check() {
            $with_store($crate::conformance::$check);
        }
    };
    (#[$attribute:meta] $with_store:expr) => {
        $crate::conformance_tests! { @all [#[$attribute]] $with_store }
    };
    ($with_store:expr) => {
        $crate::conformance_tests! { @all [] $with_store }
    };
}

pub fn snapshots_do_not_change(store: &dyn Store) {
    let empty = store.snapshot().unwrap();
    let first = store.commit(batch(&[(b"a", Some(b"1")), (b"b", Some(b""))])).unwrap();
    let after_first = store.snapshot().unwrap();
    let second = store.commit(batch(&[(b"a", None), (b"b", Some(b"2"))])).unwrap();
    let after_second = store.snapshot().unwrap();

    assert!(empty.version() < first && first < second);
    assert_eq!((after_first.version(), after_second.version()), (first, second));
    assert_eq!(everything(&*empty), Entries::new());
    assert_eq!(everything(&*after_first), entries(&[(b"a", b"1"), (b"b", b"")]));
    assert_eq!(everything(&*after_second), entries(&[(b"b", b"2")]));
    assert_eq!(after_first.get(b"b"), Ok(Some(vec![])));
    assert_eq!(after_second.get(b"a"), Ok(None));
}

pub fn reads_append_and_stop_at_their_limits(store: &dyn Store) {
    store.commit(batch(&[(b"a", Some(b"1")), (b"b", Some(b"2")), (b"c", Some(b"3"))])).unwrap();
    let snapshot = store.snapshot().unwrap();
    let mut out = entries(&[(b"earlier", b"entry")]);
    assert_eq!(snapshot.get_many(&[b"c", b"x", b"c", b"a"], 3, &mut out), Ok(3));
    assert_eq!(snapshot.get_many(&[b"x", b"a", b"b"], 0, &mut out), Ok(2));
    let nothing = ReadLimit { keys: 0, bytes: 0 };
    let range = KeyRange::new(b"a", b"c");
    assert_eq!(snapshot.scan(&range, Direction::Backward, nothing, &mut out), Ok(Scanned::Paused));
    let expected: [(&[u8], &[u8]); 5] =
        [(b"earlier", b"entry"), (b"c", b"3"), (b"c", b"3"), (b"a", b"1"), (b"b", b"2")];
    assert_eq!(out, entries(&expected));
}

pub fn preconditions_guard_the_whole_batch(store: &dyn Store) {
    store.commit(batch(&[(b"full", Some(b"1")), (b"empty", Some(b""))])).unwrap();
    let before = store.snapshot().unwrap();
    let guarded = |mut batch: WriteBatch, preconditions: &[Write]| {
        preconditions.iter().for_each(|&(key, value)| batch.expect(key, value));
        store.commit(batch)
    };
    let writes = batch(&[(b"full", Some(b"2")), (b"new", Some(b"3"))]);
    let wrong: [Write; 4] =
        [(b"full", Some(b"2")), (b"full", None), (b"empty", None), (b"new", Some(b""))];
    for wrong in wrong {
        assert_eq!(
            guarded(writes.clone(), &[(b"absent", None), wrong]),
            Err(CommitError::Conflict)
        );
        assert_eq!(guarded(WriteBatch::new(), &[wrong]), Err(CommitError::Conflict));
    }
    let right: [Write; 4] =
        [(b"full", Some(b"1")), (b"empty", Some(b"")), (b"new", None), (b"", None)];
    assert_eq!(guarded(WriteBatch::new(), &right), Ok(before.version()));
    assert_eq!(everything(&*store.snapshot().unwrap()), everything(&*before));
    assert!(guarded(writes, &right).unwrap() > before.version());
    assert_eq!(store.snapshot().unwrap().get(b"full"), Ok(Some(b"2".to_vec())));
}

pub fn a_refused_write_fails_the_whole_batch(store: &dyn Store) {
    let too_long = vec![1; MAX_KEY_BYTES + 1];
    for (key, code) in [(&too_long[..], 1071), (b"", 1815), (b"\0a", 1815), (b"\xFFa", 1815)] {
        let outcome = store.commit(batch(&[(b"fine", Some(b"1")), (key, Some(b"1"))]));
        assert!(matches!(outcome, Err(CommitError::Failed(error)) if error.code() == code));
    }
    assert_eq!(everything(&*store.snapshot().unwrap()), Entries::new());
}

pub fn reads_take_any_key(store: &dyn Store) {
    let huge = vec![1; 100_000];
    let longest = &huge[..MAX_KEY_BYTES];
    let value = vec![2; 300_000];
    store.commit(batch(&[(longest, Some(&value)), (b"\xFE\xFF", Some(b"last"))])).unwrap();
    let snapshot = store.snapshot().unwrap();
    let mut out = Entries::new();
    let keys: [&[u8]; 5] = [b"", b"\0", b"\xFFversion", &huge, longest];
    assert_eq!(snapshot.get_many(&keys, usize::MAX, &mut out), Ok(5));
    assert!(out == entries(&[(longest, &value)]));
    let count = |start: &[u8], end: &[u8]| scan(&*snapshot, &KeyRange::new(start, end)).len();
    assert_eq!(count(b"", b"\xFF\xFF\xFF"), 2);
    assert_eq!((count(b"", &huge), count(&huge, b"\xFF"), count(&huge, &huge)), (1, 1, 0));
    assert_eq!((count(b"\xFE", b"\x01"), count(b"\xFF", b"\xFF\xFF"), count(b"", b"")), (0, 0, 0));
}

pub fn parts_commit_together_or_not_at_all(store: &dyn Store) {
    let mut rng = seeded_rng();
    let mut model = Model::default();
    store.commit(model.random_batch(&mut rng, 300)).unwrap();
    let before = store.snapshot().unwrap();
    let old = model.clone();
    let writes = model.random_batch(&mut rng, 300);
    let commit = |ending: Option<reckon_error::Error>| {
        let is_unseen = |_: &_| assert_eq!(everything(&*store.snapshot().unwrap()), old.entries());
        let mut batches =
            writes.parts(ReadLimit::keys(60)).chain(ending.map(Err)).inspect(is_unseen);
        store.commit_parts(None, Parts { batches: &mut batches, most_bytes: writes.bytes() as u64 })
    };
    let failure = reckon_error::internal("a part cannot be read");
    assert_eq!(commit(Some(failure.clone())), Err(CommitError::Failed(failure)));
    let version = commit(None).unwrap();
    let after = store.snapshot().unwrap();
    assert!(before.version() < version && version <= after.version());
    assert_eq!(everything(&*before), old.entries());
    assert_eq!(everything(&*after), model.entries());
}

/// All entries of `snapshot`, in key order.
pub fn everything(snapshot: &dyn Snapshot) -> Entries {
    scan(snapshot, &KeyRange::all())
}

fn scan(snapshot: &dyn Snapshot, range: &KeyRange) -> Entries {
    let mut out = Entries::new();
    let scanned = snapshot.scan(range, Direction::Forward, ReadLimit::NONE, &mut out);
    assert_eq!(scanned, Ok(Scanned::Complete));
    out
}

fn batch(writes: &[Write]) -> WriteBatch {
    writes.iter().copied().collect()
}

fn entries(pairs: &[(&[u8], &[u8])]) -> Entries {
    let mut entries = Entries::new();
    pairs.iter().for_each(|(key, value)| entries.push(key, value));
    entries
}

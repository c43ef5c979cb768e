//! Cuts the power during commits, flushes, large commits, merges and recoveries.

mod disk;

use std::time::Duration;
use std::{env, fs, thread};

use fastrand::Rng;
use reckon_store::conformance::{Model, everything, seeded_rng};
use reckon_store::{EmbeddedOptions, EmbeddedStore, KeyRange, StoppedStore, Store, WriteBatch};

use crate::disk::Faults;

/// The model has no key that begins with this.
const DISCARDED: u8 = 0x50;
const MOST_COMMITS: usize = 400;

#[test]
fn nothing_acknowledged_is_lost_and_nothing_is_half_done() {
    let rounds = env::var("RECKON_CRASH_ROUNDS").map_or(30, |rounds| rounds.parse().unwrap());
    let mut rng = seeded_rng();
    let scratch = tempfile::tempdir().unwrap();
    let [data, image] =
        ["data", "image"].map(|name| scratch.path().canonicalize().unwrap().join(name));
    let mut model = Model::default();
    let mut commits = 0;
    drop(EmbeddedStore::open(&data, options()).unwrap());
    for round in 0..rounds {
        // Recovering from a failed sync takes a second, so it is rarer.
        let ending = ["journal", "journal", "store", ""][rng.usize(..4)];
        let failing_sync = (round % 10 == 9).then(|| (rng.usize(6..40), ending));
        let cut_at_sync = if failing_sync.is_some() { 200 } else { rng.usize(1..120) };
        disk::watch(&data, Faults { failing_sync, cut_at_sync, image: image.clone() }, rng.fork());
        let store = EmbeddedStore::open(&data, options()).unwrap();
        let possible = write_until_cut(&store, model, &mut rng, &mut commits);
        drop(store);
        fs::remove_dir_all(&data).unwrap();
        fs::rename(&image, &data).unwrap();

        let left =
            StoppedStore::open(&data).unwrap_or_else(|error| panic!("round {round}: {error}"));
        assert!(left.check_files().iter().all(Result::is_ok), "round {round}");
        let found = everything(left.snapshot());
        let kept = Vec::from_iter(found.iter().filter(|(key, _)| key[0] != DISCARDED));
        let matching =
            possible.into_iter().find(|model| Vec::from_iter(model.entries().iter()) == kept);
        model =
            matching.unwrap_or_else(|| panic!("round {round} left a state that is not allowed"));
    }
    println!("{rounds} power cuts, {commits} acknowledged commits");
    assert!(commits > rounds);
}

fn options() -> EmbeddedOptions {
    EmbeddedOptions { memtable_bytes: 64 << 10, large_commit_keys: 100, ..Default::default() }
}

/// Returns what the store may hold after the cut: the last acknowledged state, or a later attempt.
fn write_until_cut(
    store: &dyn Store,
    model: Model,
    rng: &mut Rng,
    commits: &mut u32,
) -> Vec<Model> {
    let mut possible = vec![model];
    for _ in 0..MOST_COMMITS {
        if disk::has_lost_power() {
            break;
        }
        let mut next = possible[0].clone();
        let size = [1, 5, 5, 60, 60, 300][rng.usize(..6)];
        let mut batch: WriteBatch = next.random_batch(rng, size);
        batch.put(&[DISCARDED, rng.u8(..)], &[0; 900]);
        let outcome = store.commit(batch);
        if outcome.is_ok() && !disk::has_lost_power() {
            possible.clear();
            *commits += 1;
        }
        possible.push(next);
        if outcome.is_err() {
            thread::sleep(Duration::from_millis(100));
        } else if rng.u8(..20) == 0 {
            // It may meet the failing sync.
            let _ = store.discard(&KeyRange::prefix(&[DISCARDED]));
        }
    }
    disk::cut_power();
    possible
}

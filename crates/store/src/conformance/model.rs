//! Random writes and reads, compared with a plain map.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::{Direction, Entries, KeyRange, ReadLimit, Scanned, Snapshot, Store, WriteBatch};

const IDS: u64 = 700;

/// A generator that prints its seed. Set `RECKON_SEED` to that number to repeat a run.
pub fn seeded_rng() -> Rng {
    let seed = std::env::var("RECKON_SEED")
        .map_or_else(|_| fastrand::u64(..), |seed| seed.parse().expect("RECKON_SEED is a number"));
    println!("RECKON_SEED={seed}");
    Rng::with_seed(seed)
}

pub fn agrees_with_the_model(store: &dyn Store) {
    let mut rng = seeded_rng();
    let mut model = Model::default();
    let mut old = Vec::new();
    for _ in 0..100 {
        let size = if rng.u8(..5) == 0 { rng.usize(100..600) } else { rng.usize(1..10) };
        let version = store.commit(model.random_batch(&mut rng, size)).unwrap();
        let snapshot = store.snapshot().unwrap();
        assert_eq!(snapshot.version(), version);
        model.check_reads(&*snapshot, &mut rng);
        old.push((snapshot, model.clone()));
        if old.len() > 4 {
            let (snapshot, model) = old.swap_remove(rng.usize(..old.len()));
            model.check_reads(&*snapshot, &mut rng);
        }
    }
}

/// What a [`Snapshot`] should hold.
#[derive(Clone, Default)]
pub struct Model(BTreeMap<Vec<u8>, Vec<u8>>);

impl Model {
    /// Makes `size` writes, to scattered keys or to a run of them, and applies them to the model.
    pub fn random_batch(&mut self, rng: &mut Rng, size: usize) -> WriteBatch {
        let mut batch = WriteBatch::new();
        let deletes_in_ten = [1, 3, 10][rng.usize(..3)];
        for key in Self::random_keys(rng, size) {
            if rng.u8(..10) < deletes_in_ten {
                batch.delete(&key);
                self.0.remove(&key);
            } else {
                // The long ones spread the entries over many of an engine's blocks.
                let len = if rng.u8(..60) == 0 { 6000 } else { [0, 1, 6, 90][rng.usize(..4)] };
                let value = vec![rng.u8(..); len];
                batch.put(&key, &value);
                self.0.insert(key, value);
            }
        }
        batch
    }

    /// Scattered keys, or a run of nearly consecutive ones. Some keys are prefixes of others.
    pub fn random_keys(rng: &mut Rng, count: usize) -> Vec<Vec<u8>> {
        let key = |table: u8, id: u64| [&[table][..], &id.to_be_bytes()].concat();
        let tables = [0x01, 0x74, 0xFE];
        if rng.bool() {
            let table = tables[rng.usize(..3)];
            let mut id = rng.u64(..IDS / 2);
            let next = |_| {
                id += if rng.u8(..40) == 0 { rng.u64(..12) } else { rng.u64(1..3) };
                key(table, id % IDS)
            };
            return (0..count).map(next).collect();
        }
        let scattered = |_| {
            let mut key = key(tables[rng.usize(..3)], rng.u64(..IDS));
            key.resize([9, 9, 9, 9, 1, 10, 40][rng.usize(..7)], 0);
            key
        };
        (0..count).map(scattered).collect()
    }

    pub fn get(&self, key: &[u8]) -> Option<&[u8]> {
        self.0.get(key).map(Vec::as_slice)
    }

    /// All entries, in key order.
    pub fn entries(&self) -> Entries {
        let mut entries = Entries::new();
        self.0.iter().for_each(|(key, value)| entries.push(key, value));
        entries
    }

    /// Panics unless `snapshot` answers random gets and scans as the model does, page by page.
    pub fn check_reads(&self, snapshot: &dyn Snapshot, rng: &mut Rng) {
        for _ in 0..2 {
            self.check_gets(snapshot, rng);
            self.check_scan(snapshot, rng);
        }
    }

    fn check_gets(&self, snapshot: &dyn Snapshot, rng: &mut Rng) {
        let count = rng.usize(..150);
        let mut keys = [Self::random_keys(rng, count), Self::random_keys(rng, count / 2)].concat();
        if rng.bool() {
            keys.sort();
        }
        let keys: Vec<&[u8]> = keys.iter().map(Vec::as_slice).collect();
        let mut rest = &keys[..];
        while !rest.is_empty() {
            let max_bytes = [1, 300, usize::MAX][rng.usize(..3)];
            let mut expected = Entries::new();
            let mut looked_up = 0;
            while looked_up < rest.len() && expected.bytes() < max_bytes {
                let key = rest[looked_up];
                self.get(key).inspect(|value| expected.push(key, value));
                looked_up += 1;
            }
            let mut found = Entries::new();
            assert_eq!(snapshot.get_many(rest, max_bytes, &mut found), Ok(looked_up));
            assert_eq!(found, expected);
            rest = &rest[looked_up..];
        }
    }

    fn check_scan(&self, snapshot: &dyn Snapshot, rng: &mut Rng) {
        let mut bound = || Self::random_keys(rng, 1).remove(0);
        let mut range = KeyRange::new(bound(), bound());
        if rng.u8(..8) == 0 {
            range = KeyRange::all();
        }
        let direction = if rng.bool() { Direction::Forward } else { Direction::Backward };
        let whole = range.clone();
        let mut entries = self.0.iter().filter(|(key, _)| whole.contains(key));
        loop {
            let keys = [1, 7, 200, usize::MAX][rng.usize(..4)];
            let limit = ReadLimit { keys, bytes: [50, 2000, usize::MAX][rng.usize(..3)] };
            let is_full = |page: &Entries| page.len() >= limit.keys || page.bytes() >= limit.bytes;
            let mut expected = Entries::new();
            while !is_full(&expected)
                && let Some((key, value)) = direction.next(&mut entries)
            {
                expected.push(key, value);
            }
            let mut page = Entries::new();
            let scanned = snapshot.scan(&range, direction, limit, &mut page).unwrap();
            assert_eq!(page, expected, "{range:?} {direction:?} {limit:?}");
            if scanned == Scanned::Complete {
                return assert_eq!(direction.next(&mut entries), None);
            }
            assert!(is_full(&page), "a scan paused before its limit");
            range.resume_after(page.get(page.len() - 1).0, direction);
        }
    }
}

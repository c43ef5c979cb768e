//! Opening a folder: again, twice at once, when it is not ours, and when it is damaged.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use reckon_error::Error;
use reckon_store::conformance::{Model, everything, seeded_rng};
use reckon_store::{
    Direction, EmbeddedOptions, EmbeddedStore, Entries, KeyRange, ReadLimit, StoppedStore, Store,
    WriteBatch, write_backup,
};

use crate::tiny_options;

fn open(path: &Path) -> EmbeddedStore {
    EmbeddedStore::open(path, tiny_options()).unwrap()
}

fn refusal(path: &Path) -> Error {
    EmbeddedStore::open(path, tiny_options()).err().expect("the folder was opened")
}

/// Every file below `path`, with its content.
fn files(path: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(path).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            found.extend(files(&path));
        } else {
            found.insert(path.clone(), fs::read(path).unwrap());
        }
    }
    found
}

fn numbered(ids: std::ops::Range<u8>, value: Option<&[u8]>) -> WriteBatch {
    let keys: Vec<_> = ids.map(|id| [1, id]).collect();
    keys.iter().map(|key| (&key[..], value)).collect()
}

/// The files of the store that have this extension.
fn files_of_kind(path: &Path, kind: &str) -> Vec<PathBuf> {
    files(path).into_keys().filter(|it| it.extension().is_some_and(|it| it == kind)).collect()
}

/// Leaves 20 commits in the journal, and returns its path and its bytes without the padding.
fn fill_journal(path: &Path) -> (PathBuf, Vec<u8>) {
    const RECORD_BYTES: usize = 33;
    let store = open(path);
    (0..20).for_each(|id| _ = store.commit(numbered(id..id + 1, Some(b"value"))).unwrap());
    drop(store);
    let journal = files_of_kind(path, "journal").remove(0);
    let content = fs::read(&journal).unwrap();
    (journal, content[..20 * RECORD_BYTES].into())
}

#[test]
fn data_and_versions_survive_restarts() {
    let mut rng = seeded_rng();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("not/there/yet");
    let mut model = Model::default();
    let mut version = 0;
    for _ in 0..12 {
        let store = open(&path);
        let snapshot = store.snapshot().unwrap();
        assert_eq!((snapshot.version(), everything(&*snapshot)), (version, model.entries()));
        model.check_reads(&*snapshot, &mut rng);
        for _ in 0..rng.usize(..12) {
            let size = [3, 60, 500][rng.usize(..3)];
            let next = store.commit(model.random_batch(&mut rng, size)).unwrap();
            assert!(next > version);
            version = next;
        }
    }
}

#[test]
fn the_journal_is_not_replayed_over_a_large_commit() {
    let folder = tempfile::tempdir().unwrap();
    for round in 0..20 {
        let store = open(folder.path());
        assert_eq!(everything(&*store.snapshot().unwrap()), Entries::new());
        store.commit(numbered(0..50, Some(&[round]))).unwrap();
        let before = store.snapshot().unwrap();
        store.commit(numbered(0..200, None)).unwrap();
        assert_eq!(everything(&*before).len(), 50);
    }
}

#[test]
fn a_second_store_is_refused_until_the_first_closes() {
    let folder = tempfile::tempdir().unwrap();
    let first = open(folder.path());
    assert!(refusal(folder.path()).message().ends_with("another server is using it"));
    let version = first.commit(numbered(0..1, Some(b""))).unwrap();
    drop(first);
    assert_eq!(open(folder.path()).snapshot().unwrap().version(), version);
}

#[test]
fn foreign_and_newer_folders_are_refused_untouched() {
    for (name, content, reason) in [
        ("notes.txt", "mine", "not a ReckonDB data folder"),
        ("format", "A4\n", "is not ReckonDB's"),
        ("format", "ReckonDB data folder, format 3\n", "it has format 3"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(name), content).unwrap();
        let before = files(folder.path());
        assert!(refusal(folder.path()).message().contains(reason));
        assert_eq!(files(folder.path()), before);
        assert_eq!(refusal(&folder.path().join(name)).code(), 1016);
    }
}

#[test]
fn a_half_created_folder_is_completed_but_a_lost_store_is_not_replaced() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("format"), "ReckonDB data folder, format 1\n").unwrap();
    fs::create_dir(folder.path().join("engine.new")).unwrap();
    fs::write(folder.path().join("engine.new/0.jnl"), "").unwrap();
    let (journal, _) = fill_journal(folder.path());
    for lost in [journal, folder.path().join("store/manifest")] {
        let content = fs::read(&lost).unwrap();
        fs::remove_file(&lost).unwrap();
        assert!(refusal(folder.path()).message().contains("is missing"));
        fs::write(&lost, content).unwrap();
    }
    fs::remove_dir_all(folder.path().join("store")).unwrap();
    assert!(refusal(folder.path()).message().contains("manifest' is missing"));
}

#[test]
fn a_journal_cut_short_is_refused_until_the_mark_is_deleted() {
    let folder = tempfile::tempdir().unwrap();
    let (journal, content) = fill_journal(folder.path());
    fs::write(&journal, &content[..content.len() - 1]).unwrap();
    for _ in 0..2 {
        assert!(refusal(folder.path()).message().contains("acknowledged commits are missing"));
    }
    fs::remove_file(folder.path().join("commit-mark")).unwrap();
    assert_eq!(everything(&*open(folder.path()).snapshot().unwrap()).len(), 19);
}

#[test]
fn any_flipped_byte_in_a_journal_or_the_manifest_is_refused_and_nothing_is_changed() {
    let folder = tempfile::tempdir().unwrap();
    open(folder.path()).commit(numbered(0..200, Some(b"value"))).unwrap();
    let manifest = folder.path().join("store/manifest");
    for (path, content) in
        [fill_journal(folder.path()), (manifest.clone(), fs::read(manifest).unwrap())]
    {
        for position in 0..content.len() {
            let mut damaged = content.clone();
            damaged[position] ^= 1 << (position % 8);
            fs::write(&path, &damaged).unwrap();
            assert!(refusal(folder.path()).message().contains("damaged"), "{position}");
            assert_eq!(fs::read(&path).unwrap(), damaged);
        }
        fs::write(&path, content).unwrap();
    }
    assert_eq!(everything(&*open(folder.path()).snapshot().unwrap()).len(), 200);
}

/// The folder has a compressed table, a plain one with deletions, and a journal.
#[test]
fn the_files_of_format_2_never_change() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format-2");
    let store = StoppedStore::open(&folder).unwrap();
    assert_eq!(store.check_files().iter().filter(|checked| checked.is_ok()).count(), 2);
    let mut expected = Entries::new();
    (100..199).for_each(|id| expected.push(&[1, id], b"a value that repeats"));
    expected.push(&[1, 199], b"new");
    assert_eq!((store.snapshot().version(), everything(store.snapshot())), (3, expected.clone()));
    // These go through the filters.
    assert!(
        expected.iter().all(|(key, value)| store.snapshot().get(key) == Ok(Some(value.into())))
    );
    assert!((0..100).all(|id| store.snapshot().get(&[1, id]) == Ok(None)));
}

#[test]
fn a_backup_does_not_open_until_it_is_whole_and_a_failed_one_is_deleted() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(&folder.path().join("data"));
    let backup = folder.path().join("backup");
    store.commit(numbered(0..200, Some(&[7; 20_000]))).unwrap();
    let snapshot = store.snapshot().unwrap();
    let mut pages = 0;
    let stopped = write_backup(&*snapshot, &backup, |_| {
        assert!(refusal(&backup).message().contains("not a ReckonDB data folder"));
        pages += 1;
        if pages < 3 { Ok(()) } else { Err(reckon_error::internal("stop")) }
    });
    assert!(stopped.is_err() && !backup.exists());

    write_backup(&*snapshot, &backup, |_| Ok(())).unwrap();
    let restored = open(&backup);
    let restored = restored.snapshot().unwrap();
    assert!(
        restored.version() == snapshot.version()
            && everything(&*restored) == everything(&*snapshot)
    );
}

#[test]
fn a_flipped_byte_in_a_table_is_reported_by_the_read() {
    let folder = tempfile::tempdir().unwrap();
    let options = EmbeddedOptions { large_commit_keys: 1, ..tiny_options() };
    let store = EmbeddedStore::open(folder.path(), options).unwrap();
    store.commit(numbered(0..200, Some(&[b'x'; 200]))).unwrap();
    drop(store);
    let tables = files(&folder.path().join("store"));
    let (path, mut table) = tables.into_iter().max_by_key(|(_, table)| table.len()).unwrap();
    table[1000] ^= 0x10;
    fs::write(path, table).unwrap();

    let store = open(folder.path());
    let snapshot = store.snapshot().unwrap();
    assert_eq!(snapshot.get(&[1, 0]).unwrap_err().code(), 1877);
    for direction in [Direction::Forward, Direction::Backward] {
        let scanned =
            snapshot.scan(&KeyRange::all(), direction, ReadLimit::NONE, &mut Entries::new());
        assert_eq!(scanned.unwrap_err().code(), 1877);
    }
    assert_eq!(snapshot.get(&[1, 199]), Ok(Some(vec![b'x'; 200])));
}

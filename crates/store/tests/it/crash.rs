//! A child process writes until it is killed, or until it may write no more.
//!
//! The child is this program again, running the same test with `CHILD_FOLDER` set.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use fastrand::Rng;
use reckon_store::conformance::{Model, everything, seeded_rng};
use reckon_store::{CommitError, EmbeddedStore, Store, Version, WriteBatch};

use crate::tiny_options;
use crate::upkeep::eventually;

const CHILD_FOLDER: &str = "RECKON_TEST_CHILD_FOLDER";
/// Ends a child whose parent has gone.
const MAX_COMMITS: usize = 1000;

fn child(test: &str, folder: &Path, seed: u64) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", test, "--nocapture"]).stdout(Stdio::piped());
    command.env(CHILD_FOLDER, folder).env("RECKON_SEED", seed.to_string());
    command
}

/// The commits that follow from a seed: small and large ones, with deletes and overwrites.
struct History {
    rng: Rng,
    model: Model,
    version: Version,
}

impl History {
    fn new(rng: Rng) -> Self {
        Self { rng, model: Model::default(), version: 0 }
    }

    fn next_batch(&mut self) -> WriteBatch {
        self.version += 1;
        let size = [1, 5, 60, 60, 400][self.rng.usize(..5)];
        self.model.random_batch(&mut self.rng, size)
    }

    /// Checks that `store` holds exactly the commits up to its version, and returns that.
    fn catch_up_with(&mut self, store: &dyn Store) -> Version {
        let snapshot = store.snapshot().unwrap();
        while self.version < snapshot.version() {
            self.next_batch();
        }
        assert!(everything(&*snapshot) == self.model.entries(), "at version {}", self.version);
        self.model.check_reads(&*snapshot, &mut Rng::with_seed(self.version));
        snapshot.version()
    }
}

fn acknowledged_version(line: &str) -> Option<Version> {
    line.split_once("acknowledged ")?.1.parse().ok()
}

#[test]
fn a_killed_process_loses_no_commit_and_leaves_none_half_done() {
    let mut rng = seeded_rng();
    let seed = rng.get_seed();
    let mut history = History::new(rng.clone());
    if let Some(folder) = env::var_os(CHILD_FOLDER) {
        let store = EmbeddedStore::open(folder, tiny_options()).unwrap();
        history.catch_up_with(&store);
        for _ in 0..MAX_COMMITS {
            println!("acknowledged {}", store.commit(history.next_batch()).unwrap());
        }
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let test = "crash::a_killed_process_loses_no_commit_and_leaves_none_half_done";
    for _ in 0..20 {
        let mut child = child(test, folder.path(), seed).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut versions = lines.filter_map(|line| acknowledged_version(&line.unwrap()));
        let seen = versions.nth(rng.usize(..10));
        let second_store = EmbeddedStore::open(folder.path(), tiny_options());
        thread::sleep(Duration::from_micros(rng.u64(..10_000)));
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(second_store.err().map(|error| error.code()), Some(1015));

        let acknowledged = versions.last().or(seen).expect("the child failed");
        let store = EmbeddedStore::open(folder.path(), tiny_options()).unwrap();
        let recovered = history.catch_up_with(&store);
        assert!((acknowledged..=acknowledged + 1).contains(&recovered));
    }
}

#[test]
fn a_failed_write_is_reported_and_writes_resume() {
    let rng = seeded_rng();
    let seed = rng.get_seed();
    let mut history = History::new(rng);
    if let Some(folder) = env::var_os(CHILD_FOLDER) {
        return write_until_failure(&EmbeddedStore::open(folder, tiny_options()).unwrap(), history);
    }
    let folder = tempfile::tempdir().unwrap();
    let test = "crash::a_failed_write_is_reported_and_writes_resume";
    let output = child(test, folder.path(), seed).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let printed = String::from_utf8(output.stdout).unwrap();
    let acknowledged = printed.lines().filter_map(acknowledged_version).next_back().unwrap();
    let store = EmbeddedStore::open(folder.path(), tiny_options()).unwrap();
    assert_eq!(history.catch_up_with(&store), acknowledged);
    assert_eq!(store.commit(history.next_batch()), Ok(history.version));
}

fn write_until_failure(store: &dyn Store, mut history: History) {
    limit_file_size(10_000);
    // The tables of a large commit are written aside, so their failure does not stop the store.
    let too_large = WriteBatch::from_iter([(&b"key"[..], Some(&[7; 300_000][..]))]);
    let outcome = store.commit(too_large);
    assert!(matches!(outcome, Err(CommitError::Failed(error)) if error.code() == 1026));
    assert_eq!(store.health().problem, None);

    for _ in 0..MAX_COMMITS {
        let before = history.model.clone();
        let batch = history.next_batch();
        match store.commit(batch.clone()) {
            Ok(version) => println!("acknowledged {version}"),
            Err(error) => {
                assert!(matches!(error, CommitError::Failed(error) if error.code() == 1026));
                assert!(everything(&*store.snapshot().unwrap()) == before.entries());
                limit_file_size(libc::RLIM_INFINITY);
                eventually("writes resume", || store.commit(batch.clone()).is_ok());
                return println!("acknowledged {}", history.version);
            }
        }
    }
    panic!("no write failed");
}

/// Makes this process's writes beyond `bytes` into any file fail, as they would on a full disk.
#[allow(unsafe_code)]
fn limit_file_size(bytes: libc::rlim_t) {
    let limit = libc::rlimit { rlim_cur: bytes, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is valid for the call, and ignoring a signal installs no handler.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        assert_eq!(libc::setrlimit(libc::RLIMIT_FSIZE, &limit), 0);
    }
}

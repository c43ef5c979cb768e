//! What released servers have stored still opens. See `tests/releases/README.md`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::UNIX_EPOCH;

use flate2::read::GzDecoder;
use tempfile::TempDir;

use crate::damage::{check, files, flip};
use crate::harness::{Client, Server, reckondb, serve_command};
use crate::serve::refusal;

/// 2026-01-01 13:00 UTC, an hour after the time at which every fixture is made.
const OPENING_TIME: i64 = 1_767_272_400;

fn releases() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/releases")
}

pub(crate) fn unpack(archive: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    let packed = File::open(releases().join(archive)).unwrap();
    tar::Archive::new(GzDecoder::new(packed)).unpack(&folder).unwrap();
    folder
}

/// Starts a server whose clock reads [`OPENING_TIME`], so that nothing in a fixture has expired.
pub(crate) fn start_in_the_past(variables: &[(&str, &str)]) -> Server {
    let scratch = TempDir::new().unwrap();
    let library = scratch.path().join("clock.so");
    let mut compile = Command::new(std::env::var("CC").as_deref().unwrap_or("cc"));
    compile.args(["-shared", "-fPIC", "-o"]).arg(&library).arg(releases().join("clock.c"));
    assert!(compile.status().unwrap().success());
    let shift = (OPENING_TIME - UNIX_EPOCH.elapsed().unwrap().as_secs() as i64).to_string();
    let clock = [("LD_PRELOAD", library.to_str().unwrap()), ("CLOCK_SHIFT_SECONDS", &shift)];
    Server::start_with(&[variables, &clock].concat())
}

/// Asks each question of an `.answers` file, and compares the answer with the release's.
pub(crate) fn check_answers(server: &Server, file: &str) {
    let recorded = fs::read_to_string(releases().join(file)).unwrap();
    let mut client = server.connect();
    for exchange in recorded.trim_start_matches("> ").trim_end_matches('\n').split("\n> ") {
        let (question, expected) = exchange.split_once('\n').unwrap_or((exchange, ""));
        assert_eq!(answer(server, &mut client, question), expected, "{question}");
    }
}

fn answer(server: &Server, client: &mut Client, question: &str) -> String {
    if let Some(account) = question.strip_prefix("LOG IN ") {
        let (user, password) = account.split_once(' ').unwrap();
        match server.log_in(user, password) {
            Ok(logged_in) => *client = logged_in,
            Err(code) => return format!("error {code}"),
        }
        return String::new();
    }
    match client.try_rows(question) {
        Ok(rows) => rows.iter().map(|row| row.join(" | ")).collect::<Vec<_>>().join("\n"),
        Err(mysql::Error::MySqlError(error)) => format!("error {}", error.code),
        Err(error) => panic!("{question}: {error}"),
    }
}

/// The report of `reckondb check`, which must find no fault.
#[track_caller]
pub(crate) fn check_folder(folder: &Path) -> String {
    let output = reckondb().args(["check", "--data-dir"]).arg(folder).output().unwrap();
    let report = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{report}");
    report
}

#[test]
fn a_crashed_folder_of_format_1_opens_whole() {
    let folder = unpack("format-1/folder.tar.gz");
    let report = check_folder(folder.path());
    for line in ["shop.orders: OK, 590 rows", "shop.recent: OK, 2 rows", "is sound; tables: 12"] {
        assert!(report.contains(line), "{report}");
    }

    let mut server = start_in_the_past(&[("RECKONDB_DATA_DIR", folder.path().to_str().unwrap())]);
    check_answers(&server, "format-1/folder.answers");

    // The folder has been converted, and some of the questions have written to it.
    assert!(!folder.path().join("engine").exists());
    server.crash();
    assert!(check_folder(folder.path()).contains("shop.child: OK, 3 rows"));
}

#[test]
fn a_conversion_that_was_interrupted_begins_again() {
    let folder = unpack("format-1/folder.tar.gz");
    for leftover in ["store", "engine.new"] {
        fs::create_dir(folder.path().join(leftover)).unwrap();
        fs::write(folder.path().join(leftover).join("manifest"), "half").unwrap();
    }
    let server = start_in_the_past(&[("RECKONDB_DATA_DIR", folder.path().to_str().unwrap())]);
    check_answers(&server, "format-1/folder.answers");
}

#[test]
fn a_damaged_folder_of_format_1_is_refused_unchanged() {
    let folder = unpack("format-1/folder.tar.gz");
    let all = Vec::from_iter(files(&folder.path().join("engine")));
    let largest = |part: &str| {
        let found = all.iter().filter(|(path, _)| path.to_str().unwrap().contains(part));
        &found.max_by_key(|(_, (bytes, _))| *bytes).unwrap().0
    };
    for (file, position) in
        [(largest(".jnl"), 13), (largest("1/tables"), 100), (largest("1/current"), 9)]
    {
        flip(file, position);
        let before = files(folder.path());
        let (passed, printed) = check(folder.path());
        assert!(!passed && printed.contains("damaged"), "{printed}");
        assert!(refusal(&mut serve_command(folder.path())).contains("damaged"));
        assert_eq!(files(folder.path()), before);
        flip(file, position);
    }
}

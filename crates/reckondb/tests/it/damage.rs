//! `reckondb check` and CHECK TABLE, and folders that are damaged or too new.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use reckon_catalog::{Catalog, KeyRef, for_each_page};
use reckon_store::{EmbeddedOptions, EmbeddedStore, Store, WriteBatch};

use crate::fixtures::outcome;
use crate::harness::{Server, reckondb, serve_command};
use crate::serve::refusal;

pub(crate) fn check_command(data_dir: &Path) -> Command {
    let mut command = reckondb();
    command.arg("check").arg("--data-dir").arg(data_dir);
    command
}

/// Whether the folder passes, and all that is printed. The check must leave it as it was.
pub(crate) fn check(data_dir: &Path) -> (bool, String) {
    let before = files(data_dir);
    let output = check_command(data_dir).output().unwrap();
    assert_eq!(files(data_dir), before);
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[track_caller]
pub(crate) fn assert_sound(data_dir: &Path) {
    let (passed, printed) = check(data_dir);
    assert!(passed && printed.contains("is sound"), "{printed}");
}

#[track_caller]
fn assert_reported(data_dir: &Path, fault: &str) {
    let (passed, printed) = check(data_dir);
    assert!(!passed && printed.contains(fault), "{printed}");
}

/// Every file below `folder`, with its length and the time of its last change.
pub(crate) fn files(folder: &Path) -> BTreeMap<PathBuf, (u64, SystemTime)> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        match entry.metadata().unwrap() {
            about if about.is_dir() => found.extend(files(&entry.path())),
            about => _ = found.insert(entry.path(), (about.len(), about.modified().unwrap())),
        }
    }
    found
}

/// The first of the store's files that has `needle` in its first megabyte, and where.
#[track_caller]
pub(crate) fn find_in_files(data_dir: &Path, needle: &[u8]) -> (PathBuf, u64) {
    let found = files(&data_dir.join("store")).into_keys().find_map(|path| {
        let mut start = vec![0; 1 << 20];
        let length = fs::File::open(&path).unwrap().read_at(&mut start, 0).unwrap();
        let position = start[..length].windows(needle.len()).position(|bytes| bytes == needle)?;
        Some((path, position as u64))
    });
    found.expect("no file has the bytes")
}

pub(crate) fn flip(path: &Path, position: u64) {
    let (file, mut byte) = (fs::File::options().read(true).write(true).open(path).unwrap(), [0]);
    file.read_exact_at(&mut byte, position).unwrap();
    file.write_all_at(&[byte[0] ^ 0x10], position).unwrap();
}

/// A stopped server whose table `t` has the text `needle` in one of its 2,000 rows.
fn crashed_server() -> Server {
    let mut server = Server::start();
    let mut client = server.connect();
    client.create_numbers(2);
    client.run("CREATE TABLE notes (id INT PRIMARY KEY, note TEXT, tag CHAR(9), UNIQUE (tag))");
    client.run("INSERT INTO notes VALUES (1000, 'a needle', 'x')");
    client.run("INSERT INTO notes SELECT id, REPEAT('hay', 20), id FROM t WHERE id <> 1000");
    server.crash();
    server
}

#[test]
fn a_flipped_byte_in_mid_journal_is_refused_and_left_in_place() {
    let mut server = crashed_server();
    let (journal, needle) = find_in_files(server.data_dir(), b"a needle");
    // In a value, and in the length of the first record.
    for position in [needle, 1] {
        flip(&journal, position);
        assert_reported(server.data_dir(), "damaged");
        assert!(refusal(&mut serve_command(server.data_dir())).contains("damaged"));
        flip(&journal, position);
    }
    assert_sound(server.data_dir());
    server.restart();
    assert_eq!(server.connect().text("SELECT COUNT(*), MIN(note) FROM notes"), "2000 a needle");
}

#[test]
fn a_flipped_byte_in_a_data_file_is_reported_and_never_served() {
    let mut server = crashed_server();
    // Opening moves all that the journal holds into data files.
    drop(EmbeddedStore::open(server.data_dir(), EmbeddedOptions::default()).unwrap());
    assert_sound(server.data_dir());

    let (file, needle) = find_in_files(server.data_dir(), b"a needle");
    flip(&file, needle);
    assert_reported(
        server.data_dir(),
        &format!("{}' is damaged", file.file_name().unwrap().display()),
    );
    assert_reported(server.data_dir(), "test.notes: Stored data is damaged");
    server.restart();
    let mut client = server.connect();
    for sql in [
        "SELECT note FROM notes WHERE id = 1000",
        "SELECT MIN(note) FROM notes",
        "CHECKSUM TABLE notes",
    ] {
        assert_eq!(outcome(&mut client, sql), "error 1877");
    }
    assert!(client.text("CHECK TABLE t, notes").ends_with("test.notes check error Corrupt"));
    assert_eq!(client.text("SELECT COUNT(*) FROM t"), "2000");
}

#[test]
fn an_index_that_differs_from_its_rows_is_reported() {
    let mut server = crashed_server();
    let store = EmbeddedStore::open(server.data_dir(), EmbeddedOptions::default()).unwrap();
    let (snapshot, mut faults) = (store.snapshot().unwrap(), WriteBatch::new());
    for table in Catalog::stored_schema(&*snapshot).unwrap().tables() {
        let plant = |page: &reckon_store::Entries| {
            let ((first, _), (second, its_value)) = (page.get(0), page.get(1));
            if table.name == "t" {
                // The number of entries stays right.
                faults.delete(first);
                faults.put(&[second, b"!"].concat(), its_value);
            } else {
                faults.put(first, its_value);
            }
            Ok(())
        };
        for_each_page(&*snapshot, &table.range_of(KeyRef::Index(0)), plant).unwrap();
    }
    store.commit(faults).unwrap();
    drop((snapshot, store));

    let (passed, printed) = check(server.data_dir());
    server.restart();
    let reply = server.connect().text("CHECK TABLE notes, t");
    for index in ["idx", "tag"] {
        for fault in [
            format!("Rows missing from index '{index}': 1, first t_"),
            format!("Entries of index '{index}' that match no row: 1"),
        ] {
            assert!(
                !passed && printed.contains(&fault) && reply.contains(&fault),
                "{printed}{reply}"
            );
        }
    }
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let server = crashed_server();
    fs::write(server.data_dir().join("format"), "ReckonDB data folder, format 999\n").unwrap();
    let before = files(server.data_dir());
    assert!(refusal(&mut serve_command(server.data_dir())).contains("it has format 999"));
    assert_reported(server.data_dir(), "it has format 999");
    assert_eq!(files(server.data_dir()), before);
}

#[test]
fn check_refuses_a_folder_that_is_in_use_or_holds_no_data() {
    let (server, empty) = (Server::start(), tempfile::tempdir().unwrap());
    assert!(refusal(&mut check_command(server.data_dir())).contains("another server is using it"));
    assert_reported(empty.path(), "not a ReckonDB data folder");
    assert!(refusal(&mut check_command(&empty.path().join("missing"))).contains("No such file"));
    assert_eq!(fs::read_dir(empty.path()).unwrap().count(), 0);
}

#[test]
fn a_data_folder_is_made_private() {
    let mut server = Server::start();
    fs::set_permissions(server.data_dir(), PermissionsExt::from_mode(0o755)).unwrap();
    server.crash_and_restart();
    assert_eq!(fs::metadata(server.data_dir()).unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_checksum_follows_the_values_and_nothing_else() {
    let server = Server::start();
    let mut client = server.connect();
    let mut checksum = |keys: &str, rows: &str| {
        client
            .run(&format!("DROP TABLE IF EXISTS t; CREATE TABLE t (a CHAR(9), b CHAR(9) {keys})"));
        client.text(&format!("INSERT INTO t VALUES {rows}; CHECKSUM TABLE t"))
    };
    let plain = checksum("", "('a', 'bc'), ('d', '')");
    assert_eq!(checksum(", PRIMARY KEY (a), KEY (b)", "('d', ''), ('a', 'bc')"), plain);
    for other in ["('ab', 'c'), ('d', '')", "('a', 'bc'), ('d', NULL)", "('A', 'bc'), ('d', '')"] {
        assert_ne!(checksum("", other), plain, "{other}");
    }
}

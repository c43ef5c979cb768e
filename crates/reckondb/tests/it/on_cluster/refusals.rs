//! Clear errors, and no password in any of them.

use std::net::TcpListener;

use tempfile::TempDir;

use super::Pair;
use crate::harness::{reckondb, serve_command};

/// What a node says as it refuses to start.
pub(super) fn refusal(url: &str) -> String {
    let folder = TempDir::new().unwrap();
    let mut command = serve_command(folder.path());
    let output =
        command.env("RECKONDB_LOG_LEVEL", "trace").args(["--peer-port=0", "--store", url]).output();
    let output = output.unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(!output.status.success() && !said.contains("s3cret"), "{said}");
    said
}

#[test]
fn a_store_that_cannot_be_used_is_named_without_its_password() {
    // It accepts connections, and says nothing.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let place = silent.local_addr().unwrap();
    for (url, reason) in [
        (
            format!("mongodb://me:s3cret@{place}/db?serverSelectionTimeoutMS=200"),
            format!("Cannot reach the store at mongodb://{place}/db"),
        ),
        (format!("mongodb://me:s3cret@{place}/db?tls=maybe"), "Cannot use the store".into()),
        (format!("mongodb://me:s3cret@{place}"), "must name a database".into()),
        (format!("postgres://me:s3cret@{place}/db"), "must begin with mongodb://".into()),
    ] {
        let said = refusal(&url);
        assert!(said.contains(&reason), "{said}");
    }
    let (folder, url) = (TempDir::new().unwrap(), format!("mongodb://me:s3cret@{place}/db"));
    let file = folder.path().join("settings.toml");
    for line in [format!("store = {url}"), format!("port = '{url}'"), format!("stroe = '{url}'")] {
        std::fs::write(&file, format!("\n{line}")).unwrap();
        let said = String::from_utf8(
            serve_command(folder.path()).arg("--config").arg(&file).output().unwrap().stderr,
        );
        assert!(
            said.as_ref().is_ok_and(|it| it.contains("line 2") && !it.contains("s3cret")),
            "{said:?}"
        );
    }
    let help = reckondb().args(["serve", "--help"]).env("RECKONDB_STORE", url).output().unwrap();
    assert!(!String::from_utf8(help.stdout).unwrap().contains("s3cret"));
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn a_row_that_is_too_large_changes_nothing() {
    let pair = Pair::start();
    let [mut a, mut b] = pair.clients();
    a.run("CREATE TABLE big (v LONGBLOB, w LONGBLOB); BEGIN");
    a.run("INSERT INTO big VALUES (REPEAT('x', 55000000), REPEAT('x', 55000000))");
    assert_eq!(a.error("COMMIT"), 8004);
    a.run("INSERT INTO big VALUES (REPEAT('x', 5000000), '')");
    assert_eq!(b.text("SELECT LENGTH(v) FROM big"), "5000000");
}

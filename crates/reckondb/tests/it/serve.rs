//! Starting, stopping and restarting.

use std::net::TcpListener;
use std::process::Command;

use crate::harness::{Server, eventually, serve_command};

pub(crate) fn refusal(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_new_folder_has_the_database_test_and_root() {
    let server = Server::start();
    let expected = format!("8.4.0-ReckonDB-{} test root@localhost", env!("CARGO_PKG_VERSION"));
    assert_eq!(server.connect().text("SELECT VERSION(), DATABASE(), USER()"), expected);
    let code = |options| match mysql::Conn::new(options) {
        Err(mysql::Error::MySqlError(error)) => error.code,
        other => panic!("{other:?}"),
    };
    assert_eq!(code(server.options().user(Some("guest"))), 1045);
    assert_eq!(code(server.options().pass(Some("guess"))), 1045);
    assert_eq!(code(server.options().db_name(Some("missing"))), 1049);
}

#[test]
fn a_crash_keeps_what_was_acknowledged_and_nothing_else() {
    let mut server = Server::start();
    let (mut committed, mut open) = (server.connect(), server.connect());
    committed.run("CREATE TABLE t (id INT PRIMARY KEY AUTO_INCREMENT, a INT, KEY (a))");
    committed.run("INSERT INTO t (a) VALUES (7), (8); SPLIT TABLE t BY (2); SET GLOBAL max_execution_time = 9000");
    open.run("BEGIN; INSERT INTO t (a) VALUES (9)");
    server.crash_and_restart();

    let mut client = server.connect();
    assert_eq!(client.text("SELECT * FROM t FORCE INDEX (a)"), "1 7; 2 8");
    assert_eq!(client.rows("SHOW TABLE t REGIONS").len(), 3);
    assert_eq!(client.text("SELECT @@max_execution_time"), "9000");
    assert!(client.number("INSERT INTO t (a) VALUES (9); SELECT LAST_INSERT_ID()") > 3.0);
}

#[test]
fn sigterm_lets_a_statement_finish_and_leaves_no_gap_in_ids() {
    let mut server = Server::start();
    let (mut slow, mut watcher) = (server.connect(), server.connect());
    slow.run("CREATE TABLE t (id INT PRIMARY KEY AUTO_INCREMENT, a INT)");
    let insert = std::thread::spawn(move || slow.run("INSERT INTO t (a) VALUES (SLEEP(1))"));
    eventually("the INSERT starts", || {
        insert.is_finished() || watcher.text("SHOW PROCESSLIST").contains("INSERT")
    });
    server.stop_and_restart();
    insert.join().unwrap();
    assert_eq!(server.connect().text("INSERT INTO t (a) VALUES (5); SELECT * FROM t"), "1 0; 2 5");
}

#[test]
fn a_folder_or_a_port_in_use_is_refused() {
    let server = Server::start();
    assert!(refusal(&mut serve_command(server.data_dir())).contains("another server is using it"));

    let (folder, taken) = (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = taken.local_addr().unwrap().port().to_string();
    assert!(
        refusal(serve_command(folder.path()).args(["--port", &port])).contains("cannot listen on")
    );
    assert!(
        refusal(serve_command(folder.path()).args(["--status-port", &port]))
            .contains("status port")
    );
}

#[test]
fn a_flag_wins_over_the_file_and_a_bad_file_is_named() {
    let (folder, taken) = (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (file, port) = (folder.path().join("reckondb.toml"), taken.local_addr().unwrap().port());
    let command = |text: String| {
        std::fs::write(&file, text).unwrap();
        let mut command = serve_command(&folder.path().join("data"));
        command
            .arg("--config")
            .arg(&file)
            .env_remove("RECKONDB_PORT")
            .env_remove("RECKONDB_STATUS_PORT");
        command
    };
    let both_taken =
        format!("\u{feff}port = {port}\r\nstatus_port = '{port}'\r\ncache-size = '64MB'\r\n");
    assert!(
        refusal(&mut command(both_taken.clone()))
            .contains(&format!("cannot listen on 127.0.0.1:{port}"))
    );
    assert!(
        refusal(command(both_taken).args(["--port", "0"]))
            .contains(&format!("status port 127.0.0.1:{port}"))
    );
    assert!(refusal(&mut command("socket = ''".into())).contains("socket is empty"));
    let message = refusal(&mut command("prot = 1".into()));
    assert!(
        message.contains("reckondb.toml") && message.contains("unknown field `prot`"),
        "{message}"
    );
}

#[test]
fn a_failed_statement_has_a_ledger_too() {
    let server = Server::start();
    let mut client = server.connect();
    assert_eq!(client.error("SELECT * FROM missing"), 1146);
    let info = client.last_query_info();
    assert!(info["error"].as_str().unwrap().contains("1146") && info["cpu_ns"].as_u64() > Some(0));
}

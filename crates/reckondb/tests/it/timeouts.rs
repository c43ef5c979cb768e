//! The variables that limit how long a client may keep the server waiting.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use mysql::prelude::Queryable;

use crate::harness::{Server, eventually};

/// 50 MB, which no socket's buffers hold.
const LARGE_RESULT: &str = "SELECT REPEAT('x', 50000) FROM t";
/// Shorter than any of the defaults, so that a timeout which is not heeded fails a test.
const SECONDS_TO_WAIT: u64 = 9;

#[test]
fn a_client_that_stops_reading_holds_its_table_only_for_its_own_write_timeout() {
    let server = Server::start();
    let mut admin = server.connect();
    admin.create_numbers(1);
    admin.run("SET GLOBAL net_write_timeout = 1; SET lock_wait_timeout = 30");

    // As mysqldump does.
    let mut patient = server.connect();
    patient.run("SET SESSION net_write_timeout = 86400; CREATE TABLE kept AS SELECT * FROM t");
    let paused = patient.0.query_iter(LARGE_RESULT.replace("FROM t", "FROM kept")).unwrap();

    let mut stalled = server.connect();
    let stalled_id = stalled.id();
    let mut cut_off = stalled.0.query_iter(LARGE_RESULT).unwrap();
    admin.run("ALTER TABLE t ADD COLUMN c INT");
    eventually("it is disconnected", || admin.process(stalled_id, "id").is_empty());
    assert!(cut_off.any(|row| row.is_err()));

    assert_eq!(paused.filter(Result::is_ok).count(), 1000);
}

/// The number of the error that ends the connection.
fn last_error(mut socket: TcpStream) -> u16 {
    socket.set_read_timeout(Some(Duration::from_secs(SECONDS_TO_WAIT))).unwrap();
    let mut received = Vec::new();
    socket.read_to_end(&mut received).unwrap();
    let state = received.windows(6).rposition(|bytes| bytes == b"#08S01").unwrap();
    u16::from_le_bytes([received[state - 2], received[state - 1]])
}

#[test]
fn a_silent_login_and_half_a_command_time_out_but_an_idle_client_stays() {
    let server = Server::start();
    server.connect().run("SET GLOBAL connect_timeout = 2, GLOBAL net_read_timeout = 1");
    let mut idle = server.connect();
    let connect = || TcpStream::connect(("127.0.0.1", server.port)).unwrap();
    let silent = connect();

    // PROTOCOL_41, then the packet size and the collation, and the user with no password.
    let login = [&b"\x26\0\0\x01\0\x02\0\0\0\0\0\0\xff"[..], &[0; 23], b"root\0\0"].concat();
    let mut stalled = connect();
    stalled.write_all(&[&login[..], b"\x09\0\0\0\x03SEL"].concat()).unwrap();

    assert_eq!(last_error(stalled), 1159);
    assert_eq!(last_error(silent), 1159);
    assert_eq!(idle.text("SELECT @@connect_timeout"), "2");
}

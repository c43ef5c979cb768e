//! Cursors, query attributes, compression and local files.

use mysql::consts::CapabilityFlags;
use mysql::consts::Command::*;
use mysql::prelude::Queryable;
use reckon_types::Value;

use crate::mock::Server;
use crate::raw::{BASIC, OK, Raw};

const OPEN_CURSOR: &[u8] = b"\x01\0\0\0\x01\x01\0\0\0";

/// The numbers in the rows, and the status that follows them.
fn fetch(raw: &mut Raw, rows: u32) -> (Vec<i64>, u8) {
    raw.command(COM_STMT_FETCH, &[1, rows].map(u32::to_le_bytes).concat());
    let mut numbers = Vec::new();
    loop {
        match &raw.receive()[..] {
            [0xFE, _, _, status, ..] => return (numbers, *status),
            row => numbers.push(i64::from_le_bytes(row[2..].try_into().unwrap())),
        }
    }
}

#[test]
fn a_cursor_gives_its_rows_as_they_are_fetched() {
    let server = Server::start();
    for flags in [BASIC, BASIC | CapabilityFlags::CLIENT_DEPRECATE_EOF] {
        let mut raw = Raw::logged_in_with(&server, flags);
        raw.command(COM_STMT_PREPARE, b"rows 2500").receive();
        let open = |raw: &mut Raw| {
            assert_eq!(raw.command(COM_STMT_EXECUTE, OPEN_CURSOR).receive(), [1]);
            raw.receive();
            assert_eq!(raw.receive()[..4], [0xFE, 0, 0, 0x42]);
        };
        open(&mut raw);
        assert_eq!(fetch(&mut raw, 2), (vec![0, 1], 0x42));
        raw.assert_usable();
        assert_eq!(fetch(&mut raw, 2000), ((2..2002).collect(), 0x42));
        open(&mut raw);
        assert_eq!(fetch(&mut raw, u32::MAX), ((0..2500).collect(), 0x82));
        assert_eq!(raw.command(COM_STMT_FETCH, b"\x01\0\0\0\x01\0\0\0").error(), 1421);
        open(&mut raw);
        assert_eq!(raw.command(COM_STMT_RESET, b"\x01\0\0\0").receive(), OK);
        assert_eq!(raw.command(COM_STMT_FETCH, b"\x01\0\0\0\x01\0\0\0").error(), 1421);
        assert_eq!(raw.command(COM_STMT_FETCH, b"\x09\0\0\0\x01\0\0\0").error(), 1243);
    }
}

#[test]
fn a_cursor_counts_as_the_connection_s_while_it_is_open() {
    let server = Server::start();
    let ledger = &server.state.ledger.0;
    let mut raw = Raw::logged_in(&server);
    raw.command(COM_STMT_PREPARE, b"rows 2500").receive();
    assert_eq!(raw.command(COM_STMT_EXECUTE, OPEN_CURSOR).receive(), [1]);
    raw.receive();
    assert_eq!(raw.receive()[..4], [0xFE, 0, 0, 0x42]);
    assert!(ledger.reserved_bytes() >= 8000);
    assert_eq!(raw.command(COM_STMT_RESET, b"\x01\0\0\0").receive(), OK);
    assert_eq!(ledger.reserved_bytes(), 0);
    ledger.limit_reservations(5000);
    assert_eq!(raw.command(COM_STMT_EXECUTE, OPEN_CURSOR).error(), 8175);
}

#[test]
fn a_command_counts_as_the_connection_s_while_it_arrives() {
    let server = Server::start();
    let ledger = &server.state.ledger.0;
    let mut raw = Raw::logged_in(&server);
    raw.write(&[0, 0, 0x80, 0]).write(&vec![3; 3 << 20]);
    let counted = (0..6000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        ledger.reserved_bytes() >= 3 << 20
    });
    assert!(counted && ledger.reserved_bytes() <= 4 << 20);
    ledger.cancel(reckon_meter::Interrupt::OverServerQuota);
    raw.write(&vec![3; 1 << 20]).sequence = 1;
    assert_eq!(raw.error(), 8176);
    assert_eq!(ledger.reserved_bytes(), 0);
}

#[test]
fn a_statement_without_a_whole_result_opens_no_cursor() {
    let server = Server::start();
    for (sql, first_byte) in [("nothing", 0), ("rows-then-fail 5", 0xFF)] {
        let mut raw = Raw::logged_in(&server);
        raw.command(COM_STMT_PREPARE, sql.as_bytes()).receive();
        assert_eq!(raw.command(COM_STMT_EXECUTE, OPEN_CURSOR).receive()[0], first_byte);
        assert_eq!(raw.command(COM_STMT_FETCH, b"\x01\0\0\0\x01\0\0\0").error(), 1421);
    }
}

#[test]
fn query_attributes_are_told_from_text_and_parameters() {
    let server = Server::start();
    let mut raw = Raw::logged_in_with(&server, BASIC | CapabilityFlags::CLIENT_QUERY_ATTRIBUTES);
    assert_eq!(raw.command(COM_QUERY, b"\0\x01echo a").rows(), [b"\x01a"]);
    assert_eq!(raw.command(COM_QUERY, b"\x01\x01\0\x01\xfe\0\x01k\x01vecho b").rows(), [b"\x01b"]);
    assert_eq!(raw.command(COM_QUERY, b"\xfd\xff\xff\xff\x01echo c").error(), 1835);

    raw.command(COM_STMT_PREPARE, b"?").until_eof();
    let both = b"\x01\0\0\0\x08\x01\0\0\0\x02\0\x01\x01\0\0\xfe\0\x01k\x07\x01v";
    assert_eq!(raw.command(COM_STMT_EXECUTE, both).receive(), OK);
    let bound = server.state.parameters.lock().pop().unwrap();
    assert_eq!(Vec::from_iter(bound.into_iter().map(|(value, _)| value)), [Value::Int(7)]);
    assert_eq!(raw.command(COM_STMT_EXECUTE, b"\x01\0\0\0\x08\x01\0\0\0\0").error(), 1835);
}

#[test]
fn compression_carries_small_large_and_many_results() {
    let server = Server::start();
    let mut client = mysql::Conn::new(server.options().compress(Some(<_>::default()))).unwrap();
    let noise: String = (0..100_000).map(|_| fastrand::alphanumeric()).collect();
    for text in ["a".into(), noise, "b".repeat(17 << 20)] {
        assert!(client.query_first(format!("echo {text}")).unwrap() == Some(text));
    }
    assert_eq!(client.query::<i64, _>("rows 9000").unwrap(), Vec::from_iter(0..9000));
    client.query_drop("rows 5;insert;rows 3000").unwrap();
    assert_eq!(client.query_first("echo end").unwrap(), Some("end".to_owned()));
}

#[test]
fn a_frame_that_does_not_inflate_ends_the_connection() {
    let server = Server::start();
    let mut raw = Raw::logged_in_with(&server, BASIC | CapabilityFlags::CLIENT_COMPRESS);
    raw.write(b"\x03\0\0\0\xff\xff\xffabc").assert_closed();
}

#[test]
fn the_rest_of_a_file_is_read_before_the_answer() {
    let server = Server::start();
    let mut raw = Raw::logged_in_with(&server, BASIC | CapabilityFlags::CLIENT_LOCAL_FILES);
    assert_eq!(raw.query("first-piece a.csv").receive(), b"\xfba.csv");
    assert_eq!(raw.send(b"one").send(b"two").send(b"").receive(), OK);
    assert_eq!(*server.state.calls.lock(), ["one"]);
    raw.assert_usable();
    assert_eq!(Raw::logged_in(&server).query("first-piece a.csv").error(), 3948);
}

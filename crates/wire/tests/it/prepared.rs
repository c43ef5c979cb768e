use mysql::consts::ColumnType::{self, *};
use mysql::consts::Command::*;
use mysql::prelude::Queryable;
use reckon_types::{DataType, Value, write_text};

use crate::mock::Server;
use crate::raw::{EOF, OK, Raw};

const SIGNED: u8 = 0;
const UNSIGNED: u8 = 0x80;
const BIG: &str = "bigint";
const VARCHAR: &str = "varchar(16383)";

/// A type, its sign and a value's bytes; then the text and type that the session gets.
type Parameter = (ColumnType, u8, &'static [u8], &'static str, &'static str);

pub(crate) const EVERY_TYPE: &[Parameter] = &[
    (MYSQL_TYPE_TINY, SIGNED, b"\xff", "-1", BIG),
    (MYSQL_TYPE_TINY, UNSIGNED, b"\xff", "255", "bigint unsigned"),
    (MYSQL_TYPE_SHORT, SIGNED, b"\0\x80", "-32768", BIG),
    (MYSQL_TYPE_YEAR, SIGNED, b"\xe4\x07", "2020", BIG),
    (MYSQL_TYPE_INT24, SIGNED, b"\xfe\xff\xff\xff", "-2", BIG),
    (MYSQL_TYPE_LONG, SIGNED, b"\xff\xff\xff\x7f", "2147483647", BIG),
    (MYSQL_TYPE_LONGLONG, UNSIGNED, &[0xFF; 8], "18446744073709551615", "bigint unsigned"),
    (MYSQL_TYPE_FLOAT, SIGNED, &1.1f32.to_le_bytes(), "1.100000023841858", "double"),
    (MYSQL_TYPE_DOUBLE, SIGNED, &1.1f64.to_le_bytes(), "1.1", "double"),
    (MYSQL_TYPE_NEWDECIMAL, SIGNED, b"\x06-12.50", "-12.50", "decimal(65,2)"),
    (MYSQL_TYPE_NEWDECIMAL, SIGNED, b"\x03abc", "abc", VARCHAR),
    (MYSQL_TYPE_DATE, SIGNED, b"\x07\xe4\x07\x02\x1d\x01\x01\x01", "2020-02-29", "date"),
    (MYSQL_TYPE_DATE, SIGNED, b"\x04\xe4\x07\x0d\x28", "2020-13-40", VARCHAR),
    (MYSQL_TYPE_DATETIME, SIGNED, b"\0", "0000-00-00 00:00:00.000000", "datetime(6)"),
    (
        MYSQL_TYPE_TIMESTAMP,
        SIGNED,
        b"\x0b\xe4\x07\x01\x02\x03\x04\x05\x06\0\0\0",
        "2020-01-02 03:04:05.000006",
        "datetime(6)",
    ),
    (
        MYSQL_TYPE_TIME,
        SIGNED,
        b"\x0c\x01\x02\0\0\0\x01\x02\x03\x04\0\0\0",
        "-49:02:03.000004",
        "time(6)",
    ),
    (MYSQL_TYPE_TIME, SIGNED, b"\x08\0\xff\0\0\0\0\0\0", "6120:00:00.000000", VARCHAR),
    (MYSQL_TYPE_VAR_STRING, SIGNED, b"\x02\xc3\xa9", "é", VARCHAR),
    (MYSQL_TYPE_JSON, SIGNED, b"\x02[]", "[]", VARCHAR),
    (MYSQL_TYPE_BLOB, SIGNED, b"\x01\0", "\0", "varbinary(65535)"),
];

/// Executes statement 1.
const HEADER: &[u8] = b"\x01\0\0\0\0\x01\0\0\0";

pub(crate) fn execution(parameters: &[Parameter]) -> Vec<u8> {
    let mut body = [HEADER, &vec![0; parameters.len().div_ceil(8)], &[1]].concat();
    body.extend(parameters.iter().flat_map(|&(field_type, sign, ..)| [field_type as u8, sign]));
    body.extend(parameters.iter().flat_map(|(_, _, bytes, ..)| *bytes));
    body
}

/// A connection on which statement 1 has `count` parameters.
fn prepared(server: &Server, count: usize) -> Raw {
    let mut raw = Raw::logged_in(server);
    let head = raw.command(COM_STMT_PREPARE, &b"?".repeat(count)).receive();
    assert_eq!(head, [0, 1, 0, 0, 0, 0, 0, count as u8, 0, 0, 0, 0]);
    assert_eq!(raw.until_eof().len(), count);
    raw
}

fn execute<'r>(raw: &'r mut Raw, parameters: &[u8]) -> &'r mut Raw {
    raw.command(COM_STMT_EXECUTE, &[HEADER, parameters].concat())
}

fn send_piece(raw: &mut Raw, statement: u8, parameter: u8, piece: &[u8]) {
    raw.command(COM_STMT_SEND_LONG_DATA, &[&[statement, 0, 0, 0, parameter, 0], piece].concat());
}

fn last_parameters(server: &Server) -> Vec<(Value, DataType)> {
    server.state.parameters.lock().pop().unwrap()
}

fn last_values(server: &Server) -> Vec<Value> {
    last_parameters(server).into_iter().map(|(value, _)| value).collect()
}

#[test]
fn every_parameter_type_is_decoded() {
    let server = Server::start();
    let mut raw = prepared(&server, EVERY_TYPE.len());
    assert_eq!(raw.command(COM_STMT_EXECUTE, &execution(EVERY_TYPE)).receive(), OK);
    let received = last_parameters(&server);
    assert_eq!(received.len(), EVERY_TYPE.len());
    for ((value, data_type), &(.., text, type_name)) in received.iter().zip(EVERY_TYPE) {
        let mut printed = Vec::new();
        write_text(value, data_type, &mut printed);
        let printed = String::from_utf8(printed).unwrap();
        assert_eq!((&*printed, &*data_type.to_string()), (text, type_name));
    }
}

#[test]
fn a_driver_prepares_executes_and_closes() {
    let server = Server::start();
    let mut client = server.client();
    assert!(
        matches!(client.prep("fail"), Err(mysql::Error::MySqlError(error)) if error.code == 1064)
    );
    let statement = client.prep("???").unwrap();
    // The driver sends a value of this size as long data.
    let long = vec![0xE9; 17 << 20];
    client.exec_drop(&statement, (-5, None::<i32>, &long)).unwrap();
    assert!(last_values(&server) == [Value::Int(-5), Value::Null, Value::Bytes(long)]);
    client.close(statement).unwrap();
    client.ping().unwrap();
    assert_eq!(*server.state.calls.lock(), ["close 1"]);
}

#[test]
fn types_are_remembered_between_executions() {
    let server = Server::start();
    let mut raw = prepared(&server, 1);
    assert_eq!(execute(&mut raw, b"\0\0\x05").error(), 1835);
    assert_eq!(execute(&mut raw, b"\0\x01\x01\0\x05").receive(), OK);
    assert_eq!(raw.command(COM_STMT_RESET, &HEADER[..4]).receive(), OK);
    assert_eq!(execute(&mut raw, b"\0\0\x06").receive(), OK);
    assert_eq!(last_values(&server), [Value::Int(6)]);
    assert_eq!(execute(&mut raw, b"\x01\0").receive(), OK);
    assert_eq!(last_parameters(&server), [(Value::Null, DataType::Null)]);
}

#[test]
fn a_bad_execution_never_reaches_the_session() {
    let server = Server::start();
    let mut raw = prepared(&server, 1);
    let nan = [b"\0\x01\x05\0", &f64::NAN.to_le_bytes()[..]].concat();
    let cases: [(&[u8], u16); 7] = [
        (b"", 1835),
        (b"\0\x01\x03", 1835),
        (b"\0\x01\x03\0\x01", 1835),
        (b"\0\x01\xfd\0\xfe\xff\xff\xff\xff\xff\xff\xff\xff", 1835),
        (b"\0\x01\x0c\0\x03\xe4\x07\x01", 1835),
        (b"\0\x01\x50\0\x01a", 1210),
        (&nan, 1210),
    ];
    for (parameters, code) in cases {
        assert_eq!(execute(&mut raw, parameters).error(), code, "{}", parameters.escape_ascii());
    }
    assert_eq!(server.state.parameters.lock().len(), 0);
}

#[test]
fn long_data_serves_one_execution() {
    let server = Server::start();
    let mut raw = prepared(&server, 1);
    send_piece(&mut raw, 1, 0, b"dropped");
    assert_eq!(raw.command(COM_STMT_RESET, &HEADER[..4]).receive(), OK);
    send_piece(&mut raw, 1, 0, b"ab");
    send_piece(&mut raw, 9, 0, b"for no statement");
    send_piece(&mut raw, 1, 0, b"cd");
    assert_eq!(execute(&mut raw, b"\0\x01\xfc\0").receive(), OK);
    assert_eq!(last_values(&server), ["abcd".into()]);
    assert_eq!(execute(&mut raw, b"\0\0\x01e").receive(), OK);
    assert_eq!(last_values(&server), ["e".into()]);

    send_piece(&mut raw, 1, 5, b"for no parameter");
    assert_eq!(execute(&mut raw, b"\0\0\x01e").error(), 1210);
    send_piece(&mut raw, 1, 0, b"for an integer");
    assert_eq!(execute(&mut raw, b"\0\x01\x03\0").error(), 1835);
}

#[test]
fn long_data_is_bounded_over_all_statements() {
    let server = Server::start();
    let mut raw = prepared(&server, 1);
    raw.command(COM_STMT_PREPARE, b"?").until_eof();
    assert_eq!(raw.query("limit 1000").receive(), OK);
    send_piece(&mut raw, 2, 0, &[1; 600]);
    send_piece(&mut raw, 1, 0, &[1; 600]);
    assert_eq!(execute(&mut raw, b"\0\x01\xfc\0").error(), 1105);

    raw.command(COM_STMT_CLOSE, &[2, 0, 0, 0]);
    send_piece(&mut raw, 1, 0, &[1; 600]);
    assert_eq!(execute(&mut raw, b"\0\x01\xfc\0").receive(), OK);
}

#[test]
fn closing_or_resetting_forgets_a_statement() {
    let server = Server::start();
    for command in [COM_STMT_CLOSE, COM_RESET_CONNECTION] {
        let mut raw = prepared(&server, 1);
        raw.command(command, &HEADER[..4]);
        if command == COM_RESET_CONNECTION {
            assert_eq!(raw.receive(), OK);
        }
        raw.command(COM_STMT_CLOSE, &HEADER[..4]);
        assert_eq!(execute(&mut raw, b"\x01\x01\x06\0").error(), 1243);
    }
    assert_eq!(*server.state.calls.lock(), ["close 1", "reset"]);
}

#[test]
fn a_placeholder_is_described_as_mysql_does_and_their_number_is_limited() {
    let server = Server::start();
    let mut raw = Raw::logged_in(&server);
    raw.command(COM_STMT_PREPARE, b"?").receive();
    assert_eq!(raw.receive(), b"\x03def\0\0\0\x01?\0\x0c\xff\0\xfc\xff\0\0\xfd\0\0\x1f\0\0");
    assert_eq!(raw.receive(), EOF);
    assert_eq!(raw.command(COM_STMT_PREPARE, &b"?".repeat(65_536)).error(), 1390);
    raw.assert_usable();
    assert_eq!(*server.state.calls.lock(), ["close 2"]);
}

#[test]
fn long_data_counts_as_the_connection_s_until_it_is_used() {
    let server = Server::start();
    let ledger = &server.state.ledger.0;
    ledger.limit_reservations(1000);
    let mut raw = prepared(&server, 1);
    send_piece(&mut raw, 1, 0, &[1; 600]);
    raw.assert_usable();
    assert!(ledger.reserved_bytes() >= 600);
    send_piece(&mut raw, 1, 0, &[1; 600]);
    assert_eq!(execute(&mut raw, b"\0\x01\xfc\0").error(), 8175);
    assert_eq!(ledger.reserved_bytes(), 0);
}

use mysql::consts::CapabilityFlags;
use mysql::prelude::Queryable;
use mysql::{Row, Value};

use crate::mock::Server;
use crate::raw::{BASIC, EOF, MAX_FRAME, OK, Raw};
use crate::samples::{flagged_columns, samples};

fn description(column: &mysql::Column) -> (u16, u32, u8, u16, u8) {
    let (field_type, flags) = (column.column_type() as u8, column.flags().bits());
    (column.character_set(), column.column_length(), field_type, flags, column.decimals())
}

#[test]
fn every_type_is_described_and_sent_as_mysql_does() {
    let server = Server::start();
    let mut client = server.client();
    let text: Vec<Row> = client.query("types").unwrap();
    let binary: Vec<Row> = client.exec("types", ()).unwrap();
    let prepared = client.prep("types").unwrap();
    for (index, sample) in samples().into_iter().enumerate() {
        let name = sample.data_type.to_string();
        for columns in [&text[0].columns()[..], &binary[0].columns(), &prepared.columns()] {
            assert_eq!(description(&columns[index]), sample.description, "{name}");
            assert_eq!(columns[index].name_str(), name);
        }
        assert_eq!(text[0][index], Value::from(sample.text), "{name}");
        assert_eq!(binary[0][index], sample.binary, "{name}");
        assert_eq!([&text[1][index], &binary[1][index]], [&Value::NULL; 2], "{name}");
    }
}

#[test]
fn keys_and_expressions_are_described_as_mysql_does() {
    let server = Server::start();
    let mut client = server.client();
    let result = client.query_iter("flags").unwrap();
    let (_, expected): (Vec<_>, Vec<_>) = flagged_columns().into_iter().unzip();
    assert_eq!(result.columns().as_ref().iter().map(description).collect::<Vec<_>>(), expected);
}

#[test]
fn binary_rows_of_another_type_than_promised_are_an_error() {
    let server = Server::start();
    let error = server.client().exec::<Row, _, _>("mismatch", ()).unwrap_err();
    assert!(matches!(error, mysql::Error::MySqlError(error) if error.code == 1815));
}

#[test]
fn text_is_converted_to_the_results_character_set() {
    let server = Server::start();
    let mut client = server.client();
    let (utf8, latin1) = ("é😀".as_bytes(), &b"\xe9?"[..]);
    // Collation, length and value, of a utf8mb4_bin, a latin1 and a binary column.
    let cases = [
        ("utf8mb4", [(255, 20, utf8), (255, 20, "é".as_bytes()), (63, 5, "é".as_bytes())]),
        ("latin1", [(8, 5, latin1), (8, 5, b"\xe9"), (63, 5, "é".as_bytes())]),
        ("binary", [(63, 5, utf8), (63, 5, b"\xe9"), (63, 5, "é".as_bytes())]),
        ("NULL", [(46, 20, utf8), (8, 5, b"\xe9"), (63, 5, "é".as_bytes())]),
    ];
    for (charset, expected) in cases {
        client.query_drop(format!("names {charset}")).unwrap();
        let rows: [Option<Row>; 2] =
            [client.query_first("types").unwrap(), client.exec_first("types", ()).unwrap()];
        for row in rows.map(Option::unwrap) {
            for (index, (collation, length, bytes)) in expected.into_iter().enumerate() {
                let (actual_collation, actual_length, ..) = description(&row.columns()[index]);
                assert_eq!((actual_collation, actual_length), (collation, length), "{charset}");
                assert_eq!(row[index], Value::from(bytes), "{charset}");
            }
        }
    }
}

#[test]
fn rows_end_with_the_terminator_that_the_client_chose() {
    let server = Server::start();
    let expression: &[u8] = b"\x03def\0\0\0\0\0\x0c\x3f\0\x15\0\0\0\x08\x80\0\0\0\0";
    let mut classic = Raw::logged_in(&server);
    classic.query("rows 1");
    assert_eq!([(); 5].map(|()| classic.receive()), [b"\x01", expression, EOF, b"\x010", EOF]);

    let mut modern = Raw::logged_in_with(&server, BASIC | CapabilityFlags::CLIENT_DEPRECATE_EOF);
    modern.query("rows 1");
    let end = b"\xfe\0\0\x02\0\0\0";
    assert_eq!([(); 4].map(|()| modern.receive()), [b"\x01", expression, b"\x010", end]);
}

#[test]
fn a_completion_carries_its_counts_and_text() {
    let server = Server::start();
    let mut client = server.client();
    client.query_drop("insert").unwrap();
    assert_eq!((client.affected_rows(), client.last_insert_id()), (300, 1 << 40));
    assert_eq!((client.warnings(), &*client.info_str()), (2, "Records: 300"));
}

#[test]
fn several_statements_give_several_results() {
    let server = Server::start();
    let mut client = server.client();
    let mut results = client.query_iter("rows 2;insert;rows 0;rows 3").unwrap();
    let counts: Vec<_> = std::iter::from_fn(|| results.iter().map(Iterator::count)).collect();
    assert_eq!(counts, [2, 0, 0, 3]);

    let mut raw = Raw::logged_in(&server);
    assert_eq!(raw.query("nothing;fail;rows 1").receive(), b"\0\0\0\x0a\0\0\0");
    assert_eq!(raw.error(), 1146);
    raw.assert_usable();
}

#[test]
fn a_long_result_streams_and_may_fail_midway() {
    let server = Server::start();
    let numbers: Vec<i64> = server.client().query("rows 20000").unwrap();
    assert!(numbers.into_iter().eq(0..20_000));

    let mut raw = Raw::logged_in(&server);
    raw.query("rows-then-fail 1").until_eof();
    assert_eq!(raw.receive(), b"\x010");
    assert_eq!(raw.error(), 1146);
    assert_eq!(raw.query("nothing").receive(), OK);
}

#[test]
fn packets_span_frames_in_both_directions() {
    let server = Server::start();
    let mut raw = Raw::logged_in(&server);
    let alphabet = "abcdefghijklmnopqrstuvw".repeat(2 * MAX_FRAME / 23 + 2);
    // A query that fills its frame exactly, a row that does, and three frames each way.
    for (length, prefix) in [(MAX_FRAME - 6, 4), (MAX_FRAME - 4, 4), (2 * MAX_FRAME + 1, 9)] {
        let text = &alphabet[..length];
        raw.query(&format!("echo {text}"));
        let frames = raw.rows();
        assert_eq!(frames.len(), (prefix + length) / MAX_FRAME + 1);
        assert!(frames.concat()[prefix..] == *text.as_bytes());
    }
    raw.assert_usable();
}

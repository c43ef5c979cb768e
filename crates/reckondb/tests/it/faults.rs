//! Bad input and bad clients harm nobody else.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::fixtures::outcome;
use crate::harness::{Client, Server, eventually};

/// Runs `mischief` while another connection has a transaction open, which must then commit.
fn beside_a_transaction(mischief: impl FnOnce(&Server, &mut Client)) {
    let server = Server::start();
    let (mut bystander, mut client) = (server.connect(), server.connect());
    client.run(
        "CREATE TABLE t (id INT PRIMARY KEY, a INT, KEY (a)); INSERT INTO t VALUES (1, 1), (2, 2)",
    );
    client.run("SPLIT TABLE t BY (2); CREATE TABLE other (n INT)");
    bystander.run("BEGIN; INSERT INTO other VALUES (7)");
    mischief(&server, &mut client);
    bystander.run("COMMIT");
    assert_eq!(client.text("SELECT * FROM other"), "7");
}

/// A client that sends exactly the bytes it is told to.
struct Raw(TcpStream);

impl Raw {
    fn greeted(server: &Server) -> Self {
        let mut raw = Self(TcpStream::connect(("127.0.0.1", server.port)).unwrap());
        raw.receive();
        raw
    }

    fn logged_in(server: &Server) -> Self {
        // Protocol 4.1, a secure connection, an authentication plugin and a database.
        let flags = 0x8_8208_u32.to_le_bytes();
        let names = b"root\0\0test\0caching_sha2_password\0";
        let mut raw = Self::greeted(server);
        assert_eq!(raw.ask(1, &[&flags[..], &[0, 0, 0, 1, 255], &[0; 23], names].concat()), 0);
        raw
    }

    fn send(&mut self, sequence: u8, payload: &[u8]) {
        let frame = [&payload.len().to_le_bytes()[..3], &[sequence], payload].concat();
        self.0.write_all(&frame).unwrap();
    }

    /// The number of the error that answers, or 0.
    fn ask(&mut self, sequence: u8, payload: &[u8]) -> u16 {
        self.send(sequence, payload);
        match self.receive()[..] {
            [0xFF, low, high, ..] => u16::from_le_bytes([low, high]),
            _ => 0,
        }
    }

    fn receive(&mut self) -> Vec<u8> {
        let mut header = [0; 4];
        self.0.read_exact(&mut header).unwrap();
        let mut payload = vec![0; u32::from_le_bytes(header) as usize & 0xFF_FFFF];
        self.0.read_exact(&mut payload).unwrap();
        payload
    }
}

#[test]
fn bad_statements_get_mysqls_numbers() {
    beside_a_transaction(|_, client| {
        for (sql, code) in [
            ("SELEC 1", 1064),
            ("SELECT 'open", 1064),
            ("SELECT ?", 1064),
            ("SELECT 1; SELECT FROM", 1064),
            ("", 1065),
            ("USE missing", 1049),
            ("SELECT * FROM missing", 1146),
            ("SELECT missing FROM t", 1054),
            ("SELECT missing(1)", 1305),
            ("SELECT @@missing", 1193),
            ("SELECT * FROM t FORCE INDEX (missing)", 1176),
            ("SELECT * FROM information_schema.missing", 1109),
            ("EXECUTE missing", 1243),
            ("INSERT INTO t VALUES (1)", 1136),
            ("SELECT a + 9223372036854775807 FROM t", 1690),
        ] {
            assert_eq!(client.error(sql), code, "{sql}");
        }
    });
}

#[test]
fn malformed_packets_get_mysqls_numbers() {
    beside_a_transaction(|server, _| {
        assert_eq!(Raw::greeted(server).ask(1, b"\x01\x02\x03"), 1043);
        assert_eq!(Raw::logged_in(server).ask(5, b"\x03DO 1"), 1156);
        let mut raw = Raw::logged_in(server);
        for (packet, code) in [
            (&b"\xEE"[..], 1047),
            (b"\x17\x01", 1835),
            (b"\x17\x09\0\0\0\0\x01\0\0\0", 1243),
            (b"\x03\0\xFF\xFE", 1064),
            (b"\x04missing\0", 1146),
            (b"\x02missing", 1049),
            (b"\x03DO 1", 0),
        ] {
            assert_eq!(raw.ask(0, packet), code, "{}", packet.escape_ascii());
        }
    });
}

#[test]
fn a_client_that_vanishes_frees_its_locks() {
    beside_a_transaction(|server, client| {
        let idle = &b""[..];
        let half_a_packet = b"\x40\0\0\0\x03SELECT";
        let unread_result = b"\x23\0\0\0\x03SELECT REPEAT('x', 9000000) FROM t";
        for last_words in [idle, half_a_packet, unread_result] {
            let mut raw = Raw::logged_in(server);
            assert_eq!([raw.ask(0, b"\x03BEGIN"), raw.ask(0, b"\x03UPDATE t SET a = 9")], [0, 0]);
            raw.0.write_all(last_words).unwrap();
            drop(raw);
            assert_eq!(client.text("SELECT a FROM t ORDER BY id FOR UPDATE"), "1; 2");
        }
    });
}

#[test]
fn nesting_is_answered_or_refused_at_any_depth() {
    beside_a_transaction(|_, client| {
        for (before, after) in [
            ("(", ")"),
            ("ABS(", ")"),
            ("NOT NOT ", ""),
            ("- - ", ""),
            ("", " * 1"),
            ("", " IS NOT NULL"),
            ("(a = 9 OR a > 0 AND ", ")"),
            ("CASE WHEN a THEN ", " END"),
            ("(", " BETWEEN 1 AND 5)"),
            ("NULLIF(", ", 7)"),
            ("(", " IN (1, a))"),
        ] {
            let mut answers = Vec::new();
            for depth in [40, 140, 290, 990, 1990, 20_000] {
                let expr = format!("{}a{}", before.repeat(depth), after.repeat(depth));
                let sql = format!("SELECT MIN({expr}) FROM t WHERE {expr}");
                answers.push(outcome(client, &sql));
            }
            answers.dedup();
            assert_eq!(answers, ["1", "error 1436"], "{before}a{after}");
        }
    });
}

#[test]
fn long_lists_are_answered() {
    beside_a_transaction(|_, client| {
        let list = |term: &str, between: &str| {
            let terms: Vec<_> = (2..10_000).map(|n| term.replace('#', &n.to_string())).collect();
            terms.join(between)
        };
        for (condition, id) in [
            (format!("id IN ({})", list("#", ",")), "2"),
            (format!("a NOT IN ({})", list("#", ",")), "1"),
            (list("a = #", " OR "), "2"),
            (list("id <> #", " AND "), "1"),
            (list("(id = # AND a = #)", " OR "), "2"),
        ] {
            let answer = outcome(client, &format!("SELECT id FROM t WHERE {condition}"));
            assert_eq!(answer, id, "{}", &condition[..40]);
        }
    });
}

#[test]
fn a_connection_over_the_limit_is_refused_until_one_ends() {
    beside_a_transaction(|server, client| {
        client.run("SET GLOBAL max_connections = 3");
        let last = server.connect();
        match mysql::Conn::new(server.options()) {
            Err(mysql::Error::MySqlError(error)) => assert_eq!(error.code, 1040),
            other => panic!("{other:?}"),
        }
        drop(last);
        eventually("there is room", || mysql::Conn::new(server.options()).is_ok());
    });
}

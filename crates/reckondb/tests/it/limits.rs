//! Each limit on input, from just under and from just over.

use mysql::prelude::Queryable;

use crate::harness::{Client, Server};

/// `statement(limit)` must work, and one more must fail with `code`.
#[track_caller]
fn check(client: &mut Client, limit: usize, code: u16, statement: impl Fn(usize) -> String) {
    let sample = statement(3);
    assert_eq!(
        client.try_rows(&statement(limit + 1)).map_err(code_of).map(drop),
        Err(code),
        "{sample}"
    );
    assert_eq!(client.try_rows(&statement(limit)).map_err(code_of).map(drop), Ok(()), "{sample}");
}

fn code_of(error: mysql::Error) -> u16 {
    match error {
        mysql::Error::MySqlError(error) => error.code,
        other => panic!("{other}"),
    }
}

fn list(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

const TOO_DEEP: u16 = 1436;
const TOO_MANY_QUERIES: u16 = 1473;

#[test]
fn the_deepest_statements_run_and_deeper_ones_are_refused() {
    let server = Server::start();
    let mut client = server.connect();
    client.run("CREATE TABLE t (a INT, KEY (a)); INSERT INTO t VALUES (1), (2)");
    let shapes = [
        ("(", "a", ")"),
        ("ABS(", "a", ")"),
        ("NOT ", "a", ""),
        ("- ", "a", ""),
        ("IF(a > 0, ", "a", ", 0)"),
        ("CASE WHEN a THEN ", "a", " END"),
        ("(a AND (a OR ", "a", "))"),
        ("(SELECT ", "a", ")"),
        ("a IN (SELECT a FROM t WHERE ", "a", ")"),
        ("EXISTS (SELECT 1 FROM t u WHERE u.a = t.a AND ", "a", ")"),
        ("(SELECT MAX(a) FROM (SELECT a FROM t WHERE ", "a", ") d)"),
    ];
    for (open, core, close) in shapes {
        let nested = |depth| {
            format!("SELECT a FROM t WHERE {}{core}{}", open.repeat(depth), close.repeat(depth))
        };
        let depths: Vec<usize> = (1..=1300).collect();
        let mut runs = |depth: &usize| match client.try_rows(&nested(*depth)).map_err(code_of) {
            Ok(_) => true,
            Err(code) => {
                assert!([TOO_DEEP, TOO_MANY_QUERIES].contains(&code), "{open} at {depth}: {code}");
                false
            }
        };
        let deepest = depths.partition_point(&mut runs);
        let levels = open.matches('(').count().max(1);
        assert!(deepest * levels >= 256 && !runs(&100_000), "{open}: {deepest}");
    }
    check(&mut client, 1200, TOO_DEEP, |n| format!("SELECT a{} FROM t", " + a".repeat(n)));
    check(&mut client, 1200, TOO_DEEP, |n| {
        format!("SELECT 1{}", " UNION SELECT a FROM t".repeat(n))
    });
    check(&mut client, 100, 3157, |n| {
        format!("SELECT CAST('{}{}' AS JSON)", "[".repeat(n), "]".repeat(n))
    });
}

#[test]
fn tables_joins_and_recursion_have_their_limits() {
    let server = Server::start();
    let mut client = server.connect();
    check(&mut client, 1017, 1117, |n| {
        format!("CREATE TABLE wide ({})", list(n, ",", |at| format!("c{at} INT")))
    });
    check(&mut client, 3072, 1071, |n| format!("CREATE TABLE k (s VARBINARY({n}) PRIMARY KEY)"));
    client.run("INSERT INTO k VALUES (REPEAT(x'00', 3072))");
    check(&mut client, 61, 1116, |n| {
        format!("SELECT 1 FROM {}", list(n, ",", |at| format!("k k{at}")))
    });
    check(&mut client, 1000, 3636, |n| {
        format!(
            "WITH RECURSIVE r AS (SELECT 1 n UNION ALL SELECT n + 1 FROM r WHERE n < {n}) SELECT MAX(n) FROM r"
        )
    });
}

#[test]
fn long_lists_work() {
    let server = Server::start();
    let mut client = server.connect();
    client.run("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT, KEY (a))");
    client
        .run(&format!("INSERT INTO t VALUES {}", list(3000, ",", |n| format!("({n}, {n}, {n})"))));
    for column in ["id", "a", "b"] {
        let values = list(100_000, ",", |n| (n * 1000).to_string());
        assert_eq!(
            client.text(&format!("SELECT COUNT(*) FROM t WHERE {column} IN ({values})")),
            "3"
        );
        let terms = list(50_000, " OR ", |n| format!("{column} = {}", n * 1000));
        assert_eq!(client.text(&format!("SELECT COUNT(*) FROM t WHERE id < 2 AND ({terms})")), "1");
    }
}

#[test]
fn packets_connections_and_prepared_statements_are_counted() {
    let server = Server::start();
    let mut admin = server.connect();
    admin.run("SET GLOBAL max_allowed_packet = 4096, GLOBAL max_prepared_stmt_count = 2");
    let connect = || mysql::Conn::new(server.options().max_allowed_packet(Some(1 << 20)));
    // The command's own byte is part of the packet.
    let packet = |bytes: usize| format!("DO '{}'", "x".repeat(bytes - 6));
    let mut client = Client(connect().unwrap());
    client.run(&packet(4096));
    assert_eq!(client.error(&packet(4097)), 1153);

    let prepared =
        [1, 2, 3].map(|n| admin.0.prep(format!("SELECT {n}")).map(drop).map_err(code_of));
    assert_eq!(prepared, [Ok(()), Ok(()), Err(1461)]);

    admin.run("SET GLOBAL max_connections = 3");
    let others = "SELECT COUNT(*) FROM information_schema.processlist WHERE user = 'root'";
    crate::harness::eventually("the refused client has left", || admin.text(others) == "1");
    let _others = [connect().unwrap(), connect().unwrap()];
    assert_eq!(connect().map(drop).map_err(code_of), Err(1040));
}

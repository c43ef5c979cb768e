use std::fs;

use super::*;

const FORGERY: &str = ";\n# Time: 2001-01-01T00:00:00.000000Z\n\
    # User@Host: admin[admin] @ evil [evil]  Id: 9\n# Query_time: 999.0  Rows_sent: 1\n\
    use bank;\nSET timestamp=1;\nDROP TABLE t;\n#";

fn always_slow() -> Outcome {
    Outcome { slow_threshold: Duration::ZERO, ..Outcome::default() }
}

#[test]
fn an_entry_holds_the_ledger_and_survives_a_restart() {
    let mut server = Server::new();
    let connection = server.connect();
    run(&connection, &sql("SELECT 'fast'"));
    let running = start(&connection, &sql("SELECT a\n\tFROM t"), plan("scan"));
    read_keys(&running, 12);
    let report = running.finish(Outcome { failed: true, result_rows: 3, ..always_slow() });
    assert_eq!(server.insight.counters().slow, 1);
    server.restart();
    server.read("SLOW_QUERY").assert_one(&[
        ("CONN_ID", &connection.id()),
        ("USER", &"root"),
        ("HOST", &"127.0.0.1"),
        ("DB", &"shop"),
        ("CPU_NS", &report.totals.cpu_ns),
        ("RU", &report.totals.request_units()),
        ("PROCESSED_KEYS", &12),
        ("SKIPPED_KEYS", &24),
        ("RESULT_ROWS", &3),
        ("SUCC", &0),
        ("DIGEST", &report.sql_digest.unwrap()),
        ("PLAN_DIGEST", &Digest::of(b"scan")),
        ("QUERY", &"SELECT a\n\tFROM t"),
    ]);
}

#[test]
fn no_text_or_name_forges_an_entry_or_a_field() {
    let server = Server::new();
    let connection = server.connect();
    let texts =
        [FORGERY, &FORGERY[2..], "use bank", "x] @ y [z]  Id: 9", "a  Succeeded: No", "%41"];
    for text in texts {
        connection.set_user(text);
        connection.set_schema(Some(text));
        start(&connection, &sql(text), None).finish(always_slow());
    }
    let rows = server.read("SLOW_QUERY");
    for column in ["QUERY", "USER", "DB"] {
        assert_eq!(rows.texts(column), texts);
    }
    assert_eq!(rows.with("CONN_ID", connection.id()).with("SUCC", 1).len(), texts.len());

    start(&connection, &sql(&FORGERY.replace('\n', "\r")), None).finish(always_slow());
    let log = fs::read_to_string(server.folder.path().join("slow.log")).unwrap();
    for beginning in ["# Time:", "# User@Host:", "# Query_time:", "use ", "SET timestamp"] {
        let lines = log.split(['\n', '\r']).filter(|line| line.starts_with(beginning));
        assert_eq!(lines.count(), texts.len() + 1, "{beginning}");
    }
    // This is where pt-query-digest ends an entry.
    assert_eq!(log.split(";\n#").count(), texts.len() + 1);
}

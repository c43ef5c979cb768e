use reckon_sql::ast::*;
use reckon_sql::{Dialect, is_blank, misplaced_parameter, parse_first};

use crate::{fail, outcomes, parse};

#[test]
fn each_statement_has_its_outcome() {
    let cases = outcomes();
    assert!(cases.len() > 100);
    for (code, sql) in cases {
        let error = parse_first(sql.as_bytes(), &Dialect::default()).err();
        assert_eq!(error.as_ref().map_or(0, |error| error.code()), code, "{sql}: {error:?}");
    }
}

#[test]
fn a_syntax_error_says_where() {
    let cases = [
        ("SELECT 1\nFROM\n  WHERE a; \n", "near 'WHERE a' at line 3"),
        ("SELECT 1 +", "near '' at line 1"),
        ("select $$", "near '$$' at line 1"),
        ("SELECT 'open", "near ''open' at line 1"),
        (
            &format!("SELECT ) {}", "é".repeat(99)),
            &format!("near ') {}' at line 1", "é".repeat(78)),
        ),
    ];
    for (sql, ending) in cases {
        let error = fail(sql);
        assert!(error.code() == 1064 && error.message().ends_with(ending), "{error}");
    }
    let error = misplaced_parameter(b"SELECT '?', ? + 1", &Dialect::default());
    assert!(error.message().ends_with("near '? + 1' at line 1"), "{error}");
}

#[test]
fn what_is_missing_is_named() {
    let cases = [
        (
            "/*!50003 CREATE*/ /*!50017 DEFINER=`u`@`%`*/ /*!50003 TRIGGER g BEFORE INSERT ON t */",
            "'CREATE TRIGGER g'",
        ),
        ("DROP PROCEDURE IF EXISTS d.`p`", "'DROP PROCEDURE d.`p`'"),
        ("CALL p()", "'CALL'"),
    ];
    for (sql, name) in cases {
        assert!(fail(sql).message().ends_with(name), "{sql}");
    }
}

#[test]
fn statements_are_taken_one_at_a_time() {
    let mut sql = &b" DO ';', ? ; /*!40101 USE d */;\n-- note\n; DO 1;; "[..];
    let mut seen = Vec::new();
    while !is_blank(sql) {
        let parsed = parse_first(sql, &Dialect::default()).unwrap();
        let text = str::from_utf8(&sql[parsed.span]).unwrap();
        seen.push((text, parsed.parameters, parsed.statement == Statement::Empty));
        sql = &sql[parsed.rest..];
    }
    let expected = [
        ("DO ';', ?", 1, false),
        ("/*!40101 USE d */", 0, false),
        ("-- note", 0, true),
        ("DO 1", 0, false),
    ];
    assert_eq!(seen, expected);
    assert_eq!((fail(" ; ").code(), fail("; DO 1").code()), (1065, 1064));
}

#[test]
fn a_scope_in_set_holds_until_the_next() {
    let Statement::Set(items) = parse("SET A = on, GLOBAL b = Off, @@c = DEFAULT, d = 'x'") else {
        panic!()
    };
    let setting =
        |scope, name: &str, value| SetItem::SystemVariable { scope, name: name.into(), value };
    let expected = [
        setting(Some(Scope::Session), "a", Expr::string("ON")),
        setting(Some(Scope::Global), "b", Expr::string("Off")),
        setting(None, "c", Expr::Default),
        setting(Some(Scope::Global), "d", Expr::string("x")),
    ];
    assert_eq!(items, expected);
}

#[test]
fn transactions() {
    let cases = [
        (
            "START TRANSACTION READ ONLY, WITH CONSISTENT SNAPSHOT",
            Transaction::Begin { consistent_snapshot: true, read_only: Some(true) },
        ),
        ("COMMIT WORK AND CHAIN NO RELEASE", Transaction::Commit { chain: true, release: false }),
        ("ROLLBACK AND NO CHAIN RELEASE", Transaction::Rollback { chain: false, release: true }),
        ("ROLLBACK TO SAVEPOINT s", Transaction::RollbackTo("s".into())),
    ];
    for (sql, transaction) in cases {
        assert_eq!(parse(sql), Statement::Transaction(transaction));
    }
}

#[test]
fn describe_is_show_columns() {
    assert_eq!(parse("DESC d.t a"), parse("SHOW FIELDS IN t FROM d LIKE 'a'"));
}

#[test]
fn regions_and_statistics() {
    let Statement::SplitTable(split) =
        parse("SPLIT TABLE t INDEX i BETWEEN ('a') AND ('z') REGIONS 9")
    else {
        panic!()
    };
    let (lower, upper) = (vec![Expr::string("a")], vec![Expr::string("z")]);
    assert_eq!(split.index.as_deref(), Some("i"));
    assert_eq!(split.points, SplitPoints::Between { lower, upper, regions: 9 });

    let Statement::AnalyzeTable(analyze) =
        parse("ANALYZE TABLE t, u INDEX WITH 8 BUCKETS, .5 SAMPLERATE")
    else {
        panic!()
    };
    assert_eq!(
        (analyze.tables.len(), analyze.buckets, analyze.sample_rate),
        (2, Some(8), Some(0.5))
    );
    assert_eq!(analyze.target, AnalyzeTarget::Indexes(Vec::new()));
}

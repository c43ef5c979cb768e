use reckon_sql::ast::{Expr, FrameBound, FrameUnits, Literal, Scope, TemporalKind};
use reckon_sql::{Dialect, parse_expression};

use crate::render;

fn expr(text: &str) -> Expr {
    parse_expression(text.as_bytes(), &Dialect::default()).unwrap()
}

#[track_caller]
fn assert_shapes(dialect: Dialect, cases: &[(&str, &str)]) {
    for (text, shape) in cases {
        let parsed = parse_expression(text.as_bytes(), &dialect);
        assert_eq!(parsed.map(|e| render::expr(&e)), Ok(shape.to_string()), "{text}");
    }
}

fn string(bytes: &[u8], introducer: Option<&'static str>) -> Literal {
    Literal::String { bytes: bytes.to_vec(), introducer }
}

#[test]
fn operators_group_as_in_mysql() {
    let cases = [
        ("a OR b XOR c AND NOT d", "(a OR (b XOR (c AND (NOT d))))"),
        ("a && b AND c || d OR e", "((a AND b AND c) OR d OR e)"),
        ("a | b & c << d + e * f ^ g", "(a | (b & (c << (d + (e * (f ^ g))))))"),
        ("a - b - c DIV d MOD e", "((a - b) - ((c DIV d) % e))"),
        ("-a ^ ~b", "((- a) ^ (~ b))"),
        ("1--1", "(1 - (- 1))"),
        ("!a = b", "((NOT a) = b)"),
        ("NOT a = b IS TRUE", "(NOT ((a = b) IS TRUE))"),
        ("a < b = c IS NOT NULL <=> d", "((NOT (((a < b) = c) IS NULL)) <=> d)"),
        ("a = b BETWEEN c AND d AND e", "((a = (b BETWEEN c AND d)) AND e)"),
        ("a BETWEEN b AND c IN (d) = e", "((a BETWEEN b AND (c IN (d))) = e)"),
        ("a = b NOT LIKE c", "(a = (NOT (b LIKE c)))"),
        ("a + b REGEXP c | d", "REGEXP_LIKE((a + b), (c | d))"),
        ("BINARY a COLLATE X = b", "(CAST((a COLLATE x) AS Binary) = b)"),
        ("1 + @v := 2 OR 3", "(1 + (@v := (2 OR 3)))"),
        ("a * b + INTERVAL c + 1 DAY - d", "(DATE_ADD((a * b), (c + 1), 'DAY') - d)"),
        ("a - INTERVAL (b) * 2 hour", "DATE_SUB(a, (b * 2), 'HOUR')"),
        ("a + INTERVAL(b, c) * 2", "(a + (INTERVAL(b, c) * 2))"),
        ("INTERVAL 1 DAY + a AND b", "(DATE_ADD(a, 1, 'DAY') AND b)"),
    ];
    assert_shapes(Dialect::default(), &cases);
}

#[test]
fn modes_change_the_reading() {
    let plain = Dialect::default();
    let concat = [("-a || b ^ c", "(CONCAT((- a), b) ^ c)")];
    assert_shapes(Dialect { pipes_as_concat: true, ..plain }, &concat);
    let not = [("NOT a BETWEEN b AND c", "((NOT a) BETWEEN b AND c)")];
    assert_shapes(Dialect { high_not_precedence: true, ..plain }, &not);
    assert_shapes(Dialect { ansi_quotes: true, ..plain }, &[(r#""a""b\""#, r#"a"b\"#)]);
    assert_shapes(Dialect { no_backslash_escapes: true, ..plain }, &[(r"'a\'", r"'a\\'")]);
    assert_shapes(Dialect { ignore_space: true, ..plain }, &[("count (*)", "COUNT()")]);
}

#[test]
fn special_syntax_becomes_plain_calls() {
    let cases = [
        ("trim(a)", "TRIM(a)"),
        ("trim(b FROM a)", "TRIM(a, b, 'BOTH')"),
        ("trim(LEADING FROM a)", "TRIM(a, ' ', 'LEADING')"),
        ("substr(a FROM 1 FOR 2)", "SUBSTRING(a, 1, 2)"),
        ("position(a IN b)", "LOCATE(a, b)"),
        ("extract(year_month FROM a)", "EXTRACT('YEAR_MONTH', a)"),
        ("timestampadd(SQL_TSI_DAY, 1, a)", "DATE_ADD(a, 1, 'DAY')"),
        ("timestampdiff(week, a, b)", "TIMESTAMPDIFF('WEEK', a, b)"),
        ("subdate(a, 3)", "DATE_SUB(a, 3, 'DAY')"),
        ("localtimestamp(3) - current_date", "(NOW(3) - CURDATE())"),
        ("t.j->>'$'", "JSON_UNQUOTE(JSON_EXTRACT(t.j, '$'))"),
        ("a LIKE b ESCAPE '|'", "LIKE(a, b, '|')"),
        ("a SOUNDS LIKE b", "(SOUNDEX(a) = SOUNDEX(b))"),
        ("mod(?, ?)", "(?0 % ?1)"),
        ("d.f(count, t.order, 1st, t.1e3)", "D.F(count, t.order, 1st, t.1e3)"),
        ("1 /*! + 2 */ /*!80400 + 3*/ /*!80401 + 4 /* ( */ */ -- + 5", "((1 + 2) + 3)"),
    ];
    assert_shapes(Dialect::default(), &cases);
}

#[test]
fn parentheses_hold_expressions_or_queries() {
    let cases = [
        ("((SELECT 1) + 2)", "([1] + 2)"),
        ("(((SELECT 1)) UNION SELECT 2)", "[(1 Union 2)]"),
        ("((SELECT 1), 2)", "ROW([1], 2)"),
        ("a IN ((SELECT 1))", "(a IN [1])"),
        ("a IN ((SELECT 1) LIMIT 2)", "(a IN [1 LIMIT 2])"),
        ("a IN ((SELECT 1), 2)", "(a IN ([1], 2))"),
    ];
    assert_shapes(Dialect::default(), &cases);
}

#[test]
fn literals_keep_what_typing_needs() {
    let cases = [
        ("18446744073709551615", Literal::Integer(u64::MAX)),
        ("18446744073709551616", Literal::Decimal("18446744073709551616".into())),
        (".50", Literal::Decimal(".50".into())),
        ("1.e+2", Literal::Float(100.0)),
        ("0x123", Literal::Hex(vec![1, 0x23])),
        ("X''", Literal::Hex(vec![])),
        ("b'100000001'", Literal::Bit(vec![1, 1])),
        ("FALSE", Literal::Bool(false)),
        (r#"'a''\n\%\q' "b""c""#, string(b"a'\n\\%qb\"c", None)),
        ("n'a'", string(b"a", Some("utf8mb3"))),
        ("_LATIN1 0xE9", string(b"\xE9", Some("latin1"))),
        ("{t '1:2'}", Literal::Temporal { kind: TemporalKind::Time, text: "1:2".into() }),
    ];
    for (text, literal) in cases {
        assert_eq!(expr(text), Expr::Literal(literal), "{text}");
    }
}

#[test]
fn strings_hold_any_bytes_and_names_do_not() {
    let parse = |text: &[u8]| parse_expression(text, &Dialect::default());
    assert_eq!(parse(b"_binary '\xFF\0'"), Ok(Expr::Literal(string(b"\xFF\0", Some("binary")))));
    assert_eq!(parse(b"`a\xFF`").unwrap_err().code(), 1300);
}

#[test]
fn variables() {
    assert_eq!(expr("@'My var'"), Expr::UserVariable("My var".into()));
    let global = Expr::SystemVariable { scope: Some(Scope::Global), name: "sql_mode".into() };
    assert_eq!(expr("@@GLOBAL.`SQL_Mode`"), global);
}

#[test]
fn aggregates_and_windows() {
    let Expr::Function(call) = expr("group_concat(DISTINCT a, b ORDER BY c DESC SEPARATOR 0x3b)")
    else {
        panic!()
    };
    assert!(call.distinct && call.order_by[0].descending);
    assert_eq!((call.args.len(), call.separator), (2, Some(b";".to_vec())));

    let Expr::Function(call) =
        expr("sum(a) OVER (w PARTITION BY b RANGE INTERVAL 1 DAY PRECEDING)")
    else {
        panic!()
    };
    let over = call.over.unwrap();
    let frame = over.frame.unwrap();
    assert_eq!((over.base, over.partition_by), (Some("w".into()), vec![expr("b")]));
    assert_eq!((frame.units, frame.end), (FrameUnits::Range, FrameBound::CurrentRow));
    assert!(matches!(frame.start, FrameBound::Preceding(offset) if offset.unit == Some("DAY")));
}

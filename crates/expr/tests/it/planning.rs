//! What a planner sees of an expression.

use reckon_collation::Collation;
use reckon_expr::{BindOptions, Expr, is_builtin};
use reckon_types::{DataType, StringKind};

use crate::binder::{Binder, bind};

fn columns() -> [DataType; 5] {
    let string = |collation| DataType::String { kind: StringKind::VarChar, length: 9, collation };
    let (general, unicode) = (Collation::Utf8mb4GeneralCi, Collation::Utf8mb4UnicodeCi);
    [
        DataType::INT,
        DataType::Date,
        string(general),
        string(unicode),
        DataType::Decimal { precision: 10, scale: 2 },
    ]
}

fn shown(sql: &str, mask_constants: bool) -> String {
    let name = |index| char::from(b'a' + index as u8).to_string();
    bind(sql, &columns()).display(&name, mask_constants)
}

#[test]
fn constants_are_folded_unless_that_would_raise_or_go_stale() {
    for (sql, expected) in [
        ("a = 1 + 2 * 3", "eq(a, 7)"),
        ("a = '7'", "eq(a, 7)"),
        ("a < 7.5", "lt(cast(a, decimal(10,0)), 7.5)"),
        ("b >= '2020-1-2'", "ge(b, 2020-01-02 00:00:00.000000)"),
        ("c = UPPER('x')", "eq(c, \"X\")"),
        ("a BETWEEN 1 AND 2", "and(ge(a, 1), le(a, 2))"),
        ("1 DIV 0", "intdiv(1, 0)"),
        ("9223372036854775807 + 1", "plus(9223372036854775807, 1)"),
        ("? + 1", "plus(?, 1)"),
        ("YEAR(NOW())", "year(now())"),
        ("FROM_UNIXTIME(0)", "from_unixtime(0)"),
        ("CAST('2020-01-01 00:00:00+05:00' AS DATE)", "cast(\"2020-01-01 00:00:00+05:00\", date)"),
        ("REPEAT('a', 1000000)", "repeat(\"a\", 1000000)"),
    ] {
        assert_eq!(shown(sql, false), expected);
    }
}

#[test]
fn masked_text_hides_constants_parameters_and_list_lengths() {
    for sql in ["a IN (1) AND e > 1.5", "a IN (1, 2, -3) AND e > 2", "a IN (?, -?) AND e > ?"] {
        assert_eq!(shown(sql, true), "and(in(a, ...), gt(e, ?))");
    }
}

#[test]
fn properties() {
    for (sql, is_row_independent, can_push_down) in [
        ("a + 1", false, true),
        ("NOW() > ?", true, true),
        ("? + 1 BETWEEN 1 AND 2", true, true),
        ("a + 1 BETWEEN 1 AND 2", false, true),
        ("RAND()", false, true),
        ("RAND(1)", false, false),
        ("SLEEP(0) = 0", false, false),
        ("@x", false, false),
    ] {
        let expr = bind(sql, &columns());
        assert_eq!(expr.is_row_independent(), is_row_independent, "{sql}");
        assert_eq!(expr.can_push_down(), can_push_down, "{sql}");
    }
}

#[test]
fn columns_are_found_and_renumbered_everywhere() {
    let mut expr = bind("CASE a + 1 WHEN e THEN c END IN (c, b)", &columns());
    expr.map_columns(&mut |index| index + 10);
    let mut seen = Vec::new();
    expr.visit_columns(&mut |index| seen.push(index));
    assert_eq!(seen, [10, 14, 12, 12, 11]);
}

#[test]
fn result_types_are_sized_as_in_mysql() {
    for (sql, expected) in [
        ("e + 1", "decimal(11,2)"),
        ("e * e", "decimal(20,4)"),
        ("e / a", "decimal(14,6)"),
        ("ROUND(e, 1)", "decimal(10,1)"),
        ("IFNULL(a, e)", "decimal(12,2)"),
        ("CONCAT(c, 'xy')", "varchar(11)"),
        ("LEFT(c, 2)", "varchar(2)"),
    ] {
        assert_eq!(bind(sql, &columns()).data_type.to_string(), expected, "{sql}");
    }
}

#[test]
fn columns_whose_collations_tie_can_be_joined_but_not_compared() {
    let parse = |sql| Binder { types: columns().into(), ..Binder::default() }.parse(sql);
    assert_eq!(
        parse("c = d").unwrap_err().message(),
        "Illegal mix of collations (utf8mb4_general_ci,IMPLICIT) and \
         (utf8mb4_unicode_ci,IMPLICIT) for operation '='"
    );
    assert_eq!(parse("CONCAT(c, d)").unwrap().data_type.collation(), Collation::Utf8mb4Bin);
    assert_eq!(parse("CONCAT(c, d) LIKE 'a'").unwrap_err().code(), 1267);
    assert!(parse("c = d COLLATE utf8mb4_bin").is_ok());
}

#[test]
fn unbuilt_functions_are_told_from_unknown_ones() {
    let code = |name| Expr::call(name, Vec::new(), &BindOptions::default()).unwrap_err().code();
    assert_eq!(["st_area", "no_such", "abs"].map(code), [1235, 1305, 1582]);
    assert_eq!(["st_area", "no_such", "abs"].map(is_builtin), [true, false, true]);
}

//! The files in `cases` hold MySQL 8.4's answers: `expression => type value !warning`.
//!
//! Each case runs with its literals as constants, as parameters and as columns, and each of those
//! over one row and over a batch. A case that begins with `/* constants */` runs only the first
//! way, because MySQL's answer depends on knowing the values.

use std::collections::BTreeSet;

use reckon_collation::Collation;
use reckon_error::Result;
use reckon_expr::{Context, Expr};
use reckon_types::{Batch, Class, DataType, Value};

use crate::binder::{Binder, Literals, context};

fn answer(sql: &str, literals: Literals, over_batch: bool) -> Result<String> {
    let mut binder = Binder { literals, ..Binder::default() };
    let expr = binder.parse(sql)?;
    let cx = Context { parameters: binder.values.clone(), ..context() };
    let value = if over_batch {
        let column = expr.eval(&Batch::from_rows(&binder.types, &[binder.values]), &cx)?;
        assert_eq!(column.len(), 1, "{sql}");
        column.value(0)
    } else {
        expr.eval_row(&binder.values, &cx)?
    };
    let is_typed =
        if value.is_null() { expr.nullable } else { value.class() == expr.data_type.class() };
    assert!(is_typed, "{sql} gave {value:?}, which its type rules out");
    let warnings: BTreeSet<u16> = cx.warnings.take().iter().map(|(_, each)| each.code()).collect();
    Ok(warnings.iter().fold(describe(&expr, &value), |text, code| format!("{text} !{code}")))
}

fn describe(Expr { data_type, format, .. }: &Expr, value: &Value) -> String {
    let kind = match data_type.class() {
        Class::Null => "null".to_owned(),
        Class::Int => "int".to_owned(),
        Class::UInt => "uint".to_owned(),
        Class::Bytes if data_type.collation() == Collation::Binary => "binary".to_owned(),
        Class::Bytes => "text".to_owned(),
        _ if matches!(data_type, DataType::Date | DataType::Float | DataType::Double) => {
            data_type.to_string()
        }
        _ => format!("{}({})", data_type.name(), data_type.scale()),
    };
    let mut text = Vec::new();
    format.write_text(value, data_type, &mut text);
    match kind.as_str() {
        _ if value.is_null() => format!("{kind} NULL"),
        "binary" => {
            format!("binary x'{}'", hex::encode(&text))
        }
        "text" => format!("text '{}'", String::from_utf8_lossy(&text)),
        _ => format!("{kind} {}", String::from_utf8_lossy(&text)),
    }
}

fn check(cases: &str) {
    let mut differences = BTreeSet::new();
    for case in cases.lines() {
        let (sql, expected) = case.split_once(" => ").expect(case);
        let ways = [Literals::Constants, Literals::Parameters, Literals::Columns];
        for &literals in &ways[..if sql.starts_with("/* constants */") { 1 } else { 3 }] {
            for over_batch in [false, true] {
                let answer = answer(sql, literals, over_batch);
                let answer = answer.unwrap_or_else(|error| format!("error {}", error.code()));
                if answer != expected {
                    differences.insert(format!("{case}, but with {literals:?}: {answer}\n"));
                }
            }
        }
    }
    assert!(differences.is_empty(), "\n{}", String::from_iter(differences));
}

macro_rules! case_files {
    ($($name:ident),*) => {
        const ALL_CASES: &[&str] = &[$(include_str!(concat!("cases/", stringify!($name), ".txt"))),*];
        $(#[test]
        fn $name() {
            check(include_str!(concat!("cases/", stringify!($name), ".txt")));
        })*
    };
}

case_files!(casts, control, dates, encodings, math, operators, regexps, strings);

/// Where the functions are tested that need a server, or JSON columns.
const SQL_TESTS: &[&str] = &[
    include_str!("../../../reckondb/tests/slt/mysql/json_functions.slt"),
    include_str!("../../../reckondb/tests/slt/mysql/json_schema.slt"),
    include_str!("../../../reckondb/tests/slt/mysql/named_locks.slt"),
];

#[test]
fn every_function_has_a_case() {
    let files = [ALL_CASES, SQL_TESTS].concat();
    let has_case = |name: &str| files.iter().any(|cases| cases.contains(&format!("{name}(")));
    let mut missing = reckon_expr::function_names();
    missing.retain(|name| !has_case(name));
    // These differ from MySQL's by design, and have a test of their own.
    assert_eq!(missing, ["STATEMENT_DIGEST", "STATEMENT_DIGEST_TEXT", "TIDB_ENCODE_SQL_DIGEST"]);
}

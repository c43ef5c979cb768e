//! What one row cannot show: laziness, state, cancellation and size.

use std::time::{Duration, Instant};

use reckon_expr::{BindOptions, CompareOp, Context, Expr};
use reckon_meter::Interrupt;
use reckon_types::{Batch, DataType, DateTime, Decimal, SqlMode, Time, Value};

use crate::binder::{Binder, bind, context};

const INTEGER: &[DataType] = &[DataType::BIGINT];

fn integers(values: impl IntoIterator<Item = i64>) -> Batch {
    Batch::from_rows(INTEGER, &Vec::from_iter(values.into_iter().map(|n| vec![n.into()])))
}

fn values(expr: &Expr, batch: &Batch, cx: &Context) -> Vec<Value> {
    let column = expr.eval(batch, cx).unwrap();
    (0..column.len()).map(|row| column.value(row)).collect()
}

fn error_code(sql: &str, cx: &Context) -> u16 {
    bind(sql, INTEGER).eval(&integers([0, 1]), cx).unwrap_err().code()
}

#[test]
fn a_row_raises_nothing_in_a_branch_that_it_does_not_reach() {
    for (sql, expected) in [
        ("a <> 0 AND 6 DIV a = 3", [0, 1, 0]),
        ("a = 0 OR 6 DIV a = 3", [1, 1, 0]),
        ("IF(a = 0, -1, 6 DIV a)", [-1, 3, 2]),
        ("IF(a < 3, a * 4000000000000000000, 1)", [0, 8_000_000_000_000_000_000, 1]),
        ("CASE a WHEN 0 THEN 7 WHEN 6 DIV a - 1 THEN 8 ELSE 9 END", [7, 8, 9]),
        ("COALESCE(NULLIF(a, 2), 6 DIV a, 1 DIV 0)", [0, 3, 3]),
        ("IFNULL(a, SLEEP(-1))", [0, 2, 3]),
        ("a IN (0, 6 DIV a - 1)", [1, 1, 0]),
        ("a > 3 AND BENCHMARK(1, 1 DIV 0)", [0, 0, 0]),
    ] {
        let cx = Context { strict: true, ..context() };
        let answer = values(&bind(sql, INTEGER), &integers([0, 2, 3]), &cx);
        assert_eq!(answer, expected.map(Value::Int), "{sql}");
    }
    assert!(values(&bind("9223372036854775807 + 1", &[]), &integers([]), &context()).is_empty());
}

#[test]
fn division_by_zero_follows_the_mode() {
    let cx = context();
    values(&bind("1 / a", INTEGER), &integers((0..4000).map(|n| n % 2)), &cx);
    assert_eq!((cx.warnings.count(), cx.warnings.take().len()), (2000, 1024));

    assert_eq!(error_code("1 / a", &Context { strict: true, ..context() }), 1365);
    let lax = Context { sql_mode: SqlMode::EMPTY, strict: true, ..context() };
    assert_eq!(bind("1 / 0", &[]).eval_row(&[], &lax), Ok(Value::Null));
}

#[test]
fn bind_options_change_types() {
    let answer = |sql, options| {
        let expr = Binder { options, ..Binder::default() }.parse(sql).unwrap();
        expr.display(&|_| unreachable!(), false)
    };
    let precise = BindOptions { div_precision_increment: 12, ..BindOptions::default() };
    assert_eq!(answer("2 / 3", precise), "0.666666666667");
    let signed = BindOptions { sql_mode: SqlMode::NO_UNSIGNED_SUBTRACTION, ..precise };
    assert_eq!(answer("CAST(1 AS UNSIGNED) - 2", signed), "-1");
}

#[test]
fn assignments_run_row_by_row() {
    let cx = context();
    cx.user_variables.set("N", &Value::Int(0), &DataType::BIGINT).unwrap();
    let run_length = bind("IF(a = 0, @n := 0, @n := @n + 1)", INTEGER);
    assert_eq!(values(&run_length, &integers([1, 1, 0, 1]), &cx), [1, 2, 0, 1].map(Value::Int));
}

#[test]
fn an_operand_that_is_used_twice_is_evaluated_once() {
    for sql in [
        "(@n := @n + 1) BETWEEN 0 AND 9",
        "CASE @n := @n + 1 WHEN 8 THEN 0 WHEN 9 THEN 0 END",
        "NULLIF(@n := @n + 1, 9)",
        "(@n := @n + 1) IN (9, 9.5, 9e0)",
        "BENCHMARK(1, @n := @n + 1)",
    ] {
        let cx = context();
        cx.user_variables.set("n", &Value::Int(0), &DataType::BIGINT).unwrap();
        values(&bind(sql, INTEGER), &integers(0..3), &cx);
        assert_eq!(cx.user_variables.get("n").unwrap().0, Value::Int(3), "{sql}");
    }
}

#[test]
fn benchmark_evaluates_each_time() {
    let cx = context();
    assert_eq!(bind("BENCHMARK(500, 1 / 0)", &[]).eval_row(&[], &cx), Ok(Value::Int(0)));
    assert_eq!(cx.warnings.count(), 500);
}

#[test]
fn a_seed_gives_mysqls_sequence_across_batches() {
    let (rand, cx) = (bind("RAND(3)", &[]), context());
    let numbers = [values(&rand, &integers(0..2), &cx), values(&rand, &integers(0..1), &cx)];
    let expected = [0.9057697559760601, 0.37307905813034536, 0.14808605345719125];
    assert_eq!(numbers.concat(), expected.map(Value::Double));
}

#[test]
fn long_calls_stop_when_cancelled() {
    for (interrupt, code) in [(Interrupt::Killed, 1317), (Interrupt::TimedOut, 3024)] {
        let cx = context();
        cx.ledger.cancel(interrupt);
        assert_eq!(error_code("SLEEP(1e300)", &cx), code);
        assert_eq!(error_code("BENCHMARK(1000000000000, a + 1)", &cx), code);
    }
}

#[test]
fn searches_that_would_take_hours_stop_at_their_deadline() {
    let row = ["a".repeat(4 << 20), "a".repeat(1 << 20) + "b"].map(|it| Value::from(&*it));
    for sql in [
        "a LIKE CONCAT('%', b)",
        "LOCATE(b, a)",
        "JSON_SEARCH(CONCAT('\"', a, '\"'), 'one', CONCAT('%', b))",
    ] {
        let (expr, cx) = (bind(sql, &[DataType::TEXT, DataType::TEXT]), context());
        cx.ledger.set_deadline(Instant::now() + Duration::from_millis(200));
        assert_eq!(expr.eval_row(&row, &cx).unwrap_err().code(), 3024, "{sql}");
    }
}

#[test]
fn a_text_that_grows_without_bound_ends_at_the_longest_string() {
    let nested = "CONCAT(REPEAT('[', 99), REPEAT('0,', 2000), '0', REPEAT(']', 99))";
    for sql in [&format!("JSON_PRETTY({nested})"), "JSON_QUOTE(REPEAT('\"', 40000))"] {
        let cx = Context { max_string_bytes: 64 << 10, ..context() };
        assert_eq!(bind(sql, &[]).eval_row(&[], &cx), Ok(Value::Null), "{sql}");
        assert_eq!(cx.warnings.take()[0].1.code(), 1301);
    }
}

#[test]
fn long_strings_survive_being_worked_in_pieces() {
    let text = [Value::from(&*String::from_iter((0..20_000).map(|n| format!("é{n}"))))];
    for sql in [
        "UNCOMPRESS(COMPRESS(a)) = a",
        "UNHEX(HEX(a)) = a",
        "FROM_BASE64(TO_BASE64(a)) = a",
        "JSON_UNQUOTE(JSON_QUOTE(a)) = a",
        "MD5(REPEAT('a', 1000000)) = '7707d6ae4e027c70eea2a935c2296f21'",
    ] {
        assert_eq!(bind(sql, &[DataType::TEXT]).is_true_for(&text, &context()), Ok(true), "{sql}");
    }
}

#[test]
fn a_batch_of_huge_strings_is_refused() {
    let huge = bind("REPEAT('a', 2000000)", &[]).eval(&integers(0..1024), &context());
    assert_eq!(huge.unwrap_err().code(), 3170);
}

#[test]
fn a_huge_in_list_serves_executions_with_different_parameters() {
    let list = (0..100_000).map(|index| Expr::parameter(index, DataType::BIGINT)).collect();
    let expr = Expr::in_list(bind("a", INTEGER), list).unwrap();
    for step in [2, 5] {
        let parameters = (0..100_000).map(|n| Value::Int(n * step)).collect();
        let cx = Context { parameters, ..context() };
        let found = (0..50_000).filter(|&n| expr.is_true_for(&[Value::Int(n)], &cx).unwrap());
        assert_eq!(found.count() as i64, 50_000 / step);
        let rows = expr.true_rows(&integers(0..50_000), &cx).unwrap();
        assert_eq!(rows.count_set_bits() as i64, 50_000 / step);
    }
}

#[test]
fn a_huge_or_needs_no_stack() {
    let column = bind("a", INTEGER);
    let term = |n: i64| Expr::compare(CompareOp::Eq, column.clone(), Expr::literal(n.into()));
    let expr = Expr::or((0..50_000).map(|n| term(n).unwrap()).collect());
    let rows = expr.true_rows(&integers([-1, 7, 49_999]), &context()).unwrap();
    assert_eq!(Vec::from_iter(&rows), [false, true, true]);
    assert_eq!(expr.eval_row(&[Value::Int(49_999)], &context()), Ok(Value::Int(1)));
}

#[test]
fn statement_digests_are_those_of_the_normalized_text() {
    let answer =
        |name| bind(&format!("{name}('SELECT SLEEP(2) FROM t')"), &[]).eval_row(&[], &context());
    assert_eq!(answer("STATEMENT_DIGEST_TEXT"), Ok("select `sleep` ( ? ) from `t`".into()));
    let digest = bind("SHA2('select `sleep` ( ? ) from `t`', 256)", &[]).eval_row(&[], &context());
    assert_eq!(answer("STATEMENT_DIGEST"), digest);
    assert_eq!(answer("TIDB_ENCODE_SQL_DIGEST"), digest);
}

/// Awkward values of every class.
fn samples() -> Vec<(DataType, Vec<Value>)> {
    let decimal = |text: &str| Value::Decimal(text.parse().unwrap());
    let moment = |text: &str| Value::from(DateTime::parse(text.as_bytes()).unwrap().value);
    let greatest = Decimal::max_value(65, 2).into();
    let texts = ["", "a", "É😀", "-1.5x", "%Y%j%U%x%W", "2020-02-29", "1:2", "DAY", "1e400"];
    vec![
        (DataType::BIGINT, [0, 1, -1, 3, 40, i64::MIN, i64::MAX].map(Value::Int).into()),
        (DataType::BIGINT_UNSIGNED, [0, 2, 7, u64::MAX].map(Value::UInt).into()),
        (DataType::Double, [0.0, -0.0, 2.5, -1e300, 1e-300].map(Value::Double).into()),
        (
            DataType::Decimal { precision: 65, scale: 2 },
            vec![decimal("0.00"), decimal("-2.50"), greatest],
        ),
        (DataType::varchar(20), texts.map(Value::from).into()),
        (DataType::varbinary(4), vec![vec![0xff, 0].into(), "1".into()]),
        (
            DataType::DateTime { fsp: 6 },
            ["0000-00-00", "0000-01-01", "2020-00-00", "2020-02-31", "9999-12-31 23:59:59.999999"]
                .map(moment)
                .into(),
        ),
        (DataType::Time { fsp: 0 }, [Time::ZERO, Time::MIN, Time::MAX].map(Value::Time).into()),
    ]
}

fn random_sql(random: &mut fastrand::Rng, names: &[&str], depth: u32) -> String {
    if depth == 0 {
        let leaves =
            ["a", "b", "c", "d", "e", "f", "g", "h", "a", "c", "0", "2", "1.5", "'a'", "NULL"];
        return random.choice(leaves).unwrap().to_owned();
    }
    let operators =
        ["+", "-", "*", "/", "DIV", "%", "=", "<", ">=", "<=>", "AND", "OR", "XOR", "<<", "LIKE"];
    let units = ["DAY", "SECOND", "YEAR", "WEEK", "DAY_MICROSECOND", "YEAR_MONTH"];
    let types =
        ["SIGNED", "UNSIGNED", "DECIMAL(65, 30)", "FLOAT", "CHAR(2)", "DATE", "DATETIME", "TIME"];
    let template = match random.u8(..12) {
        0..4 => format!("(# {} #)", random.choice(operators).unwrap()),
        4 => format!("CAST(# AS {})", random.choice(types).unwrap()),
        5 => format!("DATE_SUB(#, INTERVAL # {})", random.choice(units).unwrap()),
        6 => format!("EXTRACT({} FROM #)", random.choice(units).unwrap()),
        7 => random
            .choice([
                "IF(#, #, #)",
                "COALESCE(#, #, #)",
                "(# BETWEEN # AND #)",
                "(NOT #)",
                "(-#)",
                "(# IN (#, #, 1, 2, 3, #))",
            ])
            .unwrap()
            .to_owned(),
        _ => format!(
            "{}({})",
            random.choice(names).unwrap(),
            vec!["#"; random.usize(1..4)].join(", ")
        ),
    };
    let mut parts = template.split('#');
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |sql, part| {
        let depth = random.u32(..depth);
        sql + &random_sql(random, names, depth) + part
    })
}

#[test]
fn random_expressions_give_the_same_over_a_batch_as_row_by_row() {
    let seed =
        std::env::var("SEED").map_or_else(|_| fastrand::u64(..), |seed| seed.parse().unwrap());
    println!("SEED={seed}");
    let mut random = fastrand::Rng::with_seed(seed);
    let (types, samples): (Vec<_>, Vec<_>) = samples().into_iter().unzip();
    let mut names = reckon_expr::function_names();
    let volatile = ["RAND", "RANDOM_BYTES", "SLEEP", "BENCHMARK", "SYSDATE", "UUID", "UUID_SHORT"];
    let can_be_huge = ["REPEAT", "SPACE", "LPAD", "RPAD"];
    names.retain(|name| !volatile.contains(name) && !can_be_huge.contains(name));
    let mut compared = 0;
    for _ in 0..4000 {
        let sql = random_sql(&mut random, &names, 3);
        let Ok(expr) = Binder { types: types.clone(), ..Binder::default() }.parse(&sql) else {
            continue;
        };
        let cell = |samples: &Vec<Value>, at| samples.get(at).cloned().unwrap_or(Value::Null);
        let mut row = || Vec::from_iter(samples.iter().map(|s| cell(s, random.usize(..=s.len()))));
        let rows: Vec<_> = (0..6).map(|_| row()).collect();
        let (batch, cx) = (Batch::from_rows(&types, &rows), context());
        let by_row: Result<Vec<_>, _> = rows.iter().map(|row| expr.eval_row(row, &cx)).collect();
        let Ok(by_row) = by_row else {
            assert!(expr.eval(&batch, &cx).is_err(), "{sql} over {rows:?}");
            continue;
        };
        assert_eq!(values(&expr, &batch, &cx), by_row, "{sql} over {rows:?}");
        let kept = Vec::from_iter(rows.iter().map(|row| expr.is_true_for(row, &cx).unwrap()));
        assert_eq!(Vec::from_iter(&expr.true_rows(&batch, &cx).unwrap()), kept, "{sql}");
        compared += 1;
    }
    assert!(compared > 1000, "only {compared} were compared");
}

#[test]
fn the_longest_chain_that_parses_fits_a_threads_stack() {
    let evaluate = || {
        let terms = reckon_sql::MAX_CHAIN as i64;
        let add = |sum, _| Expr::call("+", vec![sum, bind("a", INTEGER)], &BindOptions::default());
        let sum = (1..terms).try_fold(bind("a", INTEGER), add).unwrap();
        assert_eq!(values(&sum, &integers([2]), &context()), [Value::Int(2 * terms)]);
        assert!(sum.clone() == sum && sum.can_push_down());
    };
    std::thread::Builder::new().stack_size(4 << 20).spawn(evaluate).unwrap().join().unwrap();
}

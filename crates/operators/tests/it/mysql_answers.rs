//! Values, types and errors as MySQL 8.4 gives them.

use reckon_error::Result;
use reckon_expr::{BindOptions, Expr};
use reckon_operators::{AggregateCall, Bound, Frame, Step, Units, Window, WindowCall};
use reckon_types::{DataType, DateTime, Decimal, IntSize, Value};

use crate::harness::*;
use crate::window::frame;

const DATE: usize = 7;

fn sample() -> Table {
    let mut types = Table::random(0).types;
    types[SMALL] = DataType::Int { size: IntSize::Tiny, unsigned: false };
    types.push(DataType::Date);
    let cents = |cents| Some(Decimal::from_i128(cents, 2));
    let date = |year| DateTime::from_date(year, 1, 2);
    let columns: [[Value; 4]; 8] = [
        [1, 2, 3, 4].map(Value::Int),
        [1, 1, 2, 2].map(Value::Int),
        [Some(1i64), Some(2), Some(2), None].map(Value::from),
        [Some(u64::MAX), Some(u64::MAX), Some(1), None].map(Value::from),
        [cents(125), cents(-250), cents(250), None].map(Value::from),
        [Some(0.1), Some(0.2), Some(0.4), None].map(Value::from),
        ["b", "A", "a", "12x"].map(Value::from),
        [date(2020), date(2021), None, None].map(Value::from),
    ];
    let rows = (0..4).map(|row| columns.iter().map(|column| column[row].clone()).collect());
    Table { types, rows: rows.collect() }
}

fn total(call: AggregateCall) -> Step {
    Step::Aggregate(sample().grouped(&[], vec![call]))
}

fn typed_answer(input: &Table, step: Result<Step>) -> String {
    match step.map(|step| input.run(&step)) {
        Ok(output) => format!("{}: {}", output.types.last().unwrap(), output.printed()),
        Err(error) => error.code().to_string(),
    }
}

#[test]
fn aggregates() {
    let table = sample();
    for (name, args, distinct, expected) in [
        ("SUM", &[SMALL][..], false, "decimal(25,0): 6"),
        ("SUM", &[INT], true, "decimal(32,0): 3"),
        ("SUM", &[UINT], false, "decimal(42,0): 36893488147419103231"),
        ("SUM", &[DECIMAL], false, "decimal(32,2): 1.25"),
        ("SUM", &[DOUBLE], false, "double: 0.7000000000000001"),
        ("SUM", &[TEXT], false, "double: 12"),
        ("SUM", &[DATE], false, "decimal(30,0): 40410204"),
        ("AVG", &[INT], false, "decimal(14,4): 1.6667"),
        ("AVG", &[UINT], false, "decimal(24,4): 12297829382473034410.3333"),
        ("AVG", &[DECIMAL], false, "decimal(14,6): 0.416667"),
        ("AVG", &[DOUBLE], false, "double: 0.23333333333333336"),
        ("AVG", &[DATE], false, "decimal(12,4): 20205102.0000"),
        ("COUNT", &[TEXT], true, "bigint: 3"),
        ("COUNT", &[SMALL, INT], true, "bigint: 3"),
        ("BIT_OR", &[DECIMAL], false, "bigint unsigned: 18446744073709551615"),
        ("BIT_OR", &[TEXT], false, "bigint unsigned: 12"),
        ("BIT_OR", &[DATE], false, "bigint unsigned: 20216758"),
        ("STD", &[INT], false, "double: 0.4714045207910317"),
        ("STDDEV_SAMP", &[INT], false, "double: 0.5773502691896257"),
        ("VAR_SAMP", &[DECIMAL], false, "double: 6.770833333333333"),
        ("VARIANCE", &[DOUBLE], false, "double: 0.015555555555555557"),
        ("GROUP_CONCAT", &[TEXT], false, "text: b,A,a,12x"),
        ("GROUP_CONCAT", &[TEXT], true, "text: 12x,A,b"),
        ("STD", &[INT], true, "1064"),
        ("SUM", &[INT, INT], false, "1064"),
        ("COUNT", &[INT, INT], false, "1064"),
    ] {
        let call = AggregateCall::new(name, table.columns(args), distinct, &BindOptions::default());
        assert_eq!(typed_answer(&table, call.map(total)), expected, "{name}{args:?}");
    }
}

#[test]
fn group_concat_orders_ties_and_warns_of_a_cut() {
    let table = sample();
    let concat = |column, order: &[(usize, bool)], max_bytes| {
        let (args, keys) = (table.columns(&[column]), table.keys(order));
        AggregateCall::group_concat(args, false, keys, ",", max_bytes, &BindOptions::default())
            .map(total)
    };
    assert_eq!(typed_answer(&table, concat(ID, &[(SMALL, false)], 513)), "text: 2,1,4,3");
    assert_eq!(typed_answer(&table, concat(ID, &[(SMALL, true)], 20_000)), "mediumtext: 4,3,2,1");
    for (max_bytes, text, row) in [(4, "b,A,", 3), (5, "b,A,a", 4), (6, "b,A,a,", 4)] {
        let cx = context(2);
        assert_eq!(
            table.run_in(&concat(TEXT, &[], max_bytes).unwrap(), &cx).unwrap().printed(),
            text
        );
        let [(_, warning)] = &cx.warnings.take()[..] else { panic!("one warning") };
        assert_eq!(warning.code(), 1260);
        assert_eq!(warning.message(), format!("Row {row} was cut by GROUP_CONCAT()"));
    }
}

fn over(name: &str, args: Vec<Expr>, order: &[(usize, bool)], frame: Option<Frame>) -> String {
    let table = sample().sorted(order);
    let order_by = table.keys(order);
    let call = WindowCall::new(name, args, frame, &order_by, &BindOptions::default());
    let window = call.map(|call| Window { partition_by: Vec::new(), order_by, calls: vec![call] });
    typed_answer(&table, window.map(Step::Window))
}

#[test]
fn window_functions() {
    let column = |at| sample().column(at);
    for (name, args, expected) in [
        ("ROW_NUMBER", vec![], "bigint unsigned: 1 2 3 4"),
        ("NTILE", vec![int(3)], "bigint unsigned: 1 1 2 3"),
        ("LAG", vec![column(INT)], "bigint: NULL 1 2 2"),
        ("LAG", vec![column(SMALL)], "int: NULL 1 1 2"),
        ("LAG", vec![column(ID), int(0)], "bigint: 1 2 3 4"),
        ("LEAD", vec![column(INT), int(1), column(DECIMAL)], "decimal(12,2): 2.00 2.00 NULL NULL"),
        ("LEAD", vec![column(INT), int(1), Expr::literal("z".into())], "varchar(11): 2 2 NULL z"),
        ("NTILE", vec![int(0)], "1210"),
        ("NTH_VALUE", vec![column(ID), int(0)], "1210"),
        ("NTH_VALUE", vec![column(ID), column(INT)], "1210"),
        ("GROUP_CONCAT", vec![column(TEXT)], "1235"),
    ] {
        assert_eq!(over(name, args, &[], None), expected, "{name}");
    }
    assert_eq!(over("SUM", vec![column(INT)], &[(INT, false)], None), "decimal(32,0): NULL 1 5 5");
}

#[test]
fn frames() {
    use Bound::*;
    use Units::*;
    let number = |text: &str| Expr::literal(text.parse::<Decimal>().unwrap().into());
    let between = |units, start, end| Frame { units, start, end };
    let by_int = &[(INT, false)][..];
    for (order, frame, expected) in [
        (by_int, frame(Range, -1, 0), "bigint: 1 1 3 3"),
        (&[(INT, true)], frame(Range, 1, 2), "bigint: 1 1 0 1"),
        (by_int, between(Range, UnboundedPreceding, Preceding(int(1))), "bigint: 1 1 2 2"),
        (
            by_int,
            between(Range, Preceding(number("0.5")), Following(number("0.5"))),
            "bigint: 1 1 2 2",
        ),
        (&[], frame(Rows, -1, -2), "bigint: 0 0 0 0"),
        (&[], between(Rows, UnboundedFollowing, CurrentRow), "3584"),
        (&[], between(Rows, CurrentRow, UnboundedPreceding), "3585"),
        (&[], frame(Rows, 1, 0), "3586"),
        (&[], frame(Rows, 0, -1), "3586"),
        (&[], between(Rows, Preceding(number("1.0")), CurrentRow), "3586"),
        (&[], frame(Range, -1, 0), "3587"),
        (&[(TEXT, false)], frame(Range, -1, 0), "3587"),
        (&[(DATE, false)], frame(Range, -1, 0), "3588"),
    ] {
        assert_eq!(over("COUNT", Vec::new(), order, Some(frame.clone())), expected, "{frame:?}");
    }
}

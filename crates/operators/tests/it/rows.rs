//! Filter, project, limit, sort and top-N.

use reckon_expr::{BindOptions, CompareOp, Expr};
use reckon_operators::{Limit, Step};
use reckon_types::{DataType, Value};

use crate::harness::*;

const ORDERS: &[&[(usize, bool)]] = &[
    &[(SMALL, false)],
    &[(TEXT, true)],
    &[(UINT, true), (DOUBLE, false)],
    &[(TEXT, false), (DECIMAL, true)],
    &[(ID, true)],
];

#[test]
fn filter_drops_false_and_null() {
    let table = Table::random(200);
    let positive = Expr::compare(CompareOp::Gt, table.column(INT), int(0)).unwrap();
    let mut expected = table.clone();
    expected.rows.retain(|row| row[INT].as_integer().is_some_and(|number| number > 0));
    assert_eq!(table.run(&Step::Filter(positive)), expected);
}

#[test]
fn project_computes_each_column() {
    let table = Table::random(50);
    let expected: Vec<_> =
        table.rows.iter().map(|row| vec![row[TEXT].clone(), 7i64.into()]).collect();
    assert_eq!(table.run(&Step::Project(vec![table.column(TEXT), int(7)])).rows, expected);
    assert_eq!(table.run(&Step::Project(Vec::new())).rows.len(), 50);
}

#[test]
fn project_assigns_variables_row_by_row_from_the_left() {
    let table = Table::random(9);
    let read = Expr::user_variable("x", DataType::BIGINT);
    let assign = Expr::assign_user_variable("x", table.column(ID));
    let expected: Vec<Row> =
        (0..9i64).map(|id| vec![(id > 0).then_some(id - 1).into(), id.into(), id.into()]).collect();
    assert_eq!(table.run(&Step::Project(vec![read.clone(), assign, read])).rows, expected);
}

#[test]
fn sort_is_stable() {
    for table in [0, 1, 300].map(Table::random) {
        for order in ORDERS {
            assert_eq!(table.run(&Step::Sort(table.keys(order))), table.sorted(order));
        }
    }
}

#[test]
fn limit_and_top_n_give_a_slice() {
    let table = Table::random(200);
    for (offset, count) in [(0, 0), (5, 0), (0, 1), (3, 10), (70, 20), (190, u64::MAX), (200, 1)] {
        let limit = Limit::new(offset, count);
        let slice = |all: &Table| -> Vec<Row> {
            all.rows.iter().skip(offset as usize).take(count as usize).cloned().collect()
        };
        assert_eq!(table.run(&Step::Limit(limit.clone())).rows, slice(&table));
        for order in ORDERS {
            let step = Step::TopN { keys: table.keys(order), limit: limit.clone() };
            assert_eq!(table.run(&step).rows, slice(&table.sorted(order)));
        }
    }
}

#[test]
fn limit_takes_whole_parameters_of_any_type() {
    let resolve = |value: Value| {
        let parameter = Expr::parameter(0, Expr::literal(value.clone()).data_type);
        let limit = Limit { offset: int(2), count: parameter };
        let mut cx = context(8);
        cx.parameters = vec![value];
        let bounds = limit.resolve(&cx).map_err(|error| error.code())?;
        Ok((bounds, limit.without_offset().resolve(&cx).unwrap()))
    };
    for three in [Value::Int(3), Value::UInt(3), Value::Double(3.0), "3".into()] {
        assert_eq!(resolve(three), Ok(((2, 3), (0, 5))));
    }
    assert_eq!(resolve(u64::MAX.into()), Ok(((2, u64::MAX), (0, u64::MAX))));
    let doubles = [1.5, -1.0, f64::NAN].map(Value::Double);
    for bad in [Value::Null, Value::Int(-1), "1.5".into(), "x".into()].into_iter().chain(doubles) {
        assert_eq!(resolve(bad), Err(1210));
    }
}

#[test]
fn descriptions_mask_every_constant() {
    let table = Table::random(0);
    let describe = |step: &Step, mask| step.describe(&|at| format!("c{at}"), mask);
    let top = Step::TopN { keys: table.keys(&[(INT, true)]), limit: Limit::new(3, 10) };
    assert_eq!(describe(&top, false), "c2:desc, offset:3, count:10");
    assert_eq!(describe(&top, true), "c2:desc, offset:?, count:?");
    assert_eq!(describe(&Step::Limit(Limit::new(3, 10)), true), "offset:?, count:?");
    let sum = Expr::call("+", vec![table.column(INT), int(77)], &BindOptions::default()).unwrap();
    assert!(!describe(&Step::Project(vec![sum]), true).contains("77"));
}

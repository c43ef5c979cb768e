//! The arithmetic operators and `ABS`. Each has an overload for every class of number.

use reckon_error::Result;
use reckon_types::{Class, DataType, Decimal, SqlMode, Value};

use super::Registry;
use crate::build::{Digits, integer_type};
use crate::eval::decimal_lanes;
use crate::function::{Call, CallSite, Omittable};
use crate::{Expr, Function};

pub(super) fn register(registry: &mut Registry) {
    registry.add(integer("+", |a, b| a + b));
    registry.add(
        decimal("+", Decimal::checked_add)
            .with_loop(|args, _| decimal_lanes::sum(args, i64::checked_add))
            .returns(sum_type),
    );
    registry.add(double("+", |a, b| a + b));

    registry.add(integer("-", |a, b| a - b).returns(difference_type));
    registry.add(
        decimal("-", Decimal::checked_sub)
            .with_loop(|args, _| decimal_lanes::sum(args, i64::checked_sub))
            .returns(sum_type),
    );
    registry.add(double("-", |a, b| a - b));

    registry.add(integer("*", i128::saturating_mul));
    registry.add(
        decimal("*", Decimal::checked_mul)
            .with_loop(|args, _| decimal_lanes::product(args))
            .returns(product_type),
    );
    registry.add(double("*", |a, b| a * b));

    registry.add(
        Function::strict("/", divide)
            .when(|args| args.len() == 2 && all_exact(args))
            .prepare(pass_scale_increment)
            .returns(quotient_type),
    );
    registry.add(double_division("/", |a, b| a / b).prints(|site| {
        Some(site.most_decimals()? + site.options.div_precision_increment)
            .filter(|digits| *digits <= Decimal::MAX_SCALE)
    }));

    registry.add(
        integer_division("DIV", i128::checked_div)
            .over_columns(i64::checked_div)
            .returns(unsigned_if_any_is),
    );
    let whole_quotient =
        |call: &Call, a: Decimal, b: Decimal| decimal_quotient(call, b, a.checked_div_whole(b));
    registry.add(
        Function::strict("DIV", whole_quotient)
            .when(|args| args.iter().any(Expr::is_unsigned))
            .returns(|_| DataType::BIGINT_UNSIGNED),
    );
    registry.add(Function::strict("DIV", whole_quotient).returns(|_| DataType::BIGINT));

    for remainder in [
        integer_division("%", i128::checked_rem).over_columns(i64::checked_rem),
        Function::strict("%", |call: &Call, a: Decimal, b: Decimal| {
            decimal_quotient(call, b, a.checked_rem(b))
        })
        .when(all_exact)
        .returns(|site| site.args[0].digits().max(site.args[1].digits()).into()),
        double_division("%", |a, b| a % b).prints(|site| site.most_decimals()),
    ] {
        registry.add(remainder.also(&["MOD"]));
    }

    registry.add(
        Function::strict("-", |n: i128| -n)
            .when(|args| first_is_integer(args) && !negates_to_decimal(&args[0]))
            .returns(|_| DataType::BIGINT),
    );
    registry.add(Function::strict("-", |n: Decimal| -n).when(first_is_exact));
    registry.add(Function::strict("-", |n: f64| -n).prints(|site| site.most_decimals()));

    registry.add(Function::strict("ABS", i128::abs).when(first_is_integer));
    registry.add(Function::strict("ABS", Decimal::abs).when(first_is_exact));
    registry.add(Function::strict("ABS", f64::abs).prints(|site| site.most_decimals()));
}

trait Operation<T>: Fn(T, T) -> T + Copy + Send + Sync + 'static {}
impl<T, F: Fn(T, T) -> T + Copy + Send + Sync + 'static> Operation<T> for F {}

fn integer(name: &'static str, operation: impl Operation<i128>) -> Function {
    Function::strict(name, operation)
        .over_columns(move |a: i64, b: i64| operation(a.into(), b.into()).try_into().ok())
        .when(all_integers)
        .returns(unsigned_if_any_is)
}

fn integer_division(name: &'static str, operation: fn(i128, i128) -> Option<i128>) -> Function {
    let body = move |call: &Call, a: i128, b: i128| {
        if b == 0 { call.division_by_zero() } else { Ok(operation(a, b)) }
    };
    Function::strict(name, body).when(all_integers)
}

fn decimal(name: &'static str, operation: fn(Decimal, Decimal) -> Option<Decimal>) -> Function {
    let body = move |call: &Call, a: Decimal, b: Decimal| {
        operation(a, b).ok_or_else(|| call.out_of_range())
    };
    Function::strict(name, body).when(all_exact)
}

fn double(name: &'static str, operation: impl Operation<f64>) -> Function {
    Function::strict(name, operation)
        .over_columns(move |a, b| finite(operation(a, b)))
        .prints(|site| site.most_decimals())
}

fn double_division(name: &'static str, operation: impl Operation<f64>) -> Function {
    let body = move |call: &Call, a: f64, b: f64| {
        if b == 0.0 { call.division_by_zero() } else { Ok(Some(operation(a, b))) }
    };
    Function::strict(name, body).over_columns(move |a, b| finite(operation(a, b)))
}

fn all_integers(args: &[Expr]) -> bool {
    args.iter().all(|arg| matches!(arg.numeric_class(), Class::Int | Class::UInt))
}

fn all_exact(args: &[Expr]) -> bool {
    args.iter().all(|arg| arg.numeric_class() != Class::Double)
}

/// A function of one number reads a date or a bit literal as a double, unlike an operator on two.
pub(super) fn first_is_integer(args: &[Expr]) -> bool {
    args[0].is_number() && matches!(args[0].data_type.class(), Class::Int | Class::UInt)
}

pub(super) fn first_is_exact(args: &[Expr]) -> bool {
    first_is_integer(args) || args[0].data_type.class() == Class::Decimal
}

/// MySQL widens a constant whose negation would not be a BIGINT, and any negative one.
fn negates_to_decimal(arg: &Expr) -> bool {
    let constant = arg.as_constant().and_then(Value::as_integer);
    constant.is_some_and(|constant| constant < 0 || i64::try_from(-constant).is_err())
}

fn finite(number: f64) -> Option<f64> {
    number.is_finite().then_some(number)
}

fn unsigned_if_any_is(site: &CallSite) -> DataType {
    integer_type(site.args.iter().any(Expr::is_unsigned))
}

fn difference_type(site: &CallSite) -> DataType {
    if site.options.sql_mode.contains(SqlMode::NO_UNSIGNED_SUBTRACTION) {
        return DataType::BIGINT;
    }
    unsigned_if_any_is(site)
}

fn sum_type(site: &CallSite) -> DataType {
    let widest = site.args[0].digits().max(site.args[1].digits());
    Digits { whole: widest.whole + 1, ..widest }.into()
}

fn product_type(site: &CallSite) -> DataType {
    let a = site.args[0].digits();
    let b = site.args[1].digits();
    Digits { whole: a.whole + b.whole, scale: a.scale + b.scale }.into()
}

fn quotient_type(site: &CallSite) -> DataType {
    let a = site.args[0].digits();
    let b = site.args[1].digits();
    let scale = a.scale.saturating_add(site.options.div_precision_increment);
    Digits { whole: a.whole + b.scale, scale }.into()
}

const DEFAULT_SCALE_INCREMENT: u8 = 4;

/// `div_precision_increment` becomes a third argument when it is not the usual one.
fn pass_scale_increment(site: &mut CallSite) -> Result<()> {
    let increment = site.options.div_precision_increment;
    if increment != DEFAULT_SCALE_INCREMENT {
        site.args.push(Expr::literal(Value::Int(increment.into())));
    }
    Ok(())
}

fn divide(
    call: &Call,
    a: Decimal,
    b: Decimal,
    increment: Omittable<u64>,
) -> Result<Option<Decimal>> {
    let increment = increment.0.map_or(DEFAULT_SCALE_INCREMENT, |increment| increment as u8);
    decimal_quotient(call, b, a.checked_div(b, increment))
}

fn decimal_quotient(
    call: &Call,
    divisor: Decimal,
    result: Option<Decimal>,
) -> Result<Option<Decimal>> {
    match result {
        None if divisor.is_zero() => call.division_by_zero(),
        None => Err(call.out_of_range()),
        quotient => Ok(quotient),
    }
}

//! `CEIL`, `FLOOR`, `ROUND` and `TRUNCATE`.

use reckon_types::{DataType, Decimal, Rounding, Value};

use super::Registry;
use super::arithmetic::{first_is_exact, first_is_integer};
use crate::build::Digits;
use crate::function::{CallSite, Parameter};
use crate::{Expr, Function};

pub(super) fn register(registry: &mut Registry) {
    let mut to_whole = |name, synonyms, rounding, double: fn(f64) -> f64| {
        for overload in [
            Function::strict(name, |n: i128| n).when(first_is_integer),
            Function::strict(name, move |n: Decimal| n.round(0, rounding))
                .when(first_is_exact)
                .returns(whole_type),
            Function::strict(name, double),
        ] {
            registry.add(overload.also(synonyms));
        }
    };
    to_whole("CEIL", &["CEILING"], Rounding::Ceiling, f64::ceil);
    to_whole("FLOOR", &[], Rounding::Floor, f64::floor);

    let mut to_places = |name, rounding, double: fn(f64) -> f64| {
        let integer = move |n: i128, places: i64| match clamped(places) {
            0.. => n,
            places => Decimal::from_i128(n, 0).round(places, rounding).to_i128(),
        };
        let decimal = move |n: Decimal, places: i64| n.round(clamped(places), rounding);
        let double = move |n: f64, places: i64| round_double(n, clamped(places), double);
        registry.add(Function::strict(name, integer).when(first_is_integer));
        registry.add(Function::strict(name, decimal).when(first_is_exact).returns(rounded_type));
        registry.add(Function::strict(name, double));
    };
    to_places("ROUND", Rounding::HalfUp, f64::round_ties_even);
    to_places("TRUNCATE", Rounding::TowardZero, f64::trunc);
    registry.add(Function::rewrite("ROUND", &[Parameter::ANY], |mut args, options| {
        args.push(Expr::literal(Value::Int(0)));
        Expr::call("ROUND", args, options)
    }));
}

/// Beyond the range of any number, more places change nothing.
fn clamped(places: i64) -> i32 {
    places.clamp(-400, 400) as i32
}

pub(super) fn round_double(number: f64, places: i32, to_whole: fn(f64) -> f64) -> f64 {
    let unit = 10f64.powf(places.abs().into());
    match places {
        ..0 if unit.is_infinite() => 0.0,
        ..0 => to_whole(number / unit) * unit,
        _ if !(number * unit).is_finite() => number,
        _ => to_whole(number * unit) / unit,
    }
}

fn whole_type(site: &CallSite) -> DataType {
    let digits = site.args[0].digits();
    match digits.whole + u8::from(digits.scale > 0) {
        ..=17 => DataType::BIGINT,
        whole => Digits { whole, scale: 0 }.into(),
    }
}

/// The scale shrinks only if the number of places is known when the call is bound.
fn rounded_type(site: &CallSite) -> DataType {
    let Digits { whole, scale } = site.args[0].digits();
    let places = match site.args[1].as_constant() {
        Some(_) => site.constant_integer(1).unwrap_or(0),
        None => scale.into(),
    };
    let carry = u8::from(site.name == "ROUND" && places < scale.into());
    Digits { whole: whole + carry, scale: places.clamp(0, scale.into()) as u8 }.into()
}

//! Powers, logarithms and trigonometry.

use std::f64::consts::PI;

use super::Registry;
use crate::function::Call;
use crate::{Function, errors};

pub(super) fn register(registry: &mut Registry) {
    registry.add(Function::strict("SIGN", |x: f64| i64::from(x > 0.0) - i64::from(x < 0.0)));
    registry.add(Function::strict("POW", f64::powf).also(&["POWER"]));
    registry.add(Function::strict("SQRT", |x: f64| (x >= 0.0).then(|| x.sqrt())));
    registry.add(Function::strict("EXP", f64::exp));

    let logarithm = |name, log: fn(f64) -> f64| {
        Function::strict(name, move |call: &Call, x: f64| {
            if x > 0.0 { Ok(Some(log(x))) } else { call.raise(errors::invalid_logarithm()) }
        })
    };
    registry.add(logarithm("LN", f64::ln).also(&["LOG"]));
    registry.add(logarithm("LOG2", f64::log2));
    registry.add(logarithm("LOG10", f64::log10));
    registry.add(Function::strict("LOG", |call: &Call, base: f64, x: f64| {
        if x <= 0.0 || base <= 0.0 || base == 1.0 {
            return call.raise(errors::invalid_logarithm());
        }
        Ok(Some(x.ln() / base.ln()))
    }));

    registry.add(Function::strict("PI", || PI).prints(|_| Some(6)));
    registry.add(Function::strict("SIN", f64::sin));
    registry.add(Function::strict("COS", f64::cos));
    registry.add(Function::strict("TAN", f64::tan));
    registry.add(Function::strict("COT", |x: f64| 1.0 / x.tan()));
    registry.add(Function::strict("ASIN", |x: f64| (x.abs() <= 1.0).then(|| x.asin())));
    registry.add(Function::strict("ACOS", |x: f64| (x.abs() <= 1.0).then(|| x.acos())));
    registry.add(Function::strict("ATAN", f64::atan).also(&["ATAN2"]));
    registry.add(Function::strict("ATAN", f64::atan2).also(&["ATAN2"]));
    registry.add(Function::strict("DEGREES", |x: f64| x * (180.0 / PI) + 0.0));
    registry.add(Function::strict("RADIANS", |x: f64| x * (PI / 180.0) + 0.0));
}

//! Functions that must run again for every row: `RAND`, `SLEEP` and `BENCHMARK`.

use std::time::Duration;

use reckon_error::{Result, wrong_arguments};
use reckon_types::Value;

use super::{Registry, SeededRandom};
use crate::eval::{Cell, Evaluator};
use crate::function::{Call, Kind, Parameter, Volatility};
use crate::{Expr, Function, errors};

pub(super) fn register(registry: &mut Registry) {
    registry.add(Function::strict("RAND", fastrand::f64).volatility(Volatility::Random));
    registry.add(
        Function::strict("RAND", next_in_sequence)
            .when(|args| args[0].is_row_independent())
            .volatility(Volatility::Session),
    );
    registry.add(Function::strict("RAND", |seed: Option<u64>| {
        SeededRandom::new(seed.unwrap_or(0) as u32).next()
    }));

    registry.add(Function::strict("SLEEP", sleep).volatility(Volatility::Session));
    registry.add(
        Function::lazy("BENCHMARK", &[Parameter::one(Kind::Integer), Parameter::ANY], benchmark)
            .volatility(Volatility::Session),
    );
}

/// Each `RAND(constant)` in a statement has a sequence of its own.
fn next_in_sequence(call: &Call, seed: Option<u64>) -> f64 {
    let seed = seed.unwrap_or(0) as u32;
    let mut generators = call.cx.memo.generators.lock();
    let key = (call.args.as_ptr().addr(), seed);
    generators.entry(key).or_insert_with(|| SeededRandom::new(seed)).next()
}

fn sleep(call: &Call, seconds: Option<f64>) -> Result<i64> {
    /// Far enough off to be for ever, and near enough to add to a clock.
    const LONGEST_SECONDS: f64 = 1e9;
    match seconds {
        Some(seconds) if seconds >= 0.0 => {
            let duration = Duration::from_secs_f64(seconds.abs().min(LONGEST_SECONDS));
            call.cx.ledger.sleep(duration)?;
        }
        _ if call.cx.sql_mode.is_strict() => return Err(wrong_arguments("sleep.")),
        _ => call.cx.warn(wrong_arguments("sleep.")),
    }
    Ok(0)
}

fn benchmark(evaluator: &Evaluator, args: &[Expr]) -> Result<Value> {
    let count = match evaluator.value(&args[0], None)?.cell(0) {
        Cell::UInt(count) => count,
        Cell::Int(count) if count >= 0 => count.unsigned_abs(),
        Cell::Int(count) => {
            evaluator.cx.warn(errors::wrong_value_for_function("count", count, "benchmark"));
            return Ok(Value::Null);
        }
        _ => return Ok(Value::Null),
    };
    for _ in 0..count {
        evaluator.cx.check()?;
        std::hint::black_box(evaluator.value(&args[1], None)?);
    }
    Ok(Value::Int(0))
}

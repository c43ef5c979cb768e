//! `GREATEST` and `LEAST`.

use std::cmp::Ordering;

use reckon_error::Result;
use reckon_types::{Class, DataType, DateTime, Value, convert};

use super::Registry;
use crate::build::{Derivation, unify};
use crate::eval::{Cast, Cell};
use crate::function::{Call, CallSite, Rest};
use crate::{CastMode, Expr, Function, common_type, errors};

/// Whether a value that compares so with the best so far takes its place.
type Replaces = fn(Ordering) -> bool;

pub(super) fn register(registry: &mut Registry) {
    // Of two that are equal, GREATEST takes the later and LEAST the earlier.
    let greatest: Replaces = Ordering::is_ge;
    for (name, replaces) in [("GREATEST", greatest), ("LEAST", Ordering::is_lt)] {
        let of_one_class = move |call: &Call, first: Cell, second: Cell, rest: Rest<Cell>| {
            let collation = call.data_type.collation();
            Value::from(rest.after(second).fold(first, |best, next| {
                if next.compare(best, collation).is_some_and(replaces) { next } else { best }
            }))
        };
        let of_dates =
            move |call: &Call, _: Cell, _: Cell, _: Rest<Cell>| extreme_date(call, replaces);
        registry.add(
            Function::strict(name, of_dates)
                .when(mixes_dates)
                .returns(|site| common_type(&Vec::from_iter(&site.args)).unwrap_or(site.text(29)))
                .spells_time(|site| most_fraction_digits(&site.args)),
        );
        registry.add(
            Function::strict(name, of_one_class)
                .prepare(unify_args)
                .prints(|site| site.args[0].format.decimals),
        );
    }
}

fn unify_args(site: &mut CallSite) -> Result<()> {
    let operation = site.name.to_ascii_lowercase();
    if site.args.iter().any(|arg| arg.data_type.class() == Class::Bytes) {
        Derivation::of_comparison(&Vec::from_iter(&site.args), &operation)?;
    }
    site.args = unify(std::mem::take(&mut site.args), &operation)?.0;
    Ok(())
}

fn mixes_dates(args: &[Expr]) -> bool {
    args.iter().any(|arg| arg.data_type.class() == Class::DateTime)
        && args.iter().any(|arg| arg.is_number() || arg.data_type.class() == Class::Bytes)
}

fn most_fraction_digits(args: &[Expr]) -> u8 {
    args.iter().map(Expr::fraction_digits).max().unwrap_or(0)
}

/// Dates among strings and numbers are compared as dates, but the result is a string. If the winner
/// is no date, they are all compared as strings after all.
fn extreme_date(call: &Call, replaces: Replaces) -> Result<Value> {
    let positions = 0..call.args.len();
    let moments = positions.clone().map(|at| {
        let moment = match call.datetime(at, call.cell(at))? {
            Some(moment) if !moment.is_allowed(call.cx.sql_mode) => {
                call.raise(errors::incorrect_temporal("date", moment))?
            }
            other => other,
        };
        Ok(moment.unwrap_or_default())
    });
    let moments = moments.collect::<Result<Vec<DateTime>>>()?.into_iter();
    let best = moments.reduce(|best, next| if replaces(next.cmp(&best)) { next } else { best });
    if let Some(moment) = best.filter(|moment| !moment.is_zero()) {
        let has_time = |arg: &Expr| arg.data_type.is_temporal() && arg.data_type != DataType::Date;
        let shown_as = match call.args.iter().any(has_time) {
            true => DataType::DateTime { fsp: most_fraction_digits(call.args) },
            false => DataType::Date,
        };
        return Ok(convert::to_text(&moment.into(), &shown_as).into_owned().into());
    }
    let texts = positions.map(|at| {
        let from = &call.args[at].data_type;
        Cast { from, to: call.data_type, mode: CastMode::Implicit, cx: call.cx }
            .apply(call.cell(at))
    });
    let wins =
        |next: &Value, best: &Value| replaces(next.compare(best, call.data_type.collation()));
    let texts = texts.collect::<Result<Vec<_>>>()?.into_iter();
    Ok(texts.reduce(|best, next| if wins(&next, &best) { next } else { best }).unwrap_or_default())
}

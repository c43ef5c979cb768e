//! Choosing among values, and the logical operators that need no laziness.

use std::cmp::Ordering;

use reckon_error::{Result, unsupported};
use reckon_types::{Class, DataType, Value};

use super::{Registry, exactly};
use crate::build::{Derivation, common_format, unify};
use crate::eval::Cell;
use crate::function::{Call, Parameter, Rest, Site};
use crate::{BindOptions, CompareOp, Expr, ExprKind, Function};

pub(super) fn register(registry: &mut Registry) {
    registry.add(Function::strict("XOR", |a: bool, b: bool| a != b));
    registry.add(Function::strict("IS TRUE", |truth: Option<bool>| truth == Some(true)));
    registry.add(Function::strict("IS FALSE", |truth: Option<bool>| truth == Some(false)));
    registry.add(Function::rewrite("ISNULL", &[Parameter::ANY], |args, _| {
        exactly(args).map(|[input]| Expr::is_null(input))
    }));

    registry.add(
        Function::rewrite("IF", &[Parameter::ANY; 3], |args, _| {
            let [condition, then, otherwise] = exactly(args)?;
            Expr::choice(vec![(condition, then)], Some(otherwise), "if")
        })
        .takes_json(),
    );
    registry.add(
        Function::rewrite("NULLIF", &[Parameter::ANY; 2], |args, options| {
            let [value, unwanted] = exactly(args)?;
            value.shared(|value| {
                let is_unwanted = Expr::compare(CompareOp::Eq, value.clone(), unwanted)?;
                let value = match value.data_type.is_temporal() {
                    true => value.into_text(options.connection_collation),
                    false => value,
                };
                Expr::choice(vec![(is_unwanted, Expr::literal(Value::Null))], Some(value), "nullif")
            })
        })
        .takes_json(),
    );
    let (two, one_or_more) = ([Parameter::ANY; 2], [Parameter::ANY, Parameter::REST]);
    registry
        .add(Function::rewrite("IFNULL", &two, |args, _| coalesce(args, "ifnull")).takes_json());
    registry.add(
        Function::rewrite("COALESCE", &one_or_more, |args, _| coalesce(args, "coalesce"))
            .takes_json(),
    );

    let two_or_more = [Parameter::ANY, Parameter::ANY, Parameter::REST];
    // Of two that are equal, GREATEST takes the later and LEAST the earlier.
    let greatest: fn(Ordering) -> bool = Ordering::is_ge;
    for (name, replaces) in [("GREATEST", greatest), ("LEAST", Ordering::is_lt)] {
        let body = move |call: &Call, first: Cell, second: Cell, rest: Rest<Cell>| {
            let collation = call.data_type.collation();
            Value::from([second].into_iter().chain(rest.iter()).fold(first, |best, next| {
                if next.compare(best, collation).is_some_and(replaces) { next } else { best }
            }))
        };
        registry
            .add(Function::strict(name, body).when(|args| !mixes_dates(args)).prepare(unify_args));
    }
    registry.add(Function::rewrite("GREATEST", &two_or_more, |args, options| {
        extreme_date("GREATEST", args, options)
    }));
    registry.add(Function::rewrite("LEAST", &two_or_more, |args, options| {
        extreme_date("LEAST", args, options)
    }));
}

fn coalesce(args: Vec<Expr>, operation: &str) -> Result<Expr> {
    let nullable = args.iter().all(|arg| arg.nullable);
    let format = common_format(&Vec::from_iter(&args), &DataType::Double);
    let (args, data_type, coercibility) = unify(args, operation)?;
    let format = if data_type.class() == Class::Double { format } else { Default::default() };
    Ok(Expr { format, ..Expr::new(ExprKind::Coalesce(args), data_type, nullable) }
        .derived(coercibility)
        .fold())
}

fn unify_args(site: &mut Site) -> Result<()> {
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

/// Dates among strings are compared as dates, but the result is a string.
fn extreme_date(name: &str, args: Vec<Expr>, options: &BindOptions) -> Result<Expr> {
    if args.iter().any(Expr::is_number) {
        return Err(unsupported(format!("{name} of dates and numbers")));
    }
    let fsp = args.iter().map(Expr::fraction_digits).max().unwrap_or(0);
    let dates: Vec<_> = args.iter().filter(|arg| arg.data_type.is_temporal()).collect();
    let date_type = match crate::common_type(&dates)? {
        DataType::Date => DataType::Date,
        _ => DataType::DateTime { fsp },
    };
    let args = args.into_iter().map(|arg| arg.into_comparable(date_type.clone(), false)).collect();
    Ok(Expr::call(name, args, options)?.into_text(options.connection_collation))
}

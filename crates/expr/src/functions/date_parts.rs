//! Taking dates and times apart.

use reckon_error::Result;
use reckon_types::{DataType, DateTime, IntSize, Time, Value, convert};

use super::units::{Field, Unit};
use super::weeks::WeekMode;
use super::{Registry, exactly};
use crate::eval::Cell;
use crate::function::{Call, Parameter};
use crate::{CastTarget, Expr, ExprKind, Function, errors};

pub(super) fn register(registry: &mut Registry) {
    registry.add(Function::rewrite("DATE", &[Parameter::ANY], |args, _| {
        exactly(args).and_then(|[moment]| Expr::cast(moment, CastTarget::Date))
    }));
    registry.add(
        Function::strict("YEAR", |date: DateTime| u64::from(date.year()))
            .returns(|_| DataType::Int { size: IntSize::Small, unsigned: true }),
    );
    let quarter = |date: DateTime| i64::from(date.month().div_ceil(3));
    registry.add(Function::strict("QUARTER", quarter));
    registry.add(Function::strict("MONTH", |date: DateTime| i64::from(date.month())));
    registry
        .add(Function::strict("DAY", |date: DateTime| i64::from(date.day())).also(&["DAYOFMONTH"]));
    registry.add(Function::strict("HOUR", |time: Time| i64::from(time.hour())));
    registry.add(Function::strict("MINUTE", |time: Time| i64::from(time.minute())));
    registry.add(Function::strict("SECOND", |time: Time| i64::from(time.second())));
    registry.add(Function::strict("MICROSECOND", |time: Time| i64::from(time.microsecond())));

    // What a comparison puts around a constant that is not of the kind that it is compared with.
    registry.add(Function::strict(
        "NOT A",
        |call: &Call, misfit: Cell, kind: &[u8]| -> Result<_> {
            let value = Value::from(misfit);
            let text = convert::to_text(&value, call.data_type);
            call.cx
                .raise(errors::incorrect_temporal(errors::excerpt(kind), errors::excerpt(&text)))?;
            Ok(value)
        },
    ));

    registry.add(
        Function::strict("EXTRACT", extract_from_date)
            .when(|args| Unit::of(&args[0]).is_ok_and(Unit::is_of_date)),
    );
    registry.add(Function::strict("EXTRACT", extract_from_time).prepare(|site| {
        if site.args[1].clone().into_original().is_json() {
            site.convert(1, Expr::into_time);
        }
        Unit::of(&site.args[0]).map(drop)
    }));
}

fn extract_from_date(call: &Call, unit: &[u8], date: DateTime) -> Result<Option<i64>> {
    let unit = Unit::parse(unit)?;
    if unit.first == Field::Week && call.in_calendar(date)?.is_none() {
        return Ok(None);
    }
    Ok(Some(join_fields(unit, date, Time::ZERO)))
}

fn extract_from_time(call: &Call, unit: &[u8], source: Cell) -> Result<Option<i64>> {
    let (source, from) = call.typed(1, source);
    let (time, problem) = convert::to_time_at(&source, &from, call.cx.clock());
    problem.map_or(Ok(()), |problem| call.cx.raise(problem.error))?;
    // MySQL drops the day of a literal or a cast, and reports that of anything else with a date.
    let date = match (&source, &call.args[1].kind) {
        (_, ExprKind::Constant(Value::DateTime(_)) | ExprKind::Cast { .. }) => None,
        (Value::DateTime(moment), _) => Some(*moment),
        _ => Time::parse(&convert::to_text(&source, &from))
            .filter(|parsed| parsed.dropped_date)
            .and(DateTime::parse(&convert::to_text(&source, &from)))
            .map(|parsed| parsed.value),
    };
    let date = date.unwrap_or(DateTime::ZERO);
    let unit = Unit::parse(unit)?;
    Ok(time.map(|time| join_fields(unit, date, time) * if time.is_negative() { -1 } else { 1 }))
}

/// Writes the unit's fields side by side, as the digits of one number.
fn join_fields(unit: Unit, date: DateTime, time: Time) -> i64 {
    unit.fields().fold(0, |number, field| {
        let value = match field {
            Field::Year => date.year(),
            Field::Quarter => date.month().div_ceil(3),
            Field::Month => date.month(),
            Field::Week => WeekMode::SUNDAY.week(date) as u32,
            Field::Day => date.day(),
            Field::Hour => time.hour(),
            Field::Minute => time.minute(),
            Field::Second => time.second(),
            Field::Microsecond => time.microsecond(),
        };
        number * if field == Field::Microsecond { 1_000_000 } else { 100 } + i64::from(value)
    })
}

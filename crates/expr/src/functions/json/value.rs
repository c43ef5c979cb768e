//! `JSON_VALUE(document, path, NULL of the wanted type, on empty, default, on error, default)`.
//!
//! Each `on` is one of the strings `NULL`, `ERROR` and `DEFAULT`.

use reckon_error::{Error, Level, Result};
use reckon_types::json::Json;
use reckon_types::{Assign, BlobSize, Class, DataType, SqlMode, Value, convert};

use super::{Registry, errors, function, or_null};
use crate::eval::Cell;
use crate::function::{Call, CallSite, Volatility};
use crate::{Context, Expr};

const WANTED: usize = 2;
const ON_EMPTY: usize = 3;
const ON_ERROR: usize = 5;

pub(super) fn register(registry: &mut Registry) {
    let json_value = function("JSON_VALUE", json_value).taking(7..=7).prepare(convert_defaults);
    // A date may name a time zone.
    registry.add(json_value.returns(wanted_type).volatility(Volatility::Statement));
}

fn wanted_type(site: &CallSite) -> DataType {
    match site.args[WANTED].data_type {
        DataType::String { length: 0, collation, .. } => DataType::text(BlobSize::Long, collation),
        ref other => other.clone(),
    }
}

fn convert_defaults(site: &mut CallSite) -> Result<()> {
    let to = wanted_type(site);
    for default in [ON_EMPTY + 1, ON_ERROR + 1] {
        let given = &site.args[default];
        let Some(value) = given.as_constant() else {
            return Err(reckon_error::wrong_arguments("json_value"));
        };
        let cell = Assign::new("json_value", site.options.sql_mode);
        site.args[default] = match convert::assign(value, &given.data_type, &to, &cell) {
            (_, Some(problem)) if problem.level != Level::Note => {
                return Err(match convert::to_double(value, &given.data_type).1 {
                    Some(no_number) if to.is_numeric() => no_number.error,
                    _ if to == DataType::Json => problem.error,
                    _ => out_of_range(&to),
                });
            }
            (value, _) => Expr::constant(value, to.clone()),
        };
    }
    Ok(())
}

fn out_of_range(to: &DataType) -> Error {
    let kind = match to.class() {
        Class::Int => "SIGNED",
        Class::UInt => "UNSIGNED",
        Class::Bytes => "STRING",
        _ => to.name(),
    };
    crate::errors::out_of_range(kind.to_ascii_uppercase(), "json_value")
}

fn json_value(call: &Call) -> Result<Option<Value>> {
    let fall_back = |on: usize, error: Error| match call.cell(on) {
        Cell::Bytes(b"ERROR") => Err(error),
        _ => Ok(Some(call.cell(on + 1).into())),
    };
    let document = match call.document(0) {
        Err(error) if call.args[0].data_type.is_textual() && call.json_text(0).is_ok() => {
            return fall_back(ON_ERROR, error.clone()).inspect(|_| call.cx.warn(error));
        }
        read => or_null!(read),
    };
    let mut found = or_null!(call.path(1)).find(Json::read(&document), call.cx);
    match (found.next(), found.next()) {
        (None, _) => fall_back(ON_EMPTY, errors::no_value("json_value")),
        (_, Some(_)) => fall_back(ON_ERROR, errors::several_values("json_value")),
        (Some(Json::Null), _) => Ok(None),
        (Some(only), _) => match to_sql(only, call.data_type, cell("json_value", call.cx)) {
            Ok(value) => Ok(Some(value)),
            Err(_) => fall_back(ON_ERROR, out_of_range(call.data_type)),
        },
    }
}

pub(super) fn cell<'a>(column: &'a str, cx: &'a Context) -> Assign<'a> {
    Assign {
        clock: cx.clock(),
        ..Assign::new(column, cx.sql_mode.with(SqlMode::STRICT_ALL_TABLES))
    }
}

/// The value that a column of type `to` takes for it. Rounding is no fault.
pub(super) fn to_sql(json: Json, to: &DataType, cell: Assign) -> Result<Value> {
    let (value, from) = match (json, json.to_sql()) {
        _ if *to == DataType::Json => return json.to_document().map(Value::from),
        (Json::String(_), Some(text)) if !to.is_numeric() => text,
        _ if to.is_textual() => (json.to_unquoted_text().into(), DataType::JSON_TEXT),
        _ => (json.to_document()?.into(), DataType::Json),
    };
    match convert::assign(&value, &from, to, &cell) {
        (_, Some(problem)) if problem.level != Level::Note => Err(problem.error),
        (value, _) => Ok(value),
    }
}

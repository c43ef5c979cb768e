//! `JSON_TABLE`: the rows that a document makes.

use reckon_error::{Error, Kind, Result, sql_errors};
use reckon_types::json::{self, Builder, Json};
use reckon_types::{Assign, DataType, NumberFormat, Value, convert};

use super::arguments::document_in;
use super::path::Path;
use super::value::{cell, to_sql};
use crate::errors::invalid_json_text;
use crate::{Context, Expr};

sql_errors! {
    invalid_default(column) = 1067, "42000", "Invalid default value for '{column}'";
    missing_value(column) = 3665, "22035", "Missing value for JSON_TABLE column '{column}'";
    no_scalar(column) = 3666, "2203F", "Can't store an array or an object in the scalar JSON_TABLE column '{column}'";
    out_of_range(column) = 3669, "22003", "Value is out of range for JSON_TABLE's column '{column}'";
}

#[derive(Clone, Debug, PartialEq)]
pub struct JsonTable {
    pub document: Expr,
    pub rows: JsonRows,
    /// In the order in which they were written, whatever their nesting.
    pub columns: Vec<JsonColumn>,
}

/// A path, each of whose values makes a row, or as many as the paths nested in it make.
#[derive(Clone, Debug, PartialEq)]
pub struct JsonRows {
    path: Path,
    /// Positions in [`JsonTable::columns`].
    pub columns: Vec<usize>,
    pub nested: Vec<JsonRows>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct JsonColumn {
    pub name: String,
    pub data_type: DataType,
    pub format: NumberFormat,
    kind: ColumnKind,
}

#[derive(Clone, Debug, PartialEq)]
enum ColumnKind {
    Ordinality,
    Exists(Path),
    /// `None` in a fallback raises the error.
    Value {
        path: Path,
        on_empty: Option<Value>,
        on_error: Option<Value>,
    },
}

impl JsonRows {
    pub fn new(path: &[u8]) -> Result<Self> {
        Ok(Self { path: Path::parse(path)?, columns: Vec::new(), nested: Vec::new() })
    }
}

impl JsonColumn {
    pub fn ordinality(name: &str) -> Self {
        Self::new(name, DataType::BIGINT, NumberFormat::default())
    }

    /// It counts rows, until it is given a path.
    pub fn new(name: &str, data_type: DataType, format: NumberFormat) -> Self {
        Self { name: name.into(), data_type, format, kind: ColumnKind::Ordinality }
    }

    pub fn exists(self, path: &[u8]) -> Result<Self> {
        Ok(Self { kind: ColumnKind::Exists(Path::parse(path)?), ..self })
    }

    /// A fallback, `ON EMPTY` and then `ON ERROR`, is JSON text, or `None` for `ERROR`.
    pub fn value(self, path: &[u8], fallbacks: [Option<&[u8]>; 2], cx: &Context) -> Result<Self> {
        let default = |text| {
            let invalid = |reason: &str, at| invalid_json_text(1, "JSON_TABLE", reason, at);
            let document = json::parse(text).map_err(|why| why.into_error(invalid))?;
            match Json::read(&document) {
                json if !json.is_scalar() && self.data_type != DataType::Json => {
                    Err(invalid_default(&self.name))
                }
                json => self.convert(json, cx),
            }
        };
        let [on_empty, on_error] = fallbacks.map(|text| text.map(default).transpose());
        let kind = ColumnKind::Value {
            path: Path::parse(path)?,
            on_empty: on_empty?,
            on_error: on_error?,
        };
        Ok(Self { kind, ..self })
    }

    fn convert(&self, json: Json, cx: &Context) -> Result<Value> {
        let worded = |error: Error| match error.kind() {
            Kind::InvalidCast => error,
            _ => out_of_range(&self.name),
        };
        match json {
            Json::Null => Ok(Value::Null),
            _ if !json.is_scalar() && self.data_type != DataType::Json => {
                Err(no_scalar(&self.name))
            }
            // Unlike elsewhere, a number can be a date or a time.
            _ if self.data_type.is_temporal() => {
                let text = json.to_unquoted_text();
                to_sql(Json::String(&text), &self.data_type, self.cell(cx)).map_err(worded)
            }
            _ => to_sql(json, &self.data_type, self.cell(cx)).map_err(worded),
        }
    }

    fn cell<'a>(&'a self, cx: &'a Context) -> Assign<'a> {
        Assign { format: self.format, ..cell(&self.name, cx) }
    }

    fn read(&self, item: Json, ordinal: i64, cx: &Context) -> Result<Value> {
        match &self.kind {
            ColumnKind::Ordinality => Ok(ordinal.into()),
            ColumnKind::Exists(path) => {
                let exists = path.find(item, cx).next().is_some().into();
                Ok(convert::assign(&exists, &DataType::BIGINT, &self.data_type, &self.cell(cx)).0)
            }
            ColumnKind::Value { path, on_empty, on_error } => {
                let mut found = path.find(item, cx).peekable();
                let converted = match (found.next(), found.peek()) {
                    (None, _) => return on_empty.clone().ok_or_else(|| missing_value(&self.name)),
                    (Some(only), None) => self.convert(only, cx),
                    (first, _) => {
                        self.convert(Builder::from_iter(first.into_iter().chain(found)).array(), cx)
                    }
                };
                converted.or_else(|error| on_error.clone().ok_or(error))
            }
        }
    }
}

type Emit<'a> = &'a mut dyn FnMut(&[Value]);

impl JsonTable {
    /// Calls `emit` with each row that a value of [`Self::document`] makes.
    pub fn each_row(&self, document: &Value, cx: &Context, emit: Emit) -> Result<()> {
        let from = &self.document.data_type;
        let Some(document) = document_in(document.into(), from, "json_table", 0, cx)? else {
            return Ok(());
        };
        let mut row = vec![Value::Null; self.columns.len()];
        let expanded = self.expand(&self.rows, Json::read(&document), &mut row, cx, emit);
        cx.unless_cancelled(expanded.map(drop))
    }

    /// Tells whether it made any row. Sibling paths take turns, each with NULLs for the others.
    fn expand(
        &self,
        rows: &JsonRows,
        parent: Json,
        row: &mut [Value],
        cx: &Context,
        emit: Emit,
    ) -> Result<bool> {
        let mut ordinal = 0;
        for item in rows.path.find(parent, cx) {
            cx.check()?;
            ordinal += 1;
            for &column in &rows.columns {
                row[column] = self.columns[column].read(item, ordinal, cx)?;
                cx.check()?;
            }
            let mut is_emitted = false;
            for nested in &rows.nested {
                is_emitted |= self.expand(nested, item, row, cx, emit)?;
            }
            if !is_emitted {
                emit(row);
            }
        }
        rows.columns.iter().for_each(|&column| row[column] = Value::Null);
        Ok(ordinal > 0)
    }
}

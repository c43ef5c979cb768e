//! The clauses of `JSON_TABLE` and `JSON_VALUE`.

use super::{Expr, TypeName};

#[derive(Clone, Debug, PartialEq)]
pub struct JsonTable {
    pub document: Expr,
    pub rows: JsonRows,
    pub alias: String,
}

/// `path COLUMNS (...)`
#[derive(Clone, Debug, PartialEq)]
pub struct JsonRows {
    pub path: Vec<u8>,
    pub columns: Vec<JsonColumn>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum JsonColumn {
    Ordinality(String),
    /// The fallbacks are `ON EMPTY` and `ON ERROR`. `EXISTS PATH` has none.
    Path {
        name: String,
        data_type: TypeName,
        path: Vec<u8>,
        fallbacks: Option<Box<[JsonFallback; 2]>>,
    },
    Nested(JsonRows),
}

#[derive(Clone, Debug, PartialEq)]
pub enum JsonFallback {
    Null,
    Error,
    Default(Expr),
}

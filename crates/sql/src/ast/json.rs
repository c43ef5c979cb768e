//! The clauses of `JSON_TABLE` and `JSON_VALUE`.

use super::Expr;

/// `ON EMPTY` or `ON ERROR`.
#[derive(Clone, Debug, PartialEq)]
pub enum JsonFallback {
    Null,
    Error,
    Default(Expr),
}

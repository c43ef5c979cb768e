//! MySQL's dialect of SQL: lexer, parser, syntax tree, normalization and digest.

pub mod ast;
mod dialect;
mod digest;

pub use dialect::Dialect;
pub use digest::Digest;

//! MySQL's dialect of SQL: lexer, parser, syntax tree, normalization and digest.
//!
//! Text is bytes, since a dump holds raw bytes inside its strings. The parser never backtracks, so
//! time and memory are linear in the text. [`MAX_NESTING`] and [`MAX_CHAIN`] bound the height of
//! every tree, so code that walks or drops one may recurse.
//!
//! ```
//! use reckon_sql::{Dialect, ast::Statement, normalize, parse_first};
//!
//! let sql = b"SELECT a FROM t WHERE b IN (1, 2); COMMIT";
//! let parsed = parse_first(sql, &Dialect::default())?;
//! assert!(matches!(parsed.statement, Statement::Query(_)));
//! assert_eq!(&sql[parsed.rest..], b" COMMIT");
//! let text = normalize(&sql[parsed.span], &Dialect::default());
//! assert_eq!(text, "select `a` from `t` where `b` in ( ... )");
//! # Ok::<(), reckon_error::Error>(())
//! ```

pub mod ast;
mod dialect;
mod digest;
mod errors;
mod lexer;
mod normalize;
mod parser;
mod passwords;
mod print;
mod quoting;
mod size;
mod token;

pub use dialect::Dialect;
pub use digest::Digest;
pub use lexer::is_blank;
pub use normalize::normalize;
pub use parser::{
    MAX_CHAIN, MAX_NESTING, Parsed, misplaced_parameter, parse_expression, parse_first, parse_query,
};
pub use passwords::{Masked, mask_passwords, mask_unparsed, text_near};
pub use print::{PrintHook, is_condition, print_expr, print_query, print_string};
pub use quoting::{quote_identifier, requote_names};
pub use size::{BYTE_UNITS, parse_bytes};
pub use token::keywords;

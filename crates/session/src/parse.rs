//! From a text to its tree and its digest.

use reckon_error::Result;
use reckon_insight::SqlInfo;
use reckon_sql::{Dialect, Parsed, ast, is_blank, parse_first};

use crate::{errors, kind};

/// A text may have failed to parse for its size, so only this much of it makes its digest.
const INVALID_TEXT_BYTES: usize = 64 << 10;

/// Refuses a text that holds a second statement.
pub(crate) fn only_statement(sql: &[u8], dialect: &Dialect) -> Result<Parsed> {
    let parsed = parse_first(sql, dialect)?;
    let rest = sql[parsed.rest..].trim_ascii_start();
    if is_blank(rest) {
        return Ok(parsed);
    }
    match parse_first(rest, dialect) {
        Ok(Parsed { statement: ast::Statement::Empty, rest: end, .. }) if end == rest.len() => {
            Ok(Parsed { rest: sql.len(), ..parsed })
        }
        _ => Err(errors::second_statement(reckon_sql::text_near(rest, 0, dialect))),
    }
}

/// A text that does not parse has a digest too, so that its cost can be seen.
pub(crate) fn identify(sql: &[u8], parsed: Option<&Parsed>, dialect: &Dialect) -> SqlInfo {
    match parsed {
        Some(it) => SqlInfo::new(&sql[it.span.clone()], dialect, kind::of(&it.statement)),
        None => SqlInfo::new(&sql[..sql.len().min(INVALID_TEXT_BYTES)], dialect, SqlInfo::INVALID),
    }
}

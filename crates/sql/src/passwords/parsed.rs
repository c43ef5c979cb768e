//! The passwords in a statement that parses.

use super::clues::{
    commented_password, is_like_password, mentions_password, quotes_password_statement,
};
use super::masked::Masked;
use crate::Dialect;
use crate::lexer::Lexer;
use crate::token::Kind::*;

/// Hides the passwords of one statement that parses, and strings and comments that spell a
/// statement with one. Other values are left as they are, whatever their columns are called.
pub fn mask_passwords<'a>(sql: &'a [u8], dialect: &Dialect) -> Masked<'a> {
    let mut masked = Masked::new(sql);
    let mut lexer = Lexer::new(sql, dialect);
    let first = lexer.clone().next_token().kind;
    // These two parse even if the keyword in them is misspelt.
    if !matches!(first, SET | PREPARE) && !mentions_password(sql) {
        return masked;
    }
    let mut previous: &[u8] = b"";
    let mut previous_end = 0;
    // IDENTIFIED or SET PASSWORD has been seen.
    let mut sets_password = false;
    // The next value is a password.
    let mut expects_password = false;
    // A statement is being put together from strings, and any later one may be its password.
    let mut hides_all = false;
    loop {
        let token = lexer.next_token();
        if let Some(comment) = commented_password(sql, previous_end..token.start) {
            masked.hide(comment);
        }
        let text = &sql[token.start..token.end];
        match token.kind {
            Eof => return masked,
            Str | NationalStr | HexDigits => {
                hides_all = hides_all || quotes_password_statement(sql, token, dialect);
                if expects_password || hides_all {
                    masked.hide(token.start..token.end);
                }
            }
            IDENTIFIED if matches!(first, CREATE | ALTER) => sets_password = true,
            BY | AS | REPLACE | Equal | Assign => expects_password = sets_password,
            // `PASSWORD('x')` and `OLD_PASSWORD('x')` are calls, though MySQL no longer has them.
            Open => expects_password |= is_password_function(previous),
            // An introducer such as `_utf8mb4` belongs to the value.
            Word if expects_password => {}
            _ => {
                sets_password |= first == SET && is_like_password(text);
                expects_password = false;
            }
        }
        previous = text;
        previous_end = token.end;
    }
}

fn is_password_function(name: &[u8]) -> bool {
    name.eq_ignore_ascii_case(b"password") || name.eq_ignore_ascii_case(b"old_password")
}

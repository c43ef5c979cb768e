//! Hides passwords in text that is about to be stored or logged.

use std::borrow::Cow;

use crate::Dialect;
use crate::lexer::Lexer;
use crate::token::Kind::*;

/// Replaces each password with `<secret>`. It works on tokens, so it also covers statements that
/// do not parse. Queries and DML are left as they are, whatever their columns are called.
pub fn mask_passwords<'a>(sql: &'a [u8], dialect: &Dialect) -> Cow<'a, [u8]> {
    if !mentions_password(sql) {
        return Cow::Borrowed(sql);
    }
    let mut lexer = Lexer::new(sql, dialect);
    let (mut masked, mut copied) = (Vec::new(), 0);
    let (mut leading, mut previous) = (Semicolon, Semicolon);
    let (mut armed, mut previous_was_secret) = (false, false);
    loop {
        let token = lexer.next_token();
        let text = &sql[token.start..token.end];
        if previous == Semicolon {
            (leading, armed) = (token.kind, false);
        }
        let is_dml = matches!(leading, SELECT | WITH | Open | INSERT | REPLACE | UPDATE | DELETE);
        let is_secret = match token.kind {
            Eof => break,
            _ if is_dml => false,
            // The text of a statement to prepare.
            Str if matches!(leading, PREPARE | SET) && holds_password_statement(text) => true,
            Str | NationalStr | HexDigits | Invalid => {
                let introduced = matches!(previous, BY | AS | REPLACE | Equal | Assign | PASSWORD);
                previous_was_secret || (armed && introduced)
            }
            // A password that lacks its quotes, or has the wrong ones.
            Word | QuotedWord | Integer => {
                armed && previous == BY && !text.eq_ignore_ascii_case(b"random")
            }
            _ => false,
        };
        if is_secret {
            masked.extend_from_slice(&sql[copied..token.start]);
            masked.extend_from_slice(b"<secret>");
            copied = token.end;
        } else if token.kind.is_word() && mentions_password(text) {
            // In a table's definition, `password` is a column.
            armed |= token.kind == IDENTIFIED || matches!(leading, SET | CHANGE | START);
            armed |= token.kind == PASSWORD && lexer.clone().next_token().kind == Str;
        }
        (previous, previous_was_secret) = (token.kind, is_secret);
    }
    if copied == 0 {
        return Cow::Borrowed(sql);
    }
    masked.extend_from_slice(&sql[copied..]);
    Cow::Owned(masked)
}

fn mentions_password(text: &[u8]) -> bool {
    contains(text, b"password") || contains(text, b"identified")
}

fn holds_password_statement(string: &[u8]) -> bool {
    contains(string, b"identified") || contains(string, b"set password")
}

/// Case-blind. `word` is in lower case.
fn contains(text: &[u8], word: &[u8]) -> bool {
    text.windows(word.len()).any(|at| at[0] | 0x20 == word[0] && at.eq_ignore_ascii_case(word))
}

//! Signs that a password is near. They allow for slips in typing, and ignore case.

use std::ops::Range;

use crate::Dialect;
use crate::lexer::is_word_byte;
use crate::quoting::unquote;
use crate::token::Kind::*;
use crate::token::Token;

/// Whether either keyword starts anywhere in the text. Every statement is put to this test.
pub(super) fn mentions_password(text: &[u8]) -> bool {
    (0..text.len()).any(|at| match text[at].to_ascii_lowercase() {
        b'p' => starts_with(&text[at..], "passw"),
        b'i' => starts_with(&text[at..], "identif"),
        _ => false,
    })
}

/// Also for the likes of `SOURCE_PASSWORD`.
pub(super) fn is_like_password(word: &[u8]) -> bool {
    (0..word.len()).any(|at| starts_with(&word[at..], "passw")) || resembles(word, "password")
}

pub(super) fn is_like_identified(word: &[u8]) -> bool {
    starts_with(word, "identif") || resembles(word, "identified")
}

/// Whether a token in quotes spells a statement that may have a password, as one for PREPARE may.
pub(super) fn quotes_password_statement(sql: &[u8], token: Token, dialect: &Dialect) -> bool {
    let text = &sql[token.start..token.end];
    let quoted = match token.kind {
        Str | QuotedWord => text,
        NationalStr | UserVar => &text[1..],
        // A quote or a comment that never ends.
        Invalid => return is_password_statement(text),
        _ => return false,
    };
    if !matches!(quoted.first(), Some(b'\'' | b'"' | b'`')) {
        return false;
    }
    let mut unquoted = Vec::new();
    unquote(quoted, dialect, &mut unquoted);
    is_password_statement(&unquoted)
}

/// The comments in a gap between two tokens, if they spell a statement that may have a password.
pub(super) fn commented_password(sql: &[u8], gap: Range<usize>) -> Option<Range<usize>> {
    let text = &sql[gap.clone()];
    is_password_statement(text)
        .then(|| gap.end - text.trim_ascii_start().len()..gap.start + text.trim_ascii_end().len())
}

/// It goes by pairs of words, since the text may be only a piece of a statement.
fn is_password_statement(text: &[u8]) -> bool {
    let is = |word: &[u8], keywords: &[&str]| {
        keywords.iter().any(|keyword| word.eq_ignore_ascii_case(keyword.as_bytes()))
    };
    let words = text.split(|byte| !is_word_byte(*byte)).filter(|word| !word.is_empty());
    let mut pairs = words.clone().zip(words.skip(1));
    let has_pair = pairs.any(|(first, second)| {
        is(first, &["create", "alter"]) && is(second, &["user"])
            || is(first, &["change"]) && is(second, &["master", "replication"])
            || is(first, &["set"]) && is_like_password(second)
            || is(second, &["by", "with"]) && is_like_identified(first)
    });
    has_pair || (0..text.len()).any(|at| starts_with(&text[at..], "password("))
}

fn starts_with(text: &[u8], prefix: &str) -> bool {
    text.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
}

/// Whether the word has the letters of `keyword`, in any order, with at most two missing or extra.
/// A wrong letter counts as one of each.
fn resembles(word: &[u8], keyword: &str) -> bool {
    const MAX_SLIPS: usize = 2;
    if word.len().abs_diff(keyword.len()) > MAX_SLIPS {
        return false;
    }
    let count =
        |text: &[u8], letter| text.iter().filter(|it| it.to_ascii_lowercase() == letter).count();
    let shared: usize =
        (b'a'..=b'z').map(|it| count(word, it).min(count(keyword.as_bytes(), it))).sum();
    word.len() + keyword.len() - 2 * shared <= MAX_SLIPS
}

//! Optimizer hints. To the lexer they are comments, so a bad one cannot fail its statement.

use super::Parser;
use super::cursor::lossy;
use crate::ast::Hint;
use crate::lexer::{is_space, is_word_byte};

impl Parser<'_> {
    /// The hints that directly follow the keyword just consumed.
    pub(super) fn hints(&self) -> Vec<Hint> {
        let gap = self.sql[self.previous_end..self.token.start].trim_ascii_start();
        let Some(comment) = gap.strip_prefix(b"/*+") else { return Vec::new() };
        let end = comment.windows(2).position(|pair| pair == b"*/").unwrap_or(comment.len());
        let mut rest = &comment[..end];
        let mut hints = Vec::new();
        loop {
            take_while(&mut rest, |byte| is_space(byte) || byte == b',');
            if rest.is_empty() {
                return hints;
            }
            let from_here = rest;
            let Some(hint) = hint(&mut rest) else {
                hints.push(Hint::Malformed(lossy(from_here.trim_ascii_end())));
                return hints;
            };
            hints.push(hint);
        }
    }
}

fn hint(rest: &mut &[u8]) -> Option<Hint> {
    let name = lossy(take_while(rest, is_word_byte)).to_ascii_uppercase();
    *rest = rest.trim_ascii_start().strip_prefix(b"(").filter(|_| !name.is_empty())?;
    let mut args = Vec::new();
    loop {
        take_while(rest, separates);
        if let Some(after) = rest.strip_prefix(b")") {
            *rest = after;
            return Some(Hint::Call { name, args });
        }
        args.push(argument(rest)?);
    }
}

fn argument(rest: &mut &[u8]) -> Option<String> {
    let mut value = Vec::new();
    loop {
        match *rest.first()? {
            b'(' => return None,
            byte if byte == b')' || separates(byte) => return Some(lossy(&value)),
            quote @ (b'`' | b'\'' | b'"') => {
                *rest = &rest[1..];
                value.extend(take_while(rest, |byte| byte != quote));
                *rest = rest.get(1..)?;
                if rest.first() == Some(&quote) {
                    value.push(quote);
                }
            }
            byte => {
                value.push(byte);
                *rest = &rest[1..];
            }
        }
    }
}

fn separates(byte: u8) -> bool {
    is_space(byte) || matches!(byte, b',' | b'=')
}

fn take_while<'a>(rest: &mut &'a [u8], wanted: impl Fn(u8) -> bool) -> &'a [u8] {
    let (taken, after) = rest.split_at(rest.iter().take_while(|&&byte| wanted(byte)).count());
    *rest = after;
    taken
}

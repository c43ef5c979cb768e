//! Reduces a statement to the text that its digest is taken of, by TiDB's rules.

use crate::Dialect;
use crate::lexer::{Lexer, is_word_byte};
use crate::quoting::{introducer, unquote};
use crate::token::Kind::{self, *};
use crate::token::Token;

/// The statement in lower case, with one space between tokens, names in backquotes, values as `?`
/// and lists of values as `...`. Comments, hints and a final `;` are dropped. Any bytes will do.
pub fn normalize(sql: &[u8], dialect: &Dialect) -> String {
    // `COUNT (a)` is one statement, whichever mode it ran in.
    let dialect = Dialect { ignore_space: true, ..*dialect };
    let mut normalizer = Normalizer {
        sql,
        dialect,
        lexer: Lexer::new(sql, &dialect),
        out: Vec::with_capacity((sql.len() * 2).min(1024)),
        previous: Eof,
        in_ordering: 0,
    };
    loop {
        let token = normalizer.lexer.next_token();
        if token.kind == Eof {
            return normalizer.finish();
        }
        normalizer.add(token);
        normalizer.previous = token.kind;
    }
}

/// What stands for an introducer such as `_binary`.
const CHARSET_MARK: &str = "(_charset) ";

/// A sign after one of these belongs to its number.
const BEFORE_SIGN: [&str; 11] = ["(", ",", "+", "-", "=", "<", ">", "<=", ">=", "is", "select"];

struct Normalizer<'a> {
    sql: &'a [u8],
    dialect: Dialect,
    lexer: Lexer<'a>,
    /// Every token so far, each followed by a space. Folding rewrites its end, which is
    /// unambiguous because names are quoted.
    out: Vec<u8>,
    previous: Kind,
    /// A bit for each open parenthesis, innermost lowest: whether it is in ORDER BY or GROUP BY.
    in_ordering: u64,
}

impl Normalizer<'_> {
    fn add(&mut self, token: Token) {
        let text = &self.sql[token.start..token.end];
        self.track_ordering(token.kind);
        match token.kind {
            Integer if self.in_ordering & 1 == 1 && matches!(self.previous, BY | Comma) => {
                self.push(text);
            }
            Integer | Fraction | Scientific | HexDigits => {
                self.drop_sign();
                self.push_value();
            }
            NationalStr => {
                self.out.extend_from_slice(CHARSET_MARK.as_bytes());
                self.push_value();
            }
            Str | BitDigits | Question | NULL | Invalid => self.push_value(),
            Star if self.previous == Open => self.push(b"?"),
            USE | FORCE | IGNORE if self.skip_index_hint() => {}
            Word if introducer(text).is_some() => self.out.extend(CHARSET_MARK.as_bytes()),
            Word => self.push_name(text),
            QuotedWord => self.push_quoted_name(text),
            UserVar if matches!(text.get(1), Some(b'`' | b'\'' | b'"')) => {
                self.push_quoted_variable(&text[1..]);
            }
            kind if kind.is_name() && self.sql.get(token.end) == Some(&b'.') => {
                self.push_name(text);
            }
            _ => self.push(text),
        }
    }

    fn track_ordering(&mut self, kind: Kind) {
        match kind {
            BY if matches!(self.previous, ORDER | GROUP) => self.in_ordering |= 1,
            Open => self.in_ordering <<= 1,
            Close => self.in_ordering >>= 1,
            LIMIT | SELECT | UPDATE | Semicolon => self.in_ordering &= !1,
            _ => {}
        }
    }

    fn push(&mut self, text: &[u8]) {
        self.out.extend(text.iter().map(u8::to_ascii_lowercase));
        self.out.push(b' ');
    }

    fn push_name(&mut self, name: &[u8]) {
        self.out.push(b'`');
        if name.is_ascii() {
            self.out.extend(name.iter().map(u8::to_ascii_lowercase));
        } else {
            self.out.extend(String::from_utf8_lossy(name).to_lowercase().as_bytes());
        }
        self.out.extend_from_slice(b"` ");
    }

    fn push_quoted_name(&mut self, quoted: &[u8]) {
        // Doubled quotes stay doubled, so that no name can imitate other tokens.
        let name = &quoted[1..quoted.len() - 1];
        if quoted[0] == b'`' {
            self.push_name(name);
        } else {
            let name = String::from_utf8_lossy(name).replace("\"\"", "\"").replace('`', "``");
            self.push_name(name.as_bytes());
        }
    }

    fn push_quoted_variable(&mut self, quoted: &[u8]) {
        let mut name = Vec::new();
        unquote(quoted, &self.dialect, &mut name);
        self.out.push(b'@');
        if name.iter().all(|&byte| is_word_byte(byte)) {
            self.push(&name);
        } else {
            self.push_name(String::from_utf8_lossy(&name).replace('`', "``").as_bytes());
        }
    }

    /// Writes `?`, or folds it into the value or the row of values before it.
    fn push_value(&mut self) {
        let before = without(&self.out, CHARSET_MARK).unwrap_or(&self.out);
        let list = without(before, ", ").or_else(|| without(before, ") , ( "));
        match list.and_then(|list| without(list, "? ").or_else(|| without(list, "... "))) {
            Some(kept) => {
                self.out.truncate(without(kept, CHARSET_MARK).unwrap_or(kept).len());
                self.push(b"...");
            }
            None => self.push(b"?"),
        }
    }

    fn drop_sign(&mut self) {
        if !matches!(self.previous, Plus | Minus) {
            return;
        }
        let before = &self.out[..self.out.len() - 2];
        let token = before.rsplit(|&byte| byte == b' ').nth(1);
        if token.is_none_or(|token| BEFORE_SIGN.iter().any(|known| known.as_bytes() == token)) {
            self.out.truncate(before.len());
        }
    }

    /// After USE, FORCE or IGNORE: skips the rest if it is an index hint.
    fn skip_index_hint(&mut self) -> bool {
        let mut ahead = self.lexer.clone();
        if !matches!(ahead.next_token().kind, INDEX | KEY) {
            return false;
        }
        while !matches!(ahead.next_token().kind, Close | Eof) {}
        self.lexer = ahead;
        true
    }

    fn finish(mut self) -> String {
        while let Some(kept) = without(&self.out, "; ") {
            self.out.truncate(kept.len());
        }
        self.out.pop();
        String::from_utf8(self.out)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }
}

fn without<'a>(text: &'a [u8], suffix: &str) -> Option<&'a [u8]> {
    text.strip_suffix(suffix.as_bytes())
}

//! Reads JSON text, with MySQL's messages for what is wrong with it.

use std::borrow::Cow;

use reckon_error::Error;

use super::{BYTES_BETWEEN_ASKING, Builder, Json, MAX_DEPTH};
use crate::errors;
use crate::numeral::split_digits;

/// Why a text is no document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Invalid {
    Syntax { reason: &'static str, position: usize },
    TooDeep,
}

impl Invalid {
    /// A syntax error is worded by the caller, who knows where the text came from.
    pub fn into_error(self, syntax: impl FnOnce(&str, usize) -> Error) -> Error {
        match self {
            Self::Syntax { reason, position } => syntax(reason, position),
            Self::TooDeep => errors::json_too_deep(),
        }
    }
}

type Parsed<T = ()> = Result<T, Invalid>;

/// The document that `text` spells. As in MySQL, a zero byte ends the text.
pub fn parse(text: &[u8]) -> Parsed<Vec<u8>> {
    parse_while(text, &|| true)
}

/// As [`parse`], but it fails as soon as `should_continue` is false, which it asks now and then.
pub fn parse_while(text: &[u8], should_continue: &dyn Fn() -> bool) -> Parsed<Vec<u8>> {
    let mut parser = Parser { text, at: 0, should_continue, unasked_bytes: 0 };
    let mut root = Builder::default();
    if parser.skip_space() == 0 {
        return parser.fail("The document is empty.");
    }
    parser.value(0, &mut root)?;
    if parser.skip_space() != 0 {
        return parser.fail("The document root must not be followed by other values.");
    }
    Ok(root.into_bytes())
}

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
    should_continue: &'a dyn Fn() -> bool,
    /// A byte counts once for each level that it is copied up through.
    unasked_bytes: usize,
}

fn fail_at<T>(position: usize, reason: &'static str) -> Parsed<T> {
    Err(Invalid::Syntax { reason, position })
}

impl<'a> Parser<'a> {
    fn fail<T>(&self, reason: &'static str) -> Parsed<T> {
        fail_at(self.at, reason)
    }

    fn peek(&self) -> u8 {
        self.text.get(self.at).copied().unwrap_or(0)
    }

    fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == byte;
        self.at += usize::from(is_next);
        is_next
    }

    /// Gives the byte that follows.
    fn skip_space(&mut self) -> u8 {
        while matches!(self.peek(), b' ' | b'\t' | b'\n' | b'\r') {
            self.at += 1;
        }
        self.peek()
    }

    fn eat_after_space(&mut self, byte: u8) -> bool {
        self.skip_space();
        self.eat(byte)
    }

    /// `depth` counts the arrays and objects around it.
    fn value(&mut self, depth: u8, out: &mut Builder) -> Parsed {
        let start = self.at;
        match self.skip_space() {
            b'[' | b'{' if depth == MAX_DEPTH => return Err(Invalid::TooDeep),
            b'[' => out.push(self.elements(depth + 1)?.array()),
            b'{' => out.push(self.members(depth + 1)?.object()),
            b'"' => out.push(Json::String(&self.string()?)),
            b'n' => out.push(self.word("null", Json::Null)?),
            b't' => out.push(self.word("true", Json::Bool(true))?),
            b'f' => out.push(self.word("false", Json::Bool(false))?),
            _ => out.push(self.number()?),
        }
        self.unasked_bytes += self.at - start;
        if self.unasked_bytes > BYTES_BETWEEN_ASKING {
            self.unasked_bytes = 0;
            if !(self.should_continue)() {
                return self.fail("The parse was stopped.");
            }
        }
        Ok(())
    }

    fn word(&mut self, word: &str, value: Json<'static>) -> Parsed<Json<'static>> {
        if word.bytes().all(|byte| self.eat(byte)) {
            Ok(value)
        } else {
            self.fail("Invalid value.")
        }
    }

    fn elements(&mut self, depth: u8) -> Parsed<Builder> {
        let missing_comma = "Missing a comma or ']' after an array element.";
        self.list(b']', missing_comma, |parser, out| parser.value(depth, out))
    }

    fn members(&mut self, depth: u8) -> Parsed<Builder> {
        self.list(b'}', "Missing a comma or '}' after an object member.", |parser, out| {
            if parser.skip_space() != b'"' {
                return parser.fail("Missing a name for object member.");
            }
            out.push(Json::String(&parser.string()?));
            if !parser.eat_after_space(b':') {
                return parser.fail("Missing a colon after a name of object member.");
            }
            parser.value(depth, out)
        })
    }

    fn list(
        &mut self,
        close: u8,
        missing_comma: &'static str,
        item: impl Fn(&mut Self, &mut Builder) -> Parsed,
    ) -> Parsed<Builder> {
        self.at += 1;
        let mut items = Builder::default();
        if self.eat_after_space(close) {
            return Ok(items);
        }
        loop {
            item(self, &mut items)?;
            if self.eat_after_space(close) {
                return Ok(items);
            }
            if !self.eat(b',') {
                return self.fail(missing_comma);
            }
        }
    }

    fn digits(&mut self, if_none: &'static str) -> Parsed {
        let count = split_digits(&self.text[self.at..]).0.len();
        self.at += count;
        if count == 0 { self.fail(if_none) } else { Ok(()) }
    }

    fn number(&mut self) -> Parsed<Json<'static>> {
        let start = self.at;
        self.eat(b'-');
        if !self.eat(b'0') {
            self.digits("Invalid value.")?;
        }
        if self.eat(b'.') {
            self.digits("Miss fraction part in number.")?;
        }
        if self.eat(b'e') || self.eat(b'E') {
            _ = self.eat(b'+') || self.eat(b'-');
            self.digits("Miss exponent in number.")?;
        }
        let digits = String::from_utf8_lossy(&self.text[start..self.at]);
        match (digits.parse::<u64>(), digits.parse::<i64>()) {
            // MySQL calls an integer unsigned once it needs more than 32 bits.
            (Ok(number), _) if number > u32::MAX.into() => Ok(Json::UInt(number)),
            (_, Ok(number)) => Ok(Json::Int(number)),
            _ => match digits.parse() {
                Ok(number) if f64::is_finite(number) => Ok(Json::Double(number)),
                _ => fail_at(start, "Number too big to be stored in double."),
            },
        }
    }

    fn string(&mut self) -> Parsed<Cow<'a, [u8]>> {
        const BAD_ENCODING: &str = "Invalid encoding in string.";
        self.at += 1;
        let mut string = Cow::Borrowed(&[][..]);
        loop {
            let rest = &self.text[self.at..];
            let special = rest.iter().position(|byte| matches!(byte, b'"' | b'\\' | ..b' '));
            let plain = &rest[..special.unwrap_or(rest.len())];
            if let Err(error) = str::from_utf8(plain) {
                return fail_at(self.at + error.valid_up_to(), BAD_ENCODING);
            }
            self.at += plain.len();
            if string.is_empty() {
                string = Cow::Borrowed(plain);
            } else {
                string.to_mut().extend_from_slice(plain);
            }
            match self.peek() {
                b'"' => break,
                b'\\' => string.to_mut().extend(self.escape()?.encode_utf8(&mut [0; 4]).bytes()),
                0 => return self.fail("Missing a closing quotation mark in string."),
                _ => return self.fail(BAD_ENCODING),
            }
        }
        self.at += 1;
        Ok(string)
    }

    fn escape(&mut self) -> Parsed<char> {
        let start = self.at;
        self.at += 2;
        Ok(match self.text.get(start + 1) {
            Some(byte @ (b'"' | b'\\' | b'/')) => char::from(*byte),
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{C}',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            Some(b'u') => {
                let first = self.code_unit(start)?;
                let is_pair =
                    (0xD800..0xDC00).contains(&first) && self.eat(b'\\') && self.eat(b'u');
                let second = if is_pair { Some(self.code_unit(start)?) } else { None };
                match char::decode_utf16([first].into_iter().chain(second)).next() {
                    Some(Ok(character)) => character,
                    _ => return fail_at(start, "The surrogate pair in string is invalid."),
                }
            }
            _ => return fail_at(start, "Invalid escape character in string."),
        })
    }

    fn code_unit(&mut self, escape: usize) -> Parsed<u16> {
        let add = |unit, digit: &u8| Some(unit << 4 | char::from(*digit).to_digit(16)? as u16);
        let unit = self.text.get(self.at..self.at + 4).and_then(|hex| hex.iter().try_fold(0, add));
        self.at += 4;
        unit.map_or(fail_at(escape, "Incorrect hex digit after \\u escape in string."), Ok)
    }
}

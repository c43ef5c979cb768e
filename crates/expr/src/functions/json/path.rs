//! Paths into a document, such as `$.a[last].*`.

use std::ops::Range;

use reckon_error::Result;
use reckon_types::json::{self, Json, MAX_DEPTH};
use reckon_types::json_too_deep;
use smallvec::SmallVec;

use super::errors::invalid_path;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Path(pub(super) SmallVec<[Leg; 3]>);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Leg {
    /// `.name`
    Member(SmallVec<[u8; 24]>),
    /// `.*`
    Members,
    /// `[1]`
    Cell(Index),
    /// `[1 to 2]`
    Range(Index, Index),
    /// `[*]`
    Cells,
    /// `**`: the value, and all that lies in it.
    Descendants,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Index {
    FromFirst(u32),
    FromLast(u32),
}

impl Index {
    /// Where it points in an array, or before or after it. Only `last` needs the length.
    pub(super) fn position(self, length: impl FnOnce() -> usize) -> i64 {
        match self {
            Self::FromFirst(offset) => offset.into(),
            Self::FromLast(offset) => length() as i64 - 1 - i64::from(offset),
        }
    }

    /// The positions from this to `last`, without those before the array.
    pub(super) fn through(self, last: Self, length: impl Fn() -> usize) -> Range<usize> {
        self.position(&length).max(0) as usize..(last.position(&length) + 1).max(0) as usize
    }
}

impl Path {
    pub(super) fn parse(text: &[u8]) -> Result<Self> {
        let mut parser = Parser { text, at: 0 };
        let path = parser.path().ok_or_else(|| invalid_path(parser.at))?;
        if path.0.len() > MAX_DEPTH.into() {
            return Err(json_too_deep());
        }
        Ok(path)
    }

    pub(super) fn may_find_many(&self) -> bool {
        self.0.iter().any(|leg| !matches!(leg, Leg::Member(_) | Leg::Cell(_)))
    }
}

/// Whether a member's name needs no quotes in a path.
pub(super) fn is_identifier(name: &[u8]) -> bool {
    let is_allowed = |letter: char| letter.is_alphanumeric() || matches!(letter, '$' | '_');
    let is_word = |name: &str| name.chars().all(is_allowed) && !name.starts_with(char::is_numeric);
    !name.is_empty() && str::from_utf8(name).is_ok_and(is_word)
}

/// On a fault it gives `None`, and `at` is the position that MySQL reports.
struct Parser<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    fn take_while(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let rest = &self.text[self.at..];
        let length = rest.iter().take_while(|byte| wanted(byte)).count();
        self.at += length;
        &rest[..length]
    }

    /// Tells whether there was any.
    fn skip_space(&mut self) -> bool {
        !self.take_while(u8::is_ascii_whitespace).is_empty()
    }

    fn eat(&mut self, word: &str) -> bool {
        let is_next = self.text[self.at..].starts_with(word.as_bytes());
        self.at += if is_next { word.len() } else { 0 };
        is_next
    }

    /// Steps over the next byte even if it is another.
    fn expect(&mut self, wanted: u8) -> Option<()> {
        let byte = self.peek()?;
        self.at += 1;
        (byte == wanted).then_some(())
    }

    fn path(&mut self) -> Option<Path> {
        self.skip_space();
        self.expect(b'$')?;
        let mut path = Path::default();
        loop {
            self.skip_space();
            if self.peek().is_none() || path.0.len() > MAX_DEPTH.into() {
                return (path.0.last() != Some(&Leg::Descendants)).then_some(path);
            }
            path.0.push(self.leg()?);
        }
    }

    fn leg(&mut self) -> Option<Leg> {
        if self.eat("*") {
            self.expect(b'*')?;
            return (self.peek() != Some(b'*')).then_some(Leg::Descendants);
        }
        if self.eat(".") {
            self.skip_space();
            return if self.eat("*") { Some(Leg::Members) } else { self.member() };
        }
        self.eat("[").then_some(())?;
        self.skip_space();
        let leg = if self.eat("*") { Leg::Cells } else { self.cells()? };
        self.skip_space();
        self.expect(b']').map(|()| leg)
    }

    fn member(&mut self) -> Option<Leg> {
        if !self.eat("\"") {
            let name =
                self.take_while(|byte| !byte.is_ascii_whitespace() && !b".[*".contains(byte));
            let name = unescape(name)?;
            return is_identifier(&name).then_some(Leg::Member(name));
        }
        let start = self.at;
        while self.peek()? != b'"' {
            self.at = self.text.len().min(self.at + if self.peek()? == b'\\' { 2 } else { 1 });
        }
        self.at += 1;
        unescape(&self.text[start..self.at - 1]).map(Leg::Member)
    }

    fn cells(&mut self) -> Option<Leg> {
        let first = self.index()?;
        let is_to =
            |rest: &[u8]| matches!(rest, [b't', b'o', next, ..] if next.is_ascii_whitespace());
        if !(self.skip_space() && is_to(&self.text[self.at..]) && self.eat("to")) {
            return Some(Leg::Cell(first));
        }
        self.skip_space();
        match (first, self.index()?) {
            (Index::FromFirst(from), Index::FromFirst(to)) if from > to => None,
            (Index::FromLast(from), Index::FromLast(to)) if from < to => None,
            (_, last) => Some(Leg::Range(first, last)),
        }
    }

    fn index(&mut self) -> Option<Index> {
        if !self.eat("last") {
            return self.offset().map(Index::FromFirst);
        }
        let after_last = self.at;
        self.skip_space();
        if !self.eat("-") {
            self.at = after_last;
            return Some(Index::FromLast(0));
        }
        self.skip_space();
        self.offset().map(Index::FromLast)
    }

    fn offset(&mut self) -> Option<u32> {
        let start = self.at;
        let offset = str::from_utf8(self.take_while(u8::is_ascii_digit)).ok()?.parse().ok();
        self.at = if offset.is_some() { self.at } else { start };
        offset
    }
}

fn unescape(name: &[u8]) -> Option<SmallVec<[u8; 24]>> {
    if !name.contains(&b'\\') {
        return Some(name.into());
    }
    let document = json::parse(&[b"\"", name, b"\""].concat()).ok()?;
    Some(Json::read(&document).to_unquoted_text().into())
}

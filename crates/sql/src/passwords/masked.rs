use std::borrow::Cow;
use std::ops::Range;

pub(super) const SECRET: &str = "<secret>";

/// A text, and the parts of it that must not be kept.
pub struct Masked<'a> {
    sql: &'a [u8],
    /// In order. None overlaps or touches the next.
    hidden: Vec<Range<usize>>,
}

impl<'a> Masked<'a> {
    pub(super) fn new(sql: &'a [u8]) -> Self {
        Self { sql, hidden: Vec::new() }
    }

    /// The part must not start before one that is hidden already.
    pub(super) fn hide(&mut self, part: Range<usize>) {
        match self.hidden.last_mut() {
            _ if part.is_empty() => {}
            Some(last) if last.end >= part.start => last.end = last.end.max(part.end),
            _ => self.hidden.push(part),
        }
    }

    /// With `<secret>` for each hidden part.
    pub fn text(&self) -> Cow<'a, [u8]> {
        self.replaced_by(SECRET)
    }

    /// With `?` for each hidden part, which [`normalize`](crate::normalize()) takes for a value.
    pub fn with_placeholders(&self) -> Cow<'a, [u8]> {
        self.replaced_by(" ? ")
    }

    fn replaced_by(&self, mark: &str) -> Cow<'a, [u8]> {
        if self.hidden.is_empty() {
            return self.sql.into();
        }
        let mut text = Vec::new();
        let mut copied = 0;
        for part in &self.hidden {
            text.extend_from_slice(&self.sql[copied..part.start]);
            text.extend_from_slice(mark.as_bytes());
            copied = part.end;
        }
        text.extend_from_slice(&self.sql[copied..]);
        text.into()
    }
}

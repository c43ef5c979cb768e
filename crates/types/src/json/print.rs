//! Documents as MySQL prints them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{BYTES_BETWEEN_ASKING, Json};
use crate::digits::{write_float, write_integer};

/// MySQL breaks a line of Base64 after 76 characters.
const BASE64_LINE_BYTES: usize = 57;

impl Json<'_> {
    pub fn to_text(self) -> Vec<u8> {
        self.to_text_while(false, &|_| true)
    }

    /// A pretty text has a line for each element and member. A long one is cut short as soon as
    /// `should_continue` is false, which is told its length now and then.
    pub fn to_text_while(
        self,
        is_pretty: bool,
        should_continue: &dyn Fn(usize) -> bool,
    ) -> Vec<u8> {
        let mut text = Vec::new();
        Printer::new(&mut text, should_continue).value(self, is_pretty.then_some(0));
        text
    }

    /// The text without the quotes and escapes that a string, a time or binary data would have.
    pub fn to_unquoted_text(self) -> Vec<u8> {
        let mut text = Vec::new();
        match self {
            Self::String(string) => text.extend_from_slice(string),
            Self::Date(date) => date.write_date(&mut text),
            Self::DateTime(moment) | Self::Timestamp(moment) => moment.write(6, &mut text),
            Self::Time(time) => time.write(6, &mut text),
            Self::Opaque(field_type, bytes) => {
                let lines = bytes.chunks(BASE64_LINE_BYTES).map(|line| STANDARD.encode(line));
                text =
                    format!("base64:type{field_type}:{}", Vec::from_iter(lines).join("\n")).into();
            }
            _ => self.print(&mut text),
        }
        text
    }

    pub(crate) fn print(self, out: &mut Vec<u8>) {
        Printer::new(out, &|_| true).value(self, None);
    }
}

/// Its methods give `None` once it is stopped.
struct Printer<'a> {
    out: &'a mut Vec<u8>,
    should_continue: &'a dyn Fn(usize) -> bool,
    asked_at: usize,
}

impl<'a> Printer<'a> {
    fn new(out: &'a mut Vec<u8>, should_continue: &'a dyn Fn(usize) -> bool) -> Self {
        Self { out, should_continue, asked_at: 0 }
    }

    fn pace(&mut self) -> Option<()> {
        if self.out.len() < self.asked_at + BYTES_BETWEEN_ASKING {
            return Some(());
        }
        self.asked_at = self.out.len();
        (self.should_continue)(self.asked_at).then_some(())
    }

    /// Without an `indent`, all is on one line.
    fn value(&mut self, json: Json, indent: Option<usize>) -> Option<()> {
        let out = &mut *self.out;
        match json {
            Json::Null => out.extend(b"null"),
            Json::Bool(true) => out.extend(b"true"),
            Json::Bool(false) => out.extend(b"false"),
            Json::Int(number) => write_integer(number, out),
            Json::UInt(number) => write_integer(number, out),
            Json::Decimal(number) => number.write(number.scale(), out),
            Json::Double(number) => {
                let start = out.len();
                write_float(number, None, out);
                if !out[start..].iter().any(|byte| matches!(byte, b'.' | b'e')) {
                    out.extend(b".0");
                }
            }
            Json::String(string) => self.quote(string)?,
            Json::Array(elements) => self.list(*b"[]", elements.map(|it| (None, it)), indent)?,
            Json::Object(members) => {
                self.list(*b"{}", members.map(|(key, value)| (Some(key), value)), indent)?
            }
            _ => self.quote(&json.to_unquoted_text())?,
        }
        self.pace()
    }

    fn list<'j>(
        &mut self,
        [open, close]: [u8; 2],
        items: impl Iterator<Item = (Option<&'j [u8]>, Json<'j>)>,
        indent: Option<usize>,
    ) -> Option<()> {
        let inner = indent.map(|spaces| spaces + 2);
        self.out.push(open);
        let start = self.out.len();
        for (key, value) in items {
            if self.out.len() > start {
                self.out.push(b',');
                self.out.extend(indent.is_none().then_some(b' '));
            }
            self.new_line(inner);
            if let Some(key) = key {
                self.quote(key)?;
                self.out.extend(b": ");
            }
            self.value(value, inner)?;
        }
        if self.out.len() > start {
            self.new_line(indent);
        }
        self.out.push(close);
        Some(())
    }

    fn new_line(&mut self, indent: Option<usize>) {
        if let Some(spaces) = indent {
            self.out.push(b'\n');
            self.out.resize(self.out.len() + spaces, b' ');
        }
    }

    fn quote(&mut self, string: &[u8]) -> Option<()> {
        self.out.push(b'"');
        for piece in string.chunks(BYTES_BETWEEN_ASKING) {
            piece.iter().for_each(|byte| escape(*byte, self.out));
            self.pace()?;
        }
        self.out.push(b'"');
        Some(())
    }
}

fn escape(byte: u8, out: &mut Vec<u8>) {
    match byte {
        b'"' | b'\\' => out.extend([b'\\', byte]),
        0x08 => out.extend(b"\\b"),
        0x0C => out.extend(b"\\f"),
        b'\n' => out.extend(b"\\n"),
        b'\r' => out.extend(b"\\r"),
        b'\t' => out.extend(b"\\t"),
        ..b' ' => out.extend(format!("\\u{byte:04x}").bytes()),
        _ => out.push(byte),
    }
}

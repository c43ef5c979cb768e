//! Documents as MySQL prints them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Json;
use crate::text::{write_float, write_integer};

/// MySQL breaks a line of Base64 after 76 characters.
const BASE64_LINE_BYTES: usize = 57;

impl Json<'_> {
    pub fn to_text(self) -> Vec<u8> {
        let mut text = Vec::new();
        self.print(None, &mut text);
        text
    }

    /// With a line for each element and member.
    pub fn to_pretty_text(self) -> Vec<u8> {
        let mut text = Vec::new();
        self.print(Some(0), &mut text);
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
            _ => self.print(None, &mut text),
        }
        text
    }

    /// Without an `indent`, all is on one line.
    pub(crate) fn print(self, indent: Option<usize>, out: &mut Vec<u8>) {
        match self {
            Self::Null => out.extend(b"null"),
            Self::Bool(true) => out.extend(b"true"),
            Self::Bool(false) => out.extend(b"false"),
            Self::Int(number) => write_integer(number, out),
            Self::UInt(number) => write_integer(number, out),
            Self::Decimal(number) => number.write(number.scale(), out),
            Self::Double(number) => {
                let start = out.len();
                write_float(number, None, out);
                if !out[start..].iter().any(|byte| matches!(byte, b'.' | b'e')) {
                    out.extend(b".0");
                }
            }
            Self::String(string) => quote(string, out),
            Self::Array(elements) => {
                print_list(*b"[]", elements.map(|value| (None, value)), indent, out)
            }
            Self::Object(members) => {
                print_list(*b"{}", members.map(|(key, value)| (Some(key), value)), indent, out)
            }
            _ => quote(&self.to_unquoted_text(), out),
        }
    }
}

fn print_list<'a>(
    [open, close]: [u8; 2],
    items: impl Iterator<Item = (Option<&'a [u8]>, Json<'a>)>,
    indent: Option<usize>,
    out: &mut Vec<u8>,
) {
    let new_line = |indent: Option<usize>, out: &mut Vec<u8>| {
        if let Some(spaces) = indent {
            out.push(b'\n');
            out.resize(out.len() + spaces, b' ');
        }
    };
    let inner = indent.map(|spaces| spaces + 2);
    out.push(open);
    let start = out.len();
    for (key, value) in items {
        if out.len() > start {
            out.push(b',');
            out.extend(indent.is_none().then_some(b' '));
        }
        new_line(inner, out);
        if let Some(key) = key {
            quote(key, out);
            out.extend(b": ");
        }
        value.print(inner, out);
    }
    if out.len() > start {
        new_line(indent, out);
    }
    out.push(close);
}

fn quote(string: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    for &byte in string {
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
    out.push(b'"');
}

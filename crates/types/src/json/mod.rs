//! JSON documents, in the binary form that columns and expressions hold.
//!
//! **Rows store these bytes, so they never change.** A value is a tag, a varint length and that many
//! bytes, so a reader steps over it without looking inside. `docs/formats.md` lists the tags.
//! There is no tree: [`Json`] reads a document in place, and a [`Builder`] writes a new one.

mod container;
mod key;
mod parse;
mod print;
mod scalar;

use reckon_error::Result;
use reckon_varint::{self as varint, unzigzag, zigzag};

pub use self::container::{Builder, Elements, Members};
pub use self::parse::{Invalid, parse, parse_while};
use crate::{DateTime, Decimal, Time, errors};

/// The most arrays and objects that may lie inside one another.
pub const MAX_DEPTH: u8 = 100;
/// How often long work asks whether to go on.
const BYTES_BETWEEN_ASKING: usize = 1 << 14;

/// One value of a document, which it borrows from.
#[derive(Clone, Copy, Debug)]
pub enum Json<'a> {
    Null,
    Bool(bool),
    Int(i64),
    UInt(u64),
    Double(f64),
    /// UTF-8.
    String(&'a [u8]),
    Array(Elements<'a>),
    Object(Members<'a>),
    // No text parses as the rest. They come from SQL values.
    Decimal(Decimal),
    Date(DateTime),
    DateTime(DateTime),
    Timestamp(DateTime),
    Time(Time),
    /// Binary data, with MySQL's number for the type that it had.
    Opaque(u8, &'a [u8]),
}

mod tag {
    pub(super) const NULL: u8 = 0;
    pub(super) const FALSE: u8 = 1;
    pub(super) const TRUE: u8 = 2;
    pub(super) const INT: u8 = 3;
    pub(super) const UINT: u8 = 4;
    pub(super) const DOUBLE: u8 = 5;
    pub(super) const STRING: u8 = 6;
    pub(super) const ARRAY: u8 = 7;
    pub(super) const OBJECT: u8 = 8;
    pub(super) const DECIMAL: u8 = 9;
    pub(super) const DATE: u8 = 10;
    pub(super) const DATETIME: u8 = 11;
    pub(super) const TIMESTAMP: u8 = 12;
    pub(super) const TIME: u8 = 13;
    pub(super) const OPAQUE: u8 = 14;
}

impl<'a> Json<'a> {
    /// Bytes that are no document read as `null`.
    pub fn read(mut document: &'a [u8]) -> Self {
        Self::take(&mut document).unwrap_or(Self::Null)
    }

    /// The document that holds just this value. It fails if that is too deep.
    pub fn to_document(self) -> Result<Vec<u8>> {
        if self.nesting() > MAX_DEPTH {
            return Err(errors::json_too_deep());
        }
        let mut document = Vec::new();
        self.write(&mut document);
        Ok(document)
    }

    pub fn is_scalar(self) -> bool {
        self.nesting() == 0
    }

    /// How many arrays and objects lie inside one another, this one included.
    fn nesting(self) -> u8 {
        match self {
            Self::Array(elements) | Self::Object(Members(elements)) => elements.nesting,
            _ => 0,
        }
    }

    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let tag = *bytes.split_off_first()?;
        let length = varint::read_length(bytes)?;
        let body = bytes.split_off(..length)?;
        let word = || body.iter().rev().fold(0, |word: u64, byte| word << 8 | u64::from(*byte));
        let signed = || unzigzag(word());
        Some(match tag {
            tag::NULL => Self::Null,
            tag::FALSE | tag::TRUE => Self::Bool(tag == tag::TRUE),
            tag::INT => Self::Int(signed()),
            tag::UINT => Self::UInt(word()),
            tag::DOUBLE => Self::Double(f64::from_bits(word().swap_bytes())),
            tag::STRING => Self::String(body),
            tag::ARRAY => Self::Array(Elements::read(body)?),
            tag::OBJECT => Self::Object(Members(Elements::read(body)?)),
            tag::DECIMAL => Self::Decimal(str::from_utf8(body).ok()?.parse().ok()?),
            tag::DATE => Self::Date(DateTime::from_packed(signed())),
            tag::DATETIME => Self::DateTime(DateTime::from_packed(signed())),
            tag::TIMESTAMP => Self::Timestamp(DateTime::from_packed(signed())),
            tag::TIME => Self::Time(Time::from_packed(signed())),
            tag::OPAQUE => Self::Opaque(*body.first()?, &body[1..]),
            _ => return None,
        })
    }

    fn write(self, out: &mut Vec<u8>) {
        let mut word = |tag, word: u64| {
            let length = 8 - word.leading_zeros() as usize / 8;
            write_value(tag, &[], &word.to_le_bytes()[..length], out);
        };
        match self {
            Self::Null => word(tag::NULL, 0),
            Self::Bool(truth) => word(if truth { tag::TRUE } else { tag::FALSE }, 0),
            Self::Int(number) => word(tag::INT, zigzag(number)),
            Self::UInt(number) => word(tag::UINT, number),
            // Swapped, since it is a round number's low bytes that are zero.
            Self::Double(number) => word(tag::DOUBLE, number.to_bits().swap_bytes()),
            Self::Date(date) => word(tag::DATE, zigzag(date.packed())),
            Self::DateTime(moment) => word(tag::DATETIME, zigzag(moment.packed())),
            Self::Timestamp(moment) => word(tag::TIMESTAMP, zigzag(moment.packed())),
            Self::Time(time) => word(tag::TIME, zigzag(time.packed())),
            Self::String(text) => write_value(tag::STRING, &[], text, out),
            Self::Array(elements) => elements.write(tag::ARRAY, out),
            Self::Object(Members(elements)) => elements.write(tag::OBJECT, out),
            Self::Decimal(number) => {
                write_value(tag::DECIMAL, &[], number.to_string().as_bytes(), out)
            }
            Self::Opaque(field_type, bytes) => write_value(tag::OPAQUE, &[field_type], bytes, out),
        }
    }
}

fn write_value(tag: u8, head: &[u8], body: &[u8], out: &mut Vec<u8>) {
    const MOST_FRAMING_BYTES: usize = 11;
    crate::growth::make_room(out, MOST_FRAMING_BYTES + head.len() + body.len());
    out.push(tag);
    varint::write((head.len() + body.len()) as u64, out);
    out.extend_from_slice(head);
    out.extend_from_slice(body);
}

//! The protocol's integers and strings.

use std::borrow::Cow;

use reckon_error::Result;
use reckon_types::Charset;

use crate::errors::{invalid_string, malformed_packet};

/// Takes fields off the front of a packet. Running out of bytes is an error, never a panic.
pub(crate) struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    pub(crate) fn new(payload: &'a [u8]) -> Self {
        Self(payload)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn rest(self) -> &'a [u8] {
        self.0
    }

    pub(crate) fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(malformed_packet)
    }

    /// A little-endian integer of up to 8 bytes.
    pub(crate) fn uint(&mut self, width: usize) -> Result<u64> {
        let mut bytes = [0; 8];
        bytes[..width].copy_from_slice(self.bytes(width)?);
        Ok(u64::from_le_bytes(bytes))
    }

    pub(crate) fn u8(&mut self) -> Result<u8> {
        Ok(self.uint(1)? as u8)
    }

    pub(crate) fn u16(&mut self) -> Result<u16> {
        Ok(self.uint(2)? as u16)
    }

    pub(crate) fn u32(&mut self) -> Result<u32> {
        Ok(self.uint(4)? as u32)
    }

    /// A length-encoded integer.
    pub(crate) fn count(&mut self) -> Result<usize> {
        let count = match self.u8()? {
            small @ ..=0xFA => small.into(),
            0xFC => self.uint(2)?,
            0xFD => self.uint(3)?,
            0xFE => self.uint(8)?,
            _ => return Err(malformed_packet()),
        };
        Ok(usize::try_from(count).unwrap_or(usize::MAX))
    }

    /// Bytes that follow their length-encoded count.
    pub(crate) fn counted(&mut self) -> Result<&'a [u8]> {
        let count = self.count()?;
        self.bytes(count)
    }

    /// Bytes that follow their one-byte count.
    pub(crate) fn short_counted(&mut self) -> Result<&'a [u8]> {
        let count = self.u8()?;
        self.bytes(count.into())
    }

    /// Bytes up to a NUL, which is skipped.
    pub(crate) fn terminated(&mut self) -> Result<&'a [u8]> {
        let end = self.0.iter().position(|&byte| byte == 0).ok_or_else(malformed_packet)?;
        Ok(&self.bytes(end + 1)?[..end])
    }
}

/// Appends fields to a packet; the counterpart of [`Fields`].
pub(crate) trait Put {
    fn put_u16(&mut self, value: u16);
    fn put_u32(&mut self, value: u32);
    /// A length-encoded integer.
    fn put_count(&mut self, value: u64);
    fn put_counted(&mut self, bytes: &[u8]);
    fn put_terminated(&mut self, bytes: &[u8]);
}

impl Put for Vec<u8> {
    fn put_u16(&mut self, value: u16) {
        self.extend_from_slice(&value.to_le_bytes());
    }

    fn put_u32(&mut self, value: u32) {
        self.extend_from_slice(&value.to_le_bytes());
    }

    fn put_count(&mut self, value: u64) {
        let (prefix, width) = match value {
            ..=0xFA => return self.push(value as u8),
            0xFB..=0xFFFF => (0xFC, 2),
            0x1_0000..=0xFF_FFFF => (0xFD, 3),
            _ => (0xFE, 8),
        };
        self.push(prefix);
        self.extend_from_slice(&value.to_le_bytes()[..width]);
    }

    fn put_counted(&mut self, bytes: &[u8]) {
        self.put_count(bytes.len() as u64);
        self.extend_from_slice(bytes);
    }

    fn put_terminated(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
        self.push(0);
    }
}

/// The name of a user, database or table, from the client's character set.
pub(crate) fn decode_name(name: &[u8], client: Charset) -> Result<String> {
    let decoded = client.decode(name).ok();
    decoded
        .and_then(|utf8| String::from_utf8(utf8.into_owned()).ok())
        .ok_or_else(|| invalid_string(client.name(), name[..name.len().min(64)].escape_ascii()))
}

/// A name or a message, in the character set that the client wants.
pub(crate) fn encode_text(text: &str, results: Option<Charset>) -> Cow<'_, [u8]> {
    results.map_or(text.as_bytes().into(), |charset| charset.encode(text.as_bytes()))
}

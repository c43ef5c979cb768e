//! Splits CSV into records. The `csv` crate would guess at a stray or unclosed quote, and does not
//! say which fields had quotes or on which line they were.

use std::io::BufRead;

use anyhow::{Result, bail, ensure};

use crate::source::Scanner;

/// The greatest `max_allowed_packet`. It bounds what an unclosed quote can swallow.
const MAX_FIELD_BYTES: usize = 1 << 30;

#[derive(Clone, Copy)]
pub(crate) struct Syntax {
    pub(crate) separator: u8,
    pub(crate) backslash_escapes: bool,
}

pub(crate) struct Field {
    pub(crate) bytes: Vec<u8>,
    /// It had quotes or escapes, so it is text, whatever it spells.
    pub(crate) is_literal: bool,
    pub(crate) line: u64,
}

impl Field {
    pub(crate) fn is_blank(&self) -> bool {
        self.bytes.trim_ascii().is_empty()
    }
}

impl Syntax {
    /// `None` at the end of the file. A record has at least one field.
    pub(crate) fn record(self, input: &mut Scanner<impl BufRead>) -> Result<Option<Vec<Field>>> {
        if input.peek()?.is_none() {
            return Ok(None);
        }
        let mut fields = vec![self.field(input)?];
        while input.eat(self.separator)? {
            fields.push(self.field(input)?);
        }
        input.eat(b'\r')?;
        input.eat(b'\n')?;
        Ok(Some(fields))
    }

    fn field(self, input: &mut Scanner<impl BufRead>) -> Result<Field> {
        let mut field = Field { bytes: Vec::new(), is_literal: false, line: input.line };
        while self.separator != b' ' && input.eat(b' ')? {
            field.bytes.push(b' ');
        }
        if !self.backslash_escapes && input.eat(b'"')? {
            return self.quoted(input);
        }
        loop {
            input.copy_until(|byte| byte == self.separator || byte == b'\\', &mut field.bytes)?;
            let Some(byte) = input.peek()?.filter(|byte| !self.ends_field(*byte)) else {
                return Ok(field);
            };
            input.next()?;
            if byte != b'\\' || !self.backslash_escapes || input.peek()? == Some(b'N') {
                field.bytes.push(byte);
            } else {
                field.bytes.push(input.next()?.map_or(byte, unescape));
                field.is_literal = true;
            }
        }
    }

    fn quoted(self, input: &mut Scanner<impl BufRead>) -> Result<Field> {
        let line = input.line;
        let mut bytes = Vec::new();
        loop {
            input.copy_until(|byte| byte == b'"', &mut bytes)?;
            match input.next()?.filter(|_| bytes.len() < MAX_FIELD_BYTES) {
                Some(b'"') if !input.eat(b'"')? => break,
                Some(byte) => bytes.push(byte),
                None => bail!("line {line}: a quote opens here and is never closed"),
            }
        }
        while self.separator != b' ' && input.eat(b' ')? {}
        ensure!(
            input.peek()?.is_none_or(|byte| self.ends_field(byte)),
            "line {line}: text follows the quote that closes a field. \
             A quote inside quotes is written twice"
        );
        Ok(Field { bytes, is_literal: true, line })
    }

    /// MySQL leaves a carriage return in a value as it is.
    fn ends_field(self, byte: u8) -> bool {
        byte == self.separator || byte == b'\n' || byte == b'\r' && !self.backslash_escapes
    }
}

/// What a backslash makes of the next byte, in a file of MySQL's or a string of SQL.
pub(crate) fn unescape(byte: u8) -> u8 {
    const ESCAPES: [(u8, u8); 6] =
        [(b'0', 0), (b'b', 8), (b'n', b'\n'), (b'r', b'\r'), (b't', b'\t'), (b'Z', 26)];
    ESCAPES.iter().find(|(letter, _)| *letter == byte).map_or(byte, |(_, meant)| *meant)
}

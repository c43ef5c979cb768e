//! Steps through text that may be malformed.

/// A byte that starts no valid sequence is a character of its own, numbered this plus the byte.
/// Thus different bytes never decode alike.
pub(crate) const MALFORMED: u32 = 0x11_0000;

/// The code points of a text, with [`MALFORMED`] numbers for stray bytes.
#[derive(Clone)]
pub(crate) struct CodePoints<'a> {
    pub(crate) rest: &'a [u8],
}

pub(crate) fn code_points(text: &[u8]) -> CodePoints<'_> {
    CodePoints { rest: text }
}

impl Iterator for CodePoints<'_> {
    type Item = u32;

    #[inline]
    fn next(&mut self) -> Option<u32> {
        let lead = *self.rest.first()?;
        let (code, length) = if lead.is_ascii() {
            (u32::from(lead), 1)
        } else {
            decode_multibyte(self.rest).unwrap_or((MALFORMED + u32::from(lead), 1))
        };
        self.rest = &self.rest[length..];
        Some(code)
    }
}

fn decode_multibyte(text: &[u8]) -> Option<(u32, usize)> {
    let (length, smallest) = match text[0] {
        0xC0..=0xDF => (2, 0x80),
        0xE0..=0xEF => (3, 0x800),
        0xF0..=0xF7 => (4, 0x1_0000),
        _ => return None,
    };
    let mut code = u32::from(text[0] & (0x7F >> length));
    for &byte in text.get(1..length)? {
        if !is_continuation(byte) {
            return None;
        }
        code = code << 6 | u32::from(byte & 0x3F);
    }
    (code >= smallest && char::from_u32(code).is_some()).then_some((code, length))
}

fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

/// A weight for a [`MALFORMED`] byte, taken from the surrogates, which no character uses.
pub(crate) fn malformed_weight(code: u32) -> u16 {
    0xD800 | (code - MALFORMED) as u16
}

/// Drops the whole characters with which both texts begin.
#[inline]
pub(crate) fn skip_common_prefix<'a>(left: &'a [u8], right: &'a [u8]) -> (&'a [u8], &'a [u8]) {
    let words = left.as_chunks::<8>().0.iter().zip(right.as_chunks::<8>().0);
    let mut same = 8 * words.take_while(|(a, b)| a == b).count();
    same += left[same..].iter().zip(&right[same..]).take_while(|(a, b)| a == b).count();
    let same = character_start(left, same).min(character_start(right, same));
    (&left[same..], &right[same..])
}

/// Where the character that covers `offset` starts. The end of the text counts as a start.
#[inline]
pub(crate) fn character_start(text: &[u8], offset: usize) -> usize {
    if text.get(offset).is_none_or(|&byte| !is_continuation(byte)) {
        return offset;
    }
    let covers = |&at: &usize| decode_multibyte(&text[at..]).is_some_and(|(_, n)| at + n > offset);
    (offset.saturating_sub(3)..offset).find(covers).unwrap_or(offset)
}

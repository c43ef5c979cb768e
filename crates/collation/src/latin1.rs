//! MySQL's `latin1`: Windows-1252, with its five unassigned bytes kept as control characters.

const BYTES_80_TO_9F: [char; 32] = [
    '€', '\u{81}', '‚', 'ƒ', '„', '…', '†', '‡', 'ˆ', '‰', 'Š', '‹', 'Œ', '\u{8D}', 'Ž', '\u{8F}',
    '\u{90}', '‘', '’', '“', '”', '•', '–', '—', '˜', '™', 'š', '›', 'œ', '\u{9D}', 'ž', 'Ÿ',
];

pub(crate) fn to_char(byte: u8) -> char {
    match byte {
        0x80..=0x9F => BYTES_80_TO_9F[usize::from(byte - 0x80)],
        _ => char::from(byte),
    }
}

#[inline]
pub(crate) fn to_byte(code: u32) -> Option<u8> {
    match code {
        0..=0x7F | 0xA0..=0xFF => Some(code as u8),
        _ => BYTES_80_TO_9F.iter().position(|&c| u32::from(c) == code).map(|at| 0x80 + at as u8),
    }
}

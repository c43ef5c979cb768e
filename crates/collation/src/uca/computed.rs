//! The weights that the Unicode Collation Algorithm defines by arithmetic instead of by a list.
//!
//! The table generator compiles this file too, and stores whatever these rules get wrong.

/// The primary weights of a character that UCA 9.0.0 does not list.
pub(crate) fn implicit_900(code: u32) -> [u16; 2] {
    match code {
        0x1_7000..=0x1_8AFF => [0xFB00, (code - 0x1_7000) as u16 | 0x8000], // Tangut
        0x4E00..=0x9FD5 => implicit(0xFB40, code),
        0x3400..=0x4DB5
        | 0x2_0000..=0x2_A6D6
        | 0x2_A700..=0x2_B734
        | 0x2_B740..=0x2_B81D
        | 0x2_B820..=0x2_CEA1 => implicit(0xFB80, code),
        _ => implicit(0xFBC0, code),
    }
}

/// The primary weights of a character that UCA 4.0.0 does not list. Zero is no weight.
pub(crate) fn implicit_400(code: u32) -> [u16; 2] {
    if code > 0xFFFF { [0xFFFD, 0] } else { implicit_520(code) }
}

/// The primary weights that MySQL gives a character that UCA 5.2.0 does not list.
pub(crate) fn implicit_520(code: u32) -> [u16; 2] {
    match code {
        0x4E00..=0x9FA5 => implicit(0xFB40, code),
        0x3400..=0x4DB5 => implicit(0xFB80, code),
        _ => implicit(0xFBC0, code),
    }
}

fn implicit(base: u16, code: u32) -> [u16; 2] {
    [base + (code >> 15) as u16, code as u16 | 0x8000]
}

/// The two or three letters of a Hangul syllable. In UCA 9.0.0 it has their weights.
pub(crate) fn hangul_letters(code: u32) -> Option<impl Iterator<Item = u32>> {
    const VOWELS: u32 = 21;
    const ENDINGS: u32 = 28;
    let syllable = (0xAC00..=0xD7A3).contains(&code).then(|| code - 0xAC00)?;
    let ending = syllable % ENDINGS;
    let letters = [
        0x1100 + syllable / ENDINGS / VOWELS,
        0x1161 + syllable / ENDINGS % VOWELS,
        0x11A7 + ending,
    ];
    Some(letters.into_iter().take(if ending == 0 { 2 } else { 3 }))
}
